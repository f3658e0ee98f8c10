"""How long errors last, which decides how much a log shows of the next one."""

import numpy as np
from scipy import fft

from esn_core import Array

_BLOCKS = 20
_FAR = 5  # blocks apart: a quarter of the log
_CHANCE = 2.0  # far blocks may differ this many times as much as neighbours, in squares, by chance


def independent_count(errors: Array) -> float:
    """How many independent values one output's errors are worth, in their order of time.

    For telling their size, that is their number over the sum of their squared autocorrelations at
    all lags (Bartlett's formula), here up to the first negative one. They are not centred, so a
    steady bias counts as little more than one.
    """
    known = errors[~np.isnan(errors)]
    if not known.any():
        return float(len(known))
    size = fft.next_fast_len(2 * len(known))
    power = np.abs(fft.rfft(known / np.abs(known).max(), size)) ** 2
    sums = fft.irfft(power, size)[: len(known)]
    positive = np.logical_and.accumulate(sums > 0)
    return float(len(known) / (2 * np.square(sums[positive] / sums[0]).sum() - 1))


def wander(errors: Array) -> float:
    """The standard deviation that a random walk in one output's errors reaches over their span.

    Under drift, blocks that lie far apart differ more than neighbours do. Under noise, or a
    model's own faults, they do not.
    """
    known = errors[~np.isnan(errors)]
    if len(known) < _BLOCKS:
        return 0.0
    levels = np.array([np.median(block) for block in np.array_split(known, _BLOCKS)])
    first, second = np.triu_indices(_BLOCKS, _FAR)
    far, near = np.mean((levels[first] - levels[second]) ** 2), np.mean(np.diff(levels) ** 2)
    return float(np.sqrt(max(far - _CHANCE * near, 0) * _BLOCKS / np.mean(second - first)))
