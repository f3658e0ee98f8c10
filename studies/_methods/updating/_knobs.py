"""The few numbers by which plants commonly drift: offsets, gains and speed.

They act on the whole range alike, so what the model knows of the rest of it is kept.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from esn_core import Array, Model, at_speed, has_form, marquardt, rescaled

from ._residuals import N_FOLDS, Residuals

# The prior's standard deviations: of an input's and an output's offset in spreads, and of a
# factor's log. An output far from zero moves by many spreads when its sensor's gain changes.
_LIKELY_INPUT, _LIKELY_OUTPUT, _LIKELY_LOG = 3.0, 1e4, 0.5
_STEP = 1e-4  # of the finite differences
_REWEIGHINGS = 3
_FEW = 20  # knobs, up to which the choice also starts from all of them
_ROUNDS, _ITERATIONS, _SETTLED = 5, 5, 0.99  # of choosing; of fitting; the cost's ratio to stop at


@dataclass(frozen=True, eq=False)
class Knobs:
    """A model's corrections: each column's offset, then its gain's log, then the speed's log."""

    old: Model
    values: Array
    move_bounds: bool = False

    @classmethod
    def untouched(cls, old: Model, *, move_bounds: bool = False) -> "Knobs":
        return cls(old, np.zeros(2 * len(old.scaling.centre) + 1), move_bounds)

    @cached_property
    def model(self) -> Model:
        if not self.values.any():
            return self.old
        shifts, logs = np.split(self.values[:-1], 2)
        model = rescaled(self.old, shifts, np.exp(logs), move_bounds=self.move_bounds)
        if not self.values[-1]:
            return model
        speed = float(np.exp(self.values[-1]))
        return replace(model, members=tuple(at_speed(m, speed) for m in model.members))

    @property
    def precisions(self) -> Array:
        """Of the prior on each value."""
        is_offset = np.arange(len(self.values)) < len(self.values) // 2
        offsets = np.where(self.of_outputs, _LIKELY_OUTPUT, _LIKELY_INPUT)
        return np.where(is_offset, offsets, _LIKELY_LOG) ** -2.0

    @property
    def of_outputs(self) -> np.ndarray:
        """Whether each knob is an output's offset or gain."""
        is_output = np.arange(len(self.values) // 2) >= self.old.n_inputs
        return np.r_[is_output, is_output, False]

    @property
    def changes(self) -> list[str]:
        """What differs from the old model, in words."""
        old, (shifts, logs), found = self.old, np.split(self.values[:-1], 2), []
        before, after = (m.scaling.restore(0 * shifts) for m in (old, self.model))
        for k, name in enumerate(sum(old.column_names, ())):
            sign = -1 if k < old.n_inputs else 1  # an input that counts for more has less spread
            if logs[k]:
                found.append(f"the gain of {name!r} by {np.expm1(sign * logs[k]):+.1%}")
            if shifts[k]:
                unit = old.info.get("units", {}).get(name) or ""
                amount = f"{sign * (after[k] - before[k]):+.3g} {unit}".strip()
                found.append(
                    f"the offset of {name!r} by {amount}" + (" at its mean" if logs[k] else "")
                )
        if self.values[-1]:
            found.append(f"the speed by {np.expm1(self.values[-1]):+.1%}")
        return found


def fit_knobs(residuals: Residuals, knobs: Knobs) -> tuple[Knobs, Array]:
    """Choose the knobs that pay on held-out rows, and fit them. Also returns those rows' errors.

    The choice is made on the errors' tangent, and made again from where the fit ends.
    """
    old, chosen = knobs.old, knobs.values != 0
    acting = np.ones(old.n_inputs + old.n_outputs, bool)
    if has_form(old):
        acting[: old.n_inputs] = old.reads
    possible = np.r_[acting, acting, has_form(old)]
    for _ in range(_ROUNDS):
        tangent = _Tangent(residuals, knobs, possible)
        before, chosen = chosen, tangent.choose()
        values = tangent.solve(chosen)
        fitted = descend(residuals, replace(knobs, values=values), chosen, tangent.weights)
        if np.isinf(errors := residuals.of(fitted.model)).any():
            return knobs, tangent.errors
        held_out = errors + tangent.held_out(chosen) - tangent.at(values)
        knobs, gain = fitted, residuals.score(tangent.errors) - residuals.score(errors)
        if np.array_equal(before, chosen) and gain < 1 - _SETTLED:
            break
    return knobs, held_out


def _slopes(residuals: Residuals, knobs: Knobs, errors: Array, which: np.ndarray) -> Array:
    """The errors' derivatives by some knobs, on a last axis. Those that cannot be had are 0."""
    steps = _STEP * np.eye(len(which))[which]
    moved = [residuals.of(replace(knobs, values=knobs.values + step).model) for step in steps]
    return np.nan_to_num((np.stack(moved, axis=-1) - errors[..., None]) / _STEP, posinf=0.0)


def descend(
    residuals: Residuals, knobs: Knobs, chosen: np.ndarray, weights: Array | None = None
) -> Knobs:
    """Fit the chosen knobs from their present values. The others must be 0."""
    errors, precisions = residuals.of(knobs.model), knobs.precisions[chosen]
    if not chosen.any() or np.isinf(errors).any():
        return knobs
    factors = residuals.weights(errors) if weights is None else weights

    def at(values: Array) -> Knobs:
        return replace(knobs, values=np.eye(len(chosen))[:, chosen] @ values)

    def cost(values: Array) -> float:
        errors[:] = residuals.of(at(values).model)
        return float(np.nansum((factors * errors) ** 2) + precisions @ values**2) / 2

    def normal(values: Array) -> tuple[Array, Array]:
        slopes = factors[..., None] * _slopes(residuals, at(values), errors, chosen)
        flat, prior = slopes.reshape(-1, len(values)), np.diag(precisions)
        gradient = np.nan_to_num(factors * errors).ravel() @ flat
        return flat.T @ flat + prior, gradient + prior @ values

    best, last = knobs.values[chosen], np.inf
    for best, now in islice(marquardt(best, cost, normal), _ITERATIONS):  # noqa: B007, B020
        if now > _SETTLED * last:
            break
        last = now
    return at(best)


class _Tangent:
    """The errors as a linear function of all the knobs, round their present values."""

    def __init__(self, residuals: Residuals, knobs: Knobs, possible: np.ndarray) -> None:
        self.residuals, self.errors = residuals, residuals.of(knobs.model)
        self.slopes = np.zeros((*self.errors.shape, len(possible)))
        self.slopes[..., possible] = _slopes(residuals, knobs, self.errors, possible)
        self.precisions, self.of_outputs = knobs.precisions, knobs.of_outputs
        self.at_zero = self.errors - self.slopes @ knobs.values
        both = np.concatenate([self.slopes, np.nan_to_num(self.at_zero)[..., None]], axis=-1)
        left = self.errors
        for _ in range(_REWEIGHINGS):  # the noise is what is left after a fit, and not before it
            self.weights = residuals.weights(left)
            weighted = both * self.weights[..., None]
            blocks = [weighted[:, residuals.folds == fold] for fold in range(N_FOLDS)]
            self.grams = np.array([np.tensordot(b, b, ([0, 1, 2], [0, 1, 2])) for b in blocks])
            left = self.at(self.solve(possible))
        self.price = residuals.price(left)

    def at(self, values: Array) -> Array:
        return self.at_zero + self.slopes @ values

    def solve(self, chosen: np.ndarray, without: int | None = None) -> Array:
        """The best values with these knobs alone, on all folds or on all but one."""
        gram = self.grams[np.arange(N_FOLDS) != without].sum(axis=0)[:-1][chosen]
        curvature = gram[:, :-1][:, chosen] + np.diag(self.precisions[chosen])
        values = np.zeros(len(chosen))
        values[chosen] = -np.linalg.solve(curvature, gram[:, -1])
        return values

    def held_out(self, chosen: np.ndarray) -> Array:
        values = np.array([self.solve(chosen, fold) for fold in range(N_FOLDS)])
        by_row = values[:, chosen][self.residuals.folds]
        return self.at_zero + np.einsum("wrok,rk->wro", self.slopes[..., chosen], by_row)

    def choose(self) -> np.ndarray:
        """Add or drop a knob while that pays, from none and from the outputs' own."""
        count = len(self.precisions)
        useful = np.abs(self.slopes).sum(axis=(0, 1, 2)) > 0
        ends = []
        for chosen in (np.zeros(count, bool), self.of_outputs & useful, useful & (count < _FEW)):
            while True:
                moves = [chosen, *(chosen ^ flip for flip in np.eye(count, dtype=bool)[useful])]
                if (best := min(moves, key=self._cost)) is chosen:
                    break
                chosen = best
            ends.append(chosen)
        return min(ends, key=self._cost)

    def _cost(self, chosen: np.ndarray) -> float:
        return self.residuals.score(self.held_out(chosen)) + self.price * int(chosen.sum())
