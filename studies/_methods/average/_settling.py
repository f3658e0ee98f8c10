"""The test of stability: with its inputs held, a model must settle.

No fold holds the inputs still at their extremes, so no score shows a network that runs away
there, or that has a false steady state from which it never comes back. Of an output that
integrates, it is the rate that must settle.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from esn_core import (
    Array,
    FormMember,
    Member,
    Model,
    Scaling,
    State,
    TrainingSet,
)

_CORNERS = 6  # of the inputs' ranges
_PUSH = 1.3  # times as far from the centre, for inputs on the way to a corner, and false starts
_SHORTEST, _LONGEST, _LOGS = 128, 2**15, 4  # rows of a hold; and at most this many logs' lengths
# In standard deviations. A longer hold may end in a larger ripple.
_STILL, _RIPPLE, _SAME = 0.002, 0.1, 0.2
_RATES = 2.0  # an integrator's rate is taken to range this far either way
_UNIT_CIRCLE = 1 + 1e-9  # offsets and levels have their poles on it
_LEASH = 0.5  # of an output's range: this far beyond it, a network that can run away has diverged
_MARGIN = 0.5  # of an output's range, beyond what the log and the linear model reach


@dataclass(frozen=True, eq=False)
class HeldInputs:
    """The test, for one plant. Outputs are scaled, and so are rates.

    Attributes:
        corners: Shape (corners, inputs): the logged inputs nearest to corners of their ranges.
        plausible: Shape (corners, 2, outputs): the lowest and highest values to settle at.
        false_starts: Shape (2, outputs): measurements below and above the range.
    """

    scaling: Scaling
    step_sizes: Array
    longest: int
    corners: Array
    plausible: Array
    false_starts: Array

    @classmethod
    def of(cls, linear: Model, data: TrainingSet) -> "HeldInputs":
        scaling, n_in, corners = data.scaling, data.n_inputs, _corners(data)
        longest = int(np.clip(_LOGS * data.n_rows, 16 * _SHORTEST, _LONGEST))
        seen = scaling.ends[:, n_in:]
        low, high = np.where(linear.integrates, [[-_RATES], [_RATES]], seen)
        ends = np.array([_Plant(linear, data.step_sizes, longest).hold(one) for one in corners])
        margin = _MARGIN * np.maximum(high - low, 1.0)
        plausible = np.stack([np.fmin(low, ends) - margin, np.fmax(high, ends) + margin], axis=1)
        return cls(scaling, data.step_sizes, longest, corners, plausible, _PUSH * seen)

    def steps_to_settle(self, member: Member) -> int | None:
        """The longest that it took to settle, or None if it failed.

        It must come to rest at a plausible value at each corner, and then at the centre where it
        rested before. It must come back from a start outside the range. A trained network must
        also be stable with its units saturated.
        """
        if _can_run_away(member):
            return None
        plant = _Plant(model := Model.of(member, self.scaling), self.step_sizes, self.longest)
        rest = plant.hold(centre := self.scaling.centre[: self.corners.shape[1]])
        for corner, (low, high) in zip(self.corners, self.plausible, strict=True):
            plant.run(centre + _PUSH * (corner - centre), _SHORTEST)
            end = plant.hold(corner)
            if not ((low <= end) & (end <= high)).all():
                return None
            if not (np.abs(plant.hold(centre) - rest) <= _SAME).all():
                return None
            for start in self.false_starts:  # an offset may keep that much of the error
                pushed = _Plant(model, self.step_sizes, self.longest)
                pushed.run(corner, 1, measured=start)
                allowed = np.where(member.integrates, 0.0, np.abs(start - end)) + _SAME
                if not (np.abs(pushed.hold(corner) - end) <= allowed).all():
                    return None
        return plant.slowest


def on_a_leash(member: Member, scaling: Scaling) -> Member:
    """Make a network that can run away leave the average as soon as it begins to."""
    if not (_can_run_away(member) and isinstance(member, FormMember)):
        return member
    low, high = scaling.ends[:, -len(member.limits) :]
    near = np.column_stack([low - _LEASH * (high - low), high + _LEASH * (high - low)])
    limits = np.where(member.integrates[:, None], member.limits, near)
    return replace(member, general=replace(member.general, limits=limits))


def _can_run_away(member: Member) -> bool:
    """Whether it is a trained network that is unstable with its units saturated."""
    if member.family != "trained":
        return False
    form = member.form
    n = form.n_states
    linear = (form.A[:, :n] + form.A[:, -form.n_outputs :] @ form.C[:, :n]).toarray()
    looped = np.flatnonzero(linear.diagonal())  # a delay line's states are not
    poles = np.linalg.eigvals(linear[np.ix_(looped, looped)])
    return bool(np.abs(poles).max(initial=0) > _UNIT_CIRCLE)


def _corners(data: TrainingSet) -> Array:
    """Inputs that always moved together are not pulled apart: no model could know that."""
    n_in = data.n_inputs
    if 2**n_in <= _CORNERS:
        signs = np.array(list(product((-1.0, 1.0), repeat=n_in)))
    else:
        half = np.random.default_rng(0).choice([-1.0, 1.0], (_CORNERS // 2, n_in))
        half[0] = 1.0
        signs = np.vstack([half, -half])
    furthest = (np.concatenate(data.tables)[:, :n_in] @ signs.T).argmax(axis=0)
    return np.concatenate([record.table for record in data.records])[np.unique(furthest), :n_in]


class _Plant:
    """A model that is run on and on."""

    def __init__(self, model: Model, step_sizes: Array, longest: int) -> None:
        self._model, self._step_sizes, self._longest, self.slowest = model, step_sizes, longest, 0
        self._state: State | None = None

    def run(self, inputs: Array, rows: int, measured: Array | None = None) -> Array:
        """The scaled outputs, or rates, over that many rows; NaN if it diverged."""
        model = self._model
        warmup = None if measured is None else model.scaling.restore(measured[None])
        run = model.simulate(
            np.tile(inputs, (rows + 1, 1)), warmup=warmup, state=self._state, warn=False
        )
        self._state, scaling = run.state, model.scaling
        centre, spread = scaling.packed[:, model.n_inputs :]
        scaled = (scaling.warp(run.outputs) - centre) / spread
        found = np.where(model.integrates, np.diff(scaled, axis=0) / self._step_sizes, scaled[1:])
        return found if run.diverged is None else found * np.nan

    def hold(self, inputs: Array) -> Array:
        """Where they come to rest; NaN if they do not."""
        found = self.run(inputs, _SHORTEST)
        while len(found) <= self._longest and not np.isnan(found).any():
            still = min(_STILL * len(found) / _SHORTEST, _RIPPLE)
            moving = np.flatnonzero((np.abs(found - found[-1]) > still).any(axis=1)).max(initial=0)
            if moving < len(found) // 2:
                self.slowest = max(self.slowest, 2 * int(moving) + 1)
                return found[-1]
            found = np.vstack([found, self.run(inputs, len(found))])
        return np.full(found.shape[1], np.nan)
