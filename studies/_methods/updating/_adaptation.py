"""The least change that makes a model fit later rows."""

from dataclasses import dataclass

import numpy as np

from esn_core import UNBOUNDED, Array, Model, has_form, mse
from studies._evaluation._later import LaterRuns, integrates

from ._knobs import Knobs, fit_knobs
from ._readout import fit_readout
from ._residuals import Residuals

_RESTORED = 1.1  # times the stated error: no more is sought once the knobs have reached it
_PRICE = 0.1  # of a new readout: the share by which it must lower the held-out error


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


def adapt(later: LaterRuns, end: int, start: Knobs | None = None) -> Adaptation:
    """Fit the first `end` predicted rows: by the knobs, and if that is not enough, the readout."""
    old, residuals = later.model, Residuals(later, end)
    starts = [start or Knobs.untouched(old)]
    if start is None and any((np.abs(m.bounds) < UNBOUNDED).any() for m in old.members):
        starts.append(Knobs.untouched(old, move_bounds=True))
    fits = [fit_knobs(residuals, one) for one in starts]
    knobs, errors = min(fits, key=lambda fit: residuals.score(fit[1]))
    model, changes = knobs.model, knobs.changes

    too_large = np.sqrt(mse(0 * residuals.stated, errors[0])) > _RESTORED * residuals.stated
    # An integrator's states grow without bound, and a readout of them would too.
    if too_large.any() and has_form(old) and not integrates(old):
        found = fit_readout(residuals, model)
        if found and residuals.score(found[1]) < residuals.score(errors) - _PRICE:
            (model, errors), changes = found, [*changes, "the readout"]
    scaling = old.scaling
    warped = scaling.warp(later.measured[:end]) + errors[0] * scaling.spread[old.n_inputs :]
    return Adaptation(model, knobs, scaling.unwarp(warped), changes)
