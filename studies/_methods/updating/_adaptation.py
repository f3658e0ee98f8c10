"""The least change that makes a model fit later rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from esn_core import UNBOUNDED, Array, Model, has_form, mse
from studies._evaluation._later import integrates

from ._knobs import Knobs, descend, fit_knobs
from ._readout import fit_readout
from ._residuals import Residuals

DIVERGES = "The model diverges on this data, and no update prevents that; fit anew."
_RESTORED = 1.1  # times the stated error: no more is sought once the knobs have reached it
_READOUT = 2  # knobs: what a new readout is priced at


@dataclass(frozen=True, eq=False)
class Adaptation:
    """A changed model.

    Attributes:
        held_out: For the fitted rows, predictions by models that were fitted without them.
        changes: In words; none if no change paid.
    """

    model: Model
    knobs: Knobs
    held_out: Array
    changes: list[str]


def adapt(residuals: Residuals, start: Knobs | None = None) -> Adaptation:
    """Fit the rows by the knobs, and if that is not enough, by the readout."""
    later, old, end = residuals.later, residuals.later.model, residuals.end

    def restored(errors: Array) -> bool:
        rmse = np.sqrt(mse(0 * residuals.stated, errors[0]))
        return not (rmse > _RESTORED * residuals.stated).any()

    fits = []
    for one in [start] if start else _starts(residuals):
        fits.append(fit_knobs(residuals, one))
        if restored(fits[-1][1]):
            break
    knobs, errors = min(fits, key=lambda fit: residuals.score(fit[1]))
    model, changes = knobs.model, knobs.changes

    # An integrator's states grow without bound, and a readout of them would too.
    if not restored(errors) and has_form(old) and not integrates(old):
        found = fit_readout(residuals, model)
        price = _READOUT * residuals.price(errors if found is None else found[1])
        if found and residuals.score(found[1]) + price < residuals.score(errors):
            (model, errors), changes = found, [*changes, "the readout"]
    scaling = old.scaling
    warped = scaling.warp(later.measured[:end]) + errors[0] * scaling.spread[old.n_inputs :]
    return Adaptation(model, knobs, scaling.unwarp(warped), changes)


def _starts(residuals: Residuals) -> Iterator[Knobs]:
    """A large change can mislead the tangent, so the outputs' own fit is a start too.

    Raises:
        ValueError: If the model diverges from each.
    """
    later, old = residuals.later, residuals.later.model
    plain = Knobs.untouched(old)
    if np.isinf(residuals.of(old)).any():  # a warm-up far from its range can do that
        scaled = old.scaling.apply(np.c_[later.inputs, later.measured])[:, old.n_inputs :]
        means = np.nansum(scaled, axis=0) / np.maximum((~np.isnan(scaled)).sum(axis=0), 1)
        values = np.r_[np.zeros(old.n_inputs), means, np.zeros(len(old.scaling.centre) + 1)]
        plain = replace(plain, values=values)
        if np.isinf(residuals.of(plain.model)).any():
            raise ValueError(DIVERGES)
    else:
        yield plain
    if not residuals.holds:
        yield descend(residuals, plain, plain.of_outputs)
    if any((np.abs(member.bounds) < UNBOUNDED).any() for member in old.members):
        moving = descend(residuals, replace(plain, move_bounds=True), plain.of_outputs)
        if not np.isinf(residuals.of(moving.model)).any():
            yield moving
