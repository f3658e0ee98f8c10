"""The values of one signal that stand apart from everything else that it does."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from esn_core import Array, Indices

LONGEST_SPIKE = 3  # rows
_APART, _MARKER_APART = 0.5, 5.0  # gaps to all other values, in their range
_MOST_MARKERS = 3  # distinct values
_OVER_NOISE = 5.0  # times the 90th percentile of a signal's bends: ten standard deviations of noise
_OVER_STEPS = 3.0  # times the largest step near by, which a sharp peak does not reach
_VALLEY, _SPARSE = 3.0, 0.25  # a ratio of sizes, and its count over that of all larger sizes
_RESTING = 0.3  # of the values: a signal that is so often at its lowest comes in bursts
_TRAIL, _RARE = 0.1, 0.99  # what a real peak leaves behind: a share of it, and a quantile of steps


def suspects(values: Array, batch: Indices, *, in_range: bool) -> np.ndarray:
    """Markers, and brief excursions that leave no trail.

    Args:
        batch: The number of each value's batch.
        in_range: Whether an excursion counts that stays within the signal's range. In an input it
            does not, since it may as well be a short step.
    """
    marked = markers(values)
    values, batch = values[~marked], batch[~marked]
    level = running_median(values)
    low, high = level.min(), level.max()
    abrupt = _abrupt(values, batch, 1) | _abrupt(values, batch, LONGEST_SPIKE)
    if not in_range:
        abrupt &= (low < high) & (np.maximum(low - values, values - high) > _APART * (high - low))
    found = abrupt | _beyond(values, low, high, _APART)
    marked[~marked] = found & ~_trailing(values, found)
    return marked


def markers(values: Array, gap: float = _MARKER_APART) -> np.ndarray:
    """Values far from all others, if there are few distinct ones, however long they last."""
    low, high = np.quantile(values, [0.25, 0.75], method="nearest")
    found = _beyond(values, low, high, gap)
    return found & (len(np.unique(values[found])) <= _MOST_MARKERS)


def running_median(values: Array, reach: int = LONGEST_SPIKE) -> Array:
    """It passes over spikes of up to `reach` rows, and keeps steps."""
    return np.partition(_windows(values, reach), reach)[:, reach]


def events(suspect: np.ndarray) -> Indices:
    """For each row, how many stretches of suspect rows have begun."""
    return np.cumsum(np.diff(suspect, prepend=False) & suspect)


def _windows(values: Array, reach: int) -> Array:
    return sliding_window_view(np.pad(values, reach, "reflect"), 2 * reach + 1)


def _beyond(values: Array, low: float, high: float, gap: float) -> np.ndarray:
    """The values that a range does not reach by growing in steps of `gap` times its width."""
    levels = np.unique(np.r_[low, high, values[(values < low) | (values > high)]])
    if low == high and len(pulses := values[values != low]):  # they are that signal's range
        usual = pulses[np.argsort(np.abs(pulses - low))[(len(pulses) - 1) // 2]]
        low, high = min(low, usual), max(high, usual)
    while True:
        step = gap * (high - low)
        first = np.searchsorted(levels, low - step)
        last = np.searchsorted(levels, high + step, side="right") - 1
        if (levels[first], levels[last]) == (low, high):
            return (values < low) | (values > high)
        low, high = levels[first], levels[last]


def _abrupt(values: Array, batch: Indices, reach: int) -> np.ndarray:
    """Excursions of up to `reach` rows, far above the noise and the steps around them."""
    if np.mean(values == values.min()) > _RESTING:
        return np.zeros(len(values), dtype=bool)
    steps = np.abs(np.diff(values))
    noise = max(np.quantile(np.abs(np.diff(values, n=2)), 0.9) / 2, steps[steps > 0].min())
    level = running_median(values, reach)
    near = _windows(np.abs(np.diff(level, prepend=level[0])), reach + 1)
    sizes = np.abs(values - level)
    found = sizes >= _above_valley(sizes, _OVER_NOISE * noise)
    found[found] = sizes[found] > _OVER_STEPS * np.sort(near[found])[:, -2]  # one may be a step
    around = np.pad(batch, reach, constant_values=-1)
    return found & (around[: -2 * reach] == around[2 * reach :])  # a batch may begin sharply


def _above_valley(sizes: Array, least: float) -> float:
    """The smallest size above `least` that few lie just below. A heavy tail has no such valley."""
    ordered = np.sort(sizes[sizes > least / _VALLEY])
    places = np.arange(len(ordered))
    below = places - np.searchsorted(ordered, ordered / _VALLEY)
    found = ordered[(ordered > least) & (below <= _SPARSE * (len(ordered) - places))]
    return float(found.min(initial=np.inf))


def _trailing(values: Array, found: np.ndarray) -> np.ndarray:
    """The excursions after which the signal is still on its way back, as a flood recedes."""
    rows = np.arange(len(values))
    before = np.maximum.accumulate(np.where(found, 0, rows))[found]
    after = np.minimum.accumulate(np.where(found, rows[-1], rows)[::-1])[::-1][found]
    size = values[found] - values[before]
    later = np.minimum(after + LONGEST_SPIKE, rows[-1])
    left = np.sign(size) * (values[after] - values[np.array([before, later])])
    rare = np.quantile(np.abs(np.diff(values[~found])), _RARE)
    trailing = found.copy()
    trailing[found] = (left.min(axis=0) > np.maximum(_TRAIL * np.abs(size), rare)) & ~found[after]
    return np.isin(events(found), events(found)[trailing]) & found
