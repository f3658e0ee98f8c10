"""Prediction intervals, as wide as the errors of held-out free runs were."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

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
class Intervals:
    """Half-widths of the 90 % interval, by the rows since the last measurement.

    Attributes:
        leads: Shape (knots,), ascending. Widths are interpolated between the knots.
        widths: Shape (2, knots, outputs): after a measurement, and with none since the start.
        growth: Per output, the power of the lead by which the width grows past the last knot.
        ceiling: Per output, the width at which that growth ends.
    """

    leads: Array
    widths: Array
    growth: Array
    ceiling: Array

    @classmethod
    def calibrate(cls, errors: Array, leads: Array, growth: Array, ceiling: Array) -> "Intervals":
        """Learn from errors (rows, outputs; NaN where unmeasured) and their `leads`."""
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
        return cls(knots, widths, growth, ceiling)

    def half_widths(self, leads: Array) -> Array:
        """Return the half-width for each cell of `leads` (rows, outputs)."""
        result = np.empty(leads.shape)
        for output, lead in enumerate(leads.T):
            blind = lead < 0
            primed, cold = (np.interp(abs(lead), self.leads, w) for w in self.widths[:, :, output])
            width, first = np.where(blind, cold, primed), self.widths[blind.astype(int), 0, output]
            grown = _grown(width, first, abs(lead) / self.leads[-1], self.growth[output])
            result[:, output] = np.maximum(width, np.minimum(grown, self.ceiling[output]))
        return result


def _grown(width: Array, first: Array | float, ratio: Array, power: float) -> Array:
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
