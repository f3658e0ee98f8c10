"""Telling a bad cell from a real, rare excursion.

A suspect cell is a spike unless the other signals bear it out. An input's excursion is real if an
output answers it, and an output's if the inputs explain it.
"""

import numpy as np

from esn_core import Array, Indices

from ._suspects import LONGEST_SPIKE, events, markers, running_median, suspects

_FEWEST = 20  # values that show what a signal usually does
_ABSURD = 20.0  # times the range of an input's other values
_LAGS, _MOST_REGRESSORS, _MOST_ROWS = 6, 200, 20_000  # of the regressions, to keep them quick
_AFTERMATH = 30  # rows in which an output may answer
_ANSWER = 1.5  # times the largest error anywhere else
_BEYOND = 0.5  # of an output's range, by which it must leave it to answer an absurd or long event
_USUAL = (0.01, 0.99)  # quantiles that give that range, without the tail of a slow recovery
_CLIPPED = 4.0  # times an output's median excursion
_EXPLAINED = 0.4  # the least ratio of an expected and a measured excursion, either way round


def find_spikes(table: Array, n_inputs: int, firsts: Indices) -> np.ndarray:
    """Return whether each cell is a spike or a marker.

    Args:
        table: Inputs and then outputs, NaN where unmeasured, of all batches end to end.
        firsts: The first row of each batch.
    """
    batch = np.searchsorted(firsts, np.arange(len(table)), side="right")
    bad = np.zeros(table.shape, dtype=bool)
    for index, column in enumerate(table.T):
        if len(known := np.flatnonzero(~np.isnan(column))) >= _FEWEST:
            bad[known, index] = suspects(column[known], batch[known], in_range=index >= n_inputs)
    inputs, outputs = np.hsplit(table, [n_inputs])
    of_inputs, of_outputs = np.hsplit(bad, [n_inputs])
    if of_inputs.any():
        bad[_real_rows(inputs, outputs, of_inputs, of_outputs)] = False
    if n_inputs and of_outputs.any():
        inputs = bridged(inputs, of_inputs)
        for column, suspect in zip(outputs.T, of_outputs.T, strict=True):
            suspect[_explained(inputs, column, suspect)] = False
    return bad


def bridged(inputs: Array, bad: np.ndarray) -> Array:
    """Hold each input's last good value through its bad cells, or its first one before any."""
    rows = np.where(bad, (~bad).argmax(axis=0), np.arange(len(bad))[:, None])
    return np.take_along_axis(inputs, np.maximum.accumulate(rows), axis=0)


def _real_rows(
    inputs: Array, outputs: Array, of_inputs: np.ndarray, of_outputs: np.ndarray
) -> np.ndarray:
    """The rows of the inputs' excursions that an output answers, or that none could have."""
    marked, rows = np.logical_or.reduce(of_inputs, axis=1), np.arange(len(inputs))
    event, calm = events(marked), bridged(inputs, of_inputs)
    after = (event > 0) & (rows - np.maximum.accumulate(np.where(marked, rows, 0)) <= _AFTERMATH)
    absurd = np.logical_or.reduce([markers(one, _ABSURD) for one in inputs.T[of_inputs.any(0)]])
    grave = np.bincount(event, marked) > LONGEST_SPIKE  # bridging these errs too, within the range
    grave[event[absurd]] = True
    real, witnessed = np.zeros((2, len(grave)), dtype=bool)
    for column, suspect in zip(outputs.T, of_outputs.T, strict=True):
        known = np.flatnonzero(~np.isnan(column))
        places = _sample(after[known])[_LAGS:]
        at = known[places]
        usual = ~(after | suspect)[at]
        if usual.sum() < _FEWEST:
            continue
        witnessed[event[at[after[at]]]] = True
        past = _lagged(bridged(column[known, None], suspect[known, None]), places - 1)
        regressors = np.array([np.hstack([_lagged(u, at), past]) for u in (calm, inputs)])
        without, with_them = _predicted(regressors, column[at], usual)
        errors, (low, high) = column[at] - without, np.quantile(column[at][usual], _USUAL)
        unusual = np.abs(errors) > _ANSWER * np.abs(errors[usual]).max() + 1e-6 * (high - low)
        outside = np.maximum(low - column[at], column[at] - high) > _BEYOND * (high - low)
        expected = (with_them - without) / np.where(errors, errors, np.inf)
        at_once = (expected > _EXPLAINED) & (expected < 1 / _EXPLAINED) & ~absurd[at]
        answers = np.where(suspect[at], at_once, np.where(grave[event[at]], outside, unusual))
        real[event[at[answers & after[at]]]] = True
    real |= ~witnessed & (np.bincount(event, absurd) == 0)
    return marked & real[event]


def _explained(inputs: Array, column: Array, suspect: np.ndarray) -> Indices:
    """The rows of an output's excursions that its other ones teach to expect from the inputs."""
    known = np.flatnonzero(~np.isnan(column))
    values, marked = column[known], suspect[known]
    if not marked.any():
        return known[marked]
    plain = np.interp(known, known[~marked], values[~marked])
    places = _sample(marked)
    sizes = (values - running_median(plain))[places]
    marked, event = marked[places], events(marked)[places]
    most = _CLIPPED * np.median(np.abs(sizes[marked]))
    sizes = sizes.clip(-most, most)  # or one marker would decide the fit
    regressors, shares = _lagged(inputs, known[places])[None], np.zeros(len(places))
    for half in (0, 1):
        held = marked & (event % 2 == half) & (sizes != 0)
        shares[held] = _predicted(regressors, sizes, ~held)[0, held] / sizes[held]
    means = np.bincount(event, shares) / np.maximum(np.bincount(event, marked), 1)
    return known[places[marked & (means[event] > _EXPLAINED)]]


def _sample(wanted: np.ndarray) -> Indices:
    """The wanted rows, and enough of the others."""
    return np.flatnonzero(wanted | (np.arange(len(wanted)) % (len(wanted) // _MOST_ROWS + 1) == 0))


def _lagged(signals: Array, rows: Indices) -> Array:
    """The signals at those rows and at the few before them, side by side."""
    count = np.clip(_MOST_REGRESSORS // signals.shape[1], 1, _LAGS)
    return np.hstack([signals[np.maximum(rows - lag, 0)] for lag in range(count)])


def _predicted(versions: Array, target: Array, fitted: np.ndarray) -> Array:
    """Fit some rows of the first version of the regressors, and predict all rows of each."""
    centre, spread = versions[0, fitted].mean(axis=0), np.ptp(versions[0, fitted], axis=0)
    scaled, mean = (versions - centre) / np.where(spread, spread, np.inf), target[fitted].mean()
    return mean + scaled @ np.linalg.lstsq(scaled[0, fitted], target[fitted] - mean, rcond=1e-6)[0]
