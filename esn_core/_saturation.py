"""Finding outputs that saturate, such as a tank that overflows or a sensor at its full scale."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ._types import Array

UNBOUNDED = 1e300
_FLAT, _ABRUPT = 1e-3, 1e-2  # of the output's range
_PLATEAU = 4  # rows
_NEAR_ZERO, _SKEWED = 0.02, 0.25  # of the largest value: the least one, and the median


def saturation(series: Sequence[Array]) -> tuple[float, float]:
    """Return the lowest and highest value that one output can take, or ±UNBOUNDED.

    An output saturates at an extreme if it runs into it at speed and stays there. One that merely
    settles arrives slowly, and rests at other levels too.
    """
    joined = np.concatenate([np.append(piece, np.nan) for piece in series])
    if len(joined) <= _PLATEAU + 1:
        return -UNBOUNDED, UNBOUNDED
    low, high = np.nanmin(joined), np.nanmax(joined)
    span, windows = high - low, sliding_window_view(joined[1:], _PLATEAU).T
    least, most = np.minimum.reduce(list(windows)), np.maximum.reduce(list(windows))
    flat = most - least < _FLAT * span
    abrupt = np.abs(joined[: len(flat)] - windows[0]) > _ABRUPT * span
    at_low, at_high = most < low + _FLAT * span, least > high - _FLAT * span
    elsewhere = ~(at_low | at_high | np.isnan(most))
    if flat[elsewhere].sum() >= 0.1 * elsewhere.sum():
        return -UNBOUNDED, UNBOUNDED
    return (
        float(low) if (at_low & abrupt).any() else -UNBOUNDED,
        float(high) if (at_high & abrupt).any() else UNBOUNDED,
    )


def piles_up_at_zero(values: Array) -> bool:
    """Whether an output is never negative, yet mostly near zero, as a flow or a count is."""
    known = values[~np.isnan(values)]
    if not known.any() or known.min() < 0:
        return False
    return bool(known.min() < _NEAR_ZERO * known.max() and np.median(known) < _SKEWED * known.max())
