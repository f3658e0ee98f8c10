"""Where a model comes to rest when its inputs are held.

Each member is simply run, so it finds the rest that `predict` would. One that is too slow for that
is finished by Newton's method. An integrating output rests at a constant rate of change.
"""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._form import GeneralForm
from .._form_kernels import PackedForm
from .._mixture import Mixture
from .._run import SteadyStateWarning
from .._saturation import UNBOUNDED
from .._simd import WIDTH
from .._types import Array
from ._arguments import as_points
from ._lanes import hold
from ._shares import among
from ._system import System, tangent

_STILL = 1e-10  # the change in a row, on scaled signals, below which a run is at rest
_SOLVED = 1e-6  # Newton's last correction; large weights leave that much rounding noise
_NUDGE = 1e-3  # to the inputs for a row: it takes a run off a balance that is unstable
_FIRST_ROWS, _MOST_ROWS = 64, 2**15
_NEWTON_COST = 1.5e7  # for one point, in the weights times rows that a block runs in that time
_HEADING = 0.9  # the cosine between a run's motion and a rest that it is plainly nearing
_NEWTON_STEPS = 12  # it converges in a few from near a rest, or else there is none


class Rest(NamedTuple):
    """One member at each of some points, on scaled signals. Outputs are NaN where it has none."""

    form: GeneralForm
    states: Array
    outputs: Array
    rates: Array


@dataclass(frozen=True, eq=False)
class Steady:
    """A model at rest at each of `points`, shape (points, inputs), in the data's units.

    A member that diverges or keeps oscillating is left out, while over half of the shares remain.
    """

    model: Mixture
    points: Array
    still: float = _STILL

    @cached_property
    def members(self) -> list[Rest]:
        return [_rest(member.form, self._scaled, self.still) for member in self.model.members]

    @cached_property
    def present(self) -> np.ndarray:
        """Shape (members, points): whether each came to rest."""
        return np.array([~np.isnan(rest.outputs).any(axis=1) for rest in self.members])

    @cached_property
    def shares(self) -> Array:
        """Shape (members, points, outputs); NaN where too few members came to rest."""
        shares, enough = among(self.model.shares, self.present)
        return np.where(enough[:, None], shares, np.nan)

    @property
    def exists(self) -> np.ndarray:
        return ~np.isnan(self.shares[0, :, 0])

    @cached_property
    def levels(self) -> Array:
        """The outputs. An integrating one stands at the centre of the log."""
        scaled = self._average([rest.outputs for rest in self.members])
        return self.model.scaling.restore(scaled * ~self.model.integrates)

    @property
    def outputs(self) -> Array:
        return np.where(self.model.integrates, np.nan, self.levels)

    @property
    def rates(self) -> Array:
        """The outputs' change in a row."""
        return self._average([rest.rates for rest in self.members]) * self.output_scales

    @cached_property
    def output_scales(self) -> Array:
        """The derivative of each output by its scaled value."""
        scaling = self.model.scaling
        spread = scaling.spread[self.model.n_inputs :]
        return spread * scaling.unwarp_slope(scaling.warp(self.levels))

    def systems(self, point: int) -> list[tuple[Array, System]]:
        """The shares and the linear model of each member that is at rest at a point."""
        return [
            (shares[point], tangent(rest.form, rest.states[point], self._scaled[point]).pruned())
            for rest, shares in zip(self.members, self.shares, strict=True)
            if shares[point].any()
        ]

    def lack(self, point: int) -> str:
        """Say that there is no steady state at a point."""
        pairs = zip(self.model.column_names[0], self.points[point], strict=True)
        where = ", ".join(f"{name} = {value:.6g}" for name, value in pairs)
        return (
            f"The model has no steady state{f' at {where}' if where else ''}: with its inputs "
            "held, it diverges or keeps oscillating."
        )

    @cached_property
    def _scaled(self) -> Array:
        centre, spread = self.model.scaling.packed[:, : self.model.n_inputs]
        return np.ascontiguousarray((self.points - centre) / spread)

    def _average(self, values: list[Array]) -> Array:
        return (self.shares * np.nan_to_num(values)).sum(axis=0)


