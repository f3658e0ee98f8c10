"""How much errors that persist are worth as evidence."""

import numpy as np
from scipy import fft

from ._types import Array


def independent_count(errors: Array, *, for_size: bool = False) -> float:
    """How many independent values one output's errors are worth, in their order of time.

    That is their number over the integrated autocorrelation time, summed up to the first negative
    lag (Geyer, 1992). They are not centred, so a steady bias counts as little more than one.

    Args:
        for_size: Whether they are to tell their own size, and not their mean. The correlations
            then count in squares (Bartlett's formula).
    """
    known = errors[~np.isnan(errors)]
    if not known.any():
        return float(len(known))
    size = fft.next_fast_len(2 * len(known))
    power = np.abs(fft.rfft(known / np.abs(known).max(), size)) ** 2
    sums = fft.irfft(power, size)[: len(known)]
    positive = np.logical_and.accumulate(sums > 0)
    correlations = sums[positive] / sums[0]
    return float(len(known) / (2 * np.sum(correlations**2 if for_size else correlations) - 1))
