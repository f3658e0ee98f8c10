"""Finding a start-up or a shutdown at an end of a running plant's log."""

import numpy as np

from esn_core import Array

_LONGEST = 0.15  # of the log, at each end
_FAR = 1.5  # times the range of the rest, by which a signal must leave that range
_SWINGS = 6  # of an output across its quartiles: with fewer, the ends may be all that happens
_OVER_STEPS = 3.0  # median steps between those quartiles, so that the swings are not noise
_GAPS, _FEWEST = 3, 10  # an unmeasured end is longer than that many usual gaps, and rows


def measured_span(outputs: Array) -> slice:
    """The rows without long ends in which no output is measured."""
    rows = np.flatnonzero(~np.isnan(outputs).all(axis=1))
    if len(rows) < 2:
        return slice(0, len(outputs))
    longest = max(_GAPS * np.median(np.diff(rows)), _FEWEST)
    first, end = int(rows[0]), int(rows[-1]) + 1
    return slice(
        first if first > longest else 0, end if len(outputs) - end > longest else len(outputs)
    )


def running_span(table: Array, n_inputs: int) -> slice:
    """The rows without ends in which a signal lies far outside all that it does in between."""
    margin = int(_LONGEST * len(table))
    middle = table[margin : len(table) - margin]
    if not any(_swings(column[~np.isnan(column)]) for column in middle.T[n_inputs:]):
        return slice(0, len(table))
    low, high = np.fmin.reduce(middle), np.fmax.reduce(middle)
    beyond = np.fmax(table - high, low - table) / np.where(high > low, high - low, np.nan)
    return slice(_transient(beyond[:margin]), len(table) - _transient(beyond[::-1][:margin]))


def _swings(values: Array) -> bool:
    if len(values) <= _SWINGS:
        return False
    low, high = np.quantile(values, [0.25, 0.75])
    sides = (values > high)[(values > high) | (values < low)]
    clear = high - low > _OVER_STEPS * np.median(np.abs(np.diff(values)))
    return bool(clear and np.count_nonzero(np.diff(sides)) >= _SWINGS)


def _transient(beyond: Array) -> int:
    """How many rows it takes the signals that begin far outside their range to come into it."""
    length = 0
    for column in beyond.T:
        known = np.flatnonzero(~np.isnan(column))
        if len(known) and column[known[0]] > _FAR:
            inside = known[column[known] <= 0]
            length = max(length, int(inside[0]) if len(inside) else len(column))
    return length