def at_rest(model: Mixture, point: Array) -> Steady:
    """The model at rest at one point. Raises ValueError if it does not come to rest."""
    if not (steady := Steady(model, point[None])).exists[0]:
        raise ValueError(f"{steady.lack(0)} Choose another operating point.")
    return steady


def steady_state(model: Mixture, inputs: Any) -> Array:
    """See `Model.steady_state`."""
    points, single = as_points(model, inputs)
    steady, sentences = Steady(model, points), []
    for name in np.array(model.column_names[1])[model.integrates].tolist():
        sentences.append(f"The output {name!r} integrates, so it has no steady state.")
    if lacking := np.flatnonzero(~steady.exists).tolist():
        sentences.append(steady.lack(lacking[0]))
    if len(lacking) > 1:
        sentences.append(f"So it is at {len(lacking)} of the {len(points)} points.")
    if sentences:
        warnings.warn(" ".join(sentences), SteadyStateWarning, stacklevel=3)
    return steady.outputs[0] if single else steady.outputs


def _rest(form: GeneralForm, inputs: Array, still: float) -> Rest:
    """Hold each row of scaled inputs until the member is at rest."""
    integrates = form.integrates > 0
    if integrates.any():  # the level would run into its bounds, which say nothing of its rate
        wide = {
            name: np.where(integrates[:, None], [-UNBOUNDED, UNBOUNDED], getattr(form, name))
            for name in ("bounds", "limits")
        }
        form = replace(form, bounds=wide["bounds"], limits=wide["limits"])
    net, states = PackedForm.of(form), np.zeros((len(inputs), form.n_states))
    outputs, rates = np.full((2, len(inputs), form.n_outputs), np.nan)

    def advance(points: Any, rows: int, tolerance: float) -> Any:
        """Run on, record the points that are at rest, and return those still under way."""
        s, ys, ss = states[points], [], []
        for count in (rows, 1, 1):
            ys.append(hold(net, inputs[points], s, False, count))
            ss.append(s.copy())
        states[points], rate = s, ys[2] - ys[1]
        with np.errstate(invalid="ignore", over="ignore"):
            change = np.diff(ss, 2 if integrates.any() else 1, axis=0)[-1]
            motion = np.abs(np.hstack([change, rate * ~integrates])).max(axis=1)
        sound = np.isfinite(ys).all(axis=(0, 2)) & np.isfinite(motion)
        calm = sound & (motion < tolerance)
        outputs[points[calm]], rates[points[calm]] = ys[2][calm], rate[calm] * integrates
        return points[sound & ~calm]

    hold(net, inputs, states, True, 0)
    hold(net, inputs + _NUDGE * np.cos(np.arange(form.n_inputs)), states, False, 1)
    waiting, done = np.arange(len(inputs)), 0
    while done < _MOST_ROWS and done * len(net.values) < _NEWTON_COST * min(len(waiting), WIDTH):
        rows = max(_FIRST_ROWS, done // 3)
        waiting, done = advance(waiting, rows, still), done + rows
    for point in waiting:
        if (solved := _newton(form, states[point], inputs[point])) is not None:
            states[point] = solved
            advance(np.array([point]), 1, _SOLVED)
    return Rest(form, states, outputs, rates)


def _newton(form: GeneralForm, s: Array, u: Array) -> Array | None:
    """The stable rest near a state, or None."""
    unmeasured, last = np.full(form.n_outputs, np.nan), np.inf
    start, motion = s, form.step(s, u, unmeasured)[0] - s
    for _ in range(_NEWTON_STEPS):
        change = form.step(s, u, unmeasured)[0] - s
        try:
            parts = replace(tangent(form, s, u), B=change[:, None]).parts
        except np.linalg.LinAlgError:  # a pole at 1, which drifts for ever
            return None
        if not (size := np.abs(parts.final).max()) < last:
            return None
        s, last = s + parts.final[:, 0], size
        if size < _SOLVED:
            way = s - start
            nearing = way @ motion > _HEADING * np.linalg.norm(way) * np.linalg.norm(motion)
            return s if nearing or np.abs(np.linalg.eigvals(parts.A)).max() < 1 else None
    return None
