"""The test of stability: with its inputs held, a self-regulating model must settle.

No fold holds the inputs still at their extremes, so no score shows a network that runs away
there, or that has a false steady state from which it never comes back.
"""

import warnings
from dataclasses import dataclass
from itertools import product

import numpy as np

from esn_core import Array, DivergenceWarning, Member, Model, Scaling, State

_CORNERS = 6  # of the inputs' ranges
_PUSH = 1.3  # times as far from the centre, on the way to a corner
_SHORTEST, _LONGEST, _LOGS = 128, 2**15, 4  # rows of a hold; and at most this many logs' lengths
_STILL, _SAME = 0.002, 0.2  # of an output's spread
_MARGIN = 0.5  # of its range, beyond what the log and the linear model reach


@dataclass(frozen=True, eq=False)
class HeldInputs:
    """The test, for one plant.

    Attributes:
        corners: Shape (corners, inputs).
        linear: Shape (corners, outputs), where the linear model settles; NaN if it does not.
    """

    scaling: Scaling
    corners: Array
    linear: Array
    longest: int

    @classmethod
    def of(cls, linear: Model, n_rows: int) -> "HeldInputs":
        scaling, n_in = linear.scaling, linear.n_inputs
        if 2**n_in <= _CORNERS:
            highs = np.array(list(product((False, True), repeat=n_in)))
        else:
            half = np.random.default_rng(0).random((_CORNERS // 2, n_in)) < 0.5
            half[0] = True
            highs = np.vstack([half, ~half])
        corners = np.where(highs, scaling.high[:n_in], scaling.low[:n_in])
        longest = int(np.clip(_LOGS * n_rows, 16 * _SHORTEST, _LONGEST))
        ends = [_Plant(linear, longest).hold(corner) for corner in corners]
        return cls(scaling, corners, np.array(ends), longest)

    def steps_to_settle(self, member: Member) -> int | None:
        """The longest that it took to settle, or None if it failed.

        It must come to rest at a plausible value at each corner, and then at the centre where it
        rested before.
        """
        scaling, n_in = self.scaling, self.corners.shape[1]
        plant, centre = _Plant(Model.of(member, scaling), self.longest), scaling.centre[:n_in]
        low, high, spread = scaling.low[n_in:], scaling.high[n_in:], scaling.spread[n_in:]
        margin, judged, rest = _MARGIN * (high - low), member.integrates == 0, plant.hold(centre)
        for corner, linear in zip(self.corners, self.linear, strict=True):
            plant.run(centre + _PUSH * (corner - centre), _SHORTEST)
            end = plant.hold(corner)
            plausible = (np.fmin(low, linear) - margin <= end) & (
                end <= np.fmax(high, linear) + margin
            )
            if not (plausible | ~judged).all():
                return None
            moved = np.abs(scaling.warp(plant.hold(centre)) - scaling.warp(rest))
            if not ((moved <= _SAME * spread) | ~judged).all():
                return None
        return plant.slowest


class _Plant:
    """A model that is run on and on. An integrator's level is held by measurements."""

    def __init__(self, model: Model, longest: int) -> None:
        self._model, self._longest, self.slowest = model, longest, 0
        self._state: State | None = None
        self._integrates = np.any([member.integrates for member in model.members], axis=0)
        self._levels = np.where(self._integrates, model.scaling.centre[model.n_inputs :], np.nan)

    def run(self, inputs: Array, rows: int) -> Array:
        """The scaled outputs over that many rows; NaN if it diverged."""
        held, levels = np.tile(inputs, (rows, 1)), np.tile(self._levels, (rows, 1))
        with warnings.catch_warnings(action="ignore", category=DivergenceWarning):
            run = self._model.simulate(held, warmup=levels, state=self._state)
        self._state = run.state
        return run.outputs if run.diverged is None else np.full_like(run.outputs, np.nan)

    def hold(self, inputs: Array) -> Array:
        """Where the outputs come to rest; NaN if they do not."""
        scaling, outputs = self._model.scaling, self.run(inputs, _SHORTEST)
        still = _STILL * scaling.spread[self._model.n_inputs :]
        while len(outputs) <= self._longest and not np.isnan(outputs).any():
            away = np.abs(scaling.warp(outputs) - scaling.warp(outputs[-1])) > still
            moving = np.flatnonzero(away[:, ~self._integrates].any(axis=1)).max(initial=0)
            if moving < len(outputs) // 2:
                self.slowest = max(self.slowest, int(moving) + 1)
                return outputs[-1]
            outputs = np.vstack([outputs, self.run(inputs, len(outputs))])
        return np.full(outputs.shape[1], np.nan)
