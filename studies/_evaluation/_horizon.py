"""How far ahead a series without inputs is worth scoring."""

import numpy as np

from esn_core import Array

_SHORTEST, _LAGS, _QUERIES, _ROWS = 10, 6, 300, 20_000


def natural_horizon(series: Array, longest: int) -> int:
    """The steps until a forecast by the nearest earlier analogue is no better than the mean.

    Much further out, the best score goes to a model that decays to the mean. The method of
    analogues (Lorenz, 1969) needs no tuning, so it measures the series and not a model.
    """
    series = _standardised(series[-_ROWS:])
    spacing = max(1, min(_memory(series) // 2, len(series) // (10 * _LAGS)))
    reach = spacing * (_LAGS - 1)
    rows = np.arange(reach, len(series) - longest)
    if longest <= _SHORTEST or len(rows) < 8 * reach:
        return min(_SHORTEST, longest)
    points = np.hstack([series[rows - lag * spacing] for lag in range(_LAGS)])
    squares, queries = np.zeros(longest), np.linspace(0, len(rows) - 1, _QUERIES).astype(int)
    for query in queries:
        distances = ((points - points[query]) ** 2).sum(axis=1)
        distances[max(query - 2 * reach, 0) : query + 2 * reach] = np.inf  # its own neighbourhood
        a, b = rows[query] + 1, rows[distances.argmin()] + 1
        squares += ((series[a : a + longest] - series[b : b + longest]) ** 2).mean(axis=1)
    lost = np.flatnonzero(squares / _QUERIES > 1.0)
    return int(max(lost[0] + 1, _SHORTEST)) if len(lost) else longest


def _standardised(series: Array) -> Array:
    columns = []
    for column in series.T:
        known = np.flatnonzero(~np.isnan(column))
        if len(known) and np.ptp(column[known]):
            filled = np.interp(np.arange(len(column)), known, column[known])
            columns.append((filled - filled.mean()) / filled.std())
    return np.column_stack(columns) if columns else np.zeros((len(series), 1))


def _memory(series: Array) -> int:
    """The lag at which the autocorrelation first falls below 1/e."""
    power = np.abs(np.fft.rfft(series, 2 * len(series), axis=0)) ** 2
    correlation = np.fft.irfft(power.mean(axis=1))[: len(series)]
    return int(np.argmax(correlation < correlation[0] / np.e))
