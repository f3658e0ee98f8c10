"""Prediction intervals, as wide as the errors of held-out free runs were."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ._frozen import Frozen
from ._saturation import UNBOUNDED
from ._types import Array

COVERAGE = 0.9
_FEWEST = 30  # errors that a width may rest on


def leads(measured: np.ndarray, before: Array, first_row: int = 0) -> Array:
    """Per cell, the rows since its output was last fed a measurement.

    Args:
        measured: Shape (rows, outputs), whether each cell was fed back.
        before: Per output, the last earlier row that was, or −1.
        first_row: The number of the first row.

    Returns:
        Leads from 1. Where nothing has been measured yet, minus the rows since the start.
    """
    rows = first_row + np.arange(len(measured))[:, None]
    last = np.maximum.accumulate(np.vstack([before, np.where(measured, rows, -1)]))[:-1]
    return np.where(last < 0, -1.0 - rows, rows - last)


@dataclass(frozen=True, eq=False)
class Intervals(Frozen):
    """The 90 % interval. On the warped scale, its half-width is the root of the sum of squares of

    - a width that depends on the lead, the rows since the last measurement;
    - `drift` · √lead, up to the ceiling;
    - `disagreement` · the standard deviation of the members' outputs;
    - `extrapolation` · the row's distance from the model's envelope.

    Attributes:
        leads: Shape (knots,), ascending. Widths are interpolated between the knots.
        widths: Shape (2, knots, outputs): after a measurement, and with none since the start.
        growth: Per output, the power of the lead by which the width grows past the last knot.
        ceiling: Per output, the width at which that growth ends.
        drift, disagreement, extrapolation: Per output.
        bounds: Shape (2, outputs). No interval passes these values, in the data's units.
    """

    leads: Array
    widths: Array
    growth: Array
    ceiling: Array
    drift: Array
    disagreement: Array
    extrapolation: Array
    bounds: Array

    @classmethod
    def calibrate(cls, errors: Array, leads: Array, growth: Array, ceiling: Array) -> "Intervals":
        """Learn the widths by lead alone, from errors (rows, outputs; NaN where unmeasured)."""
        longest = np.abs(leads).max()
        knots = np.unique(np.geomspace(1, longest, 2 + int(np.log2(longest))).round())
        widths = np.zeros((2, len(knots), errors.shape[1]))
        for output, (error, lead) in enumerate(zip(np.abs(errors.T), leads.T, strict=True)):
            known = ~np.isnan(error)
            for blind in (0, 1):
                chosen = known & ((lead < 0) == blind)
                chosen = chosen if chosen.any() else known
                if chosen.any():
                    at, width = _by_lead(error[chosen], np.abs(lead[chosen]), knots, not blind)
                    along = np.interp(knots, at, width)
                    widths[blind, :, output] = _grown(
                        along, width[0], knots / at[-1], min(growth[output], 1)
                    )
        return cls(knots, widths, growth, ceiling, **by_lead_alone(len(growth)))

    def half_widths(
        self, leads: Array, scatter: Array | float = 0.0, distance: Array | float = 0.0
    ) -> Array:
        """Return the half-width for each cell of `leads` (rows, outputs).

        Args:
            scatter: The standard deviation of the members' outputs, for each cell.
            distance: Shape (rows, 1). How far each row lies outside the envelope.
        """
        by_lead, rows = np.empty(leads.shape), np.abs(leads)
        for output, (lead, blind) in enumerate(zip(rows.T, leads.T < 0, strict=True)):
            primed, cold = (np.interp(lead, self.leads, w) for w in self.widths[:, :, output])
            by_lead[:, output] = np.where(blind, cold, primed)
        first = np.where(leads < 0, self.widths[1, 0], self.widths[0, 0])
        grown = _grown(by_lead, first, rows / self.leads[-1], self.growth)
        by_lead = np.maximum(by_lead, np.minimum(grown, self.ceiling))
        drifted = np.minimum(self.drift * np.sqrt(rows), self.ceiling)
        doubt = np.hypot(self.disagreement * scatter, self.extrapolation * distance)
        return np.hypot(by_lead, np.hypot(drifted, doubt))

    def is_consistent(self, n_outputs: int) -> bool:
        each = (self.growth, self.ceiling, self.drift, self.disagreement, self.extrapolation)
        return bool(
            self.leads.shape == (len(self.leads),)
            and self.leads.min() >= 1
            and self.widths.shape == (2, len(self.leads), n_outputs)
            and self.bounds.shape == (2, n_outputs)
            and all(array.shape == (n_outputs,) for array in each)
            and all((array >= 0).all() for array in (self.widths, *each))
            and (self.bounds[0] <= self.bounds[1]).all()
        )


def by_lead_alone(n_outputs: int) -> dict[str, Array]:
    """The other arrays of intervals that depend on nothing but the lead."""
    nothing = dict.fromkeys(("drift", "disagreement", "extrapolation"), np.zeros(n_outputs))
    return nothing | {"bounds": np.outer([-UNBOUNDED, UNBOUNDED], np.ones(n_outputs))}


def _grown(width: Array, first: Array | float, ratio: Array, power: Array | float) -> Array:
    """Past the last lead, the part of a width that built up goes on growing; the noise does not."""
    built_up = np.maximum(width - first, 0.2 * width)
    return width + built_up * (np.maximum(ratio, 1) ** power - 1)


def _by_lead(
    errors: Array, leads: Array, knots: Array, rising: bool
) -> tuple[Sequence[float], Sequence[float]]:
    """Typical leads and their widths, over bins that hold enough errors.

    If `rising`, a bin that is narrower than the one before is pooled with it: a longer run is
    not more certain, so the difference is chance.
    """
    order = np.argsort(leads, kind="stable")
    errors, leads, edges = errors[order], leads[order], [0]

    def width(begin: int, end: int) -> float:
        level = min(1.0, COVERAGE * (1 + 1 / (end - begin)))  # the split-conformal correction
        return float(np.quantile(errors[begin:end], level))

    for end in np.searchsorted(leads, knots, side="right").tolist():
        enough = end - edges[-1] >= _FEWEST and len(errors) - end >= _FEWEST
        if enough or edges[-1] < end == len(errors):
            edges.append(end)
            while rising and len(edges) > 2 and width(*edges[-2:]) < width(*edges[-3:-1]):
                del edges[-2]
    bins = list(pairwise(edges))
    return [float(np.median(leads[a:b])) for a, b in bins], [width(a, b) for a, b in bins]
