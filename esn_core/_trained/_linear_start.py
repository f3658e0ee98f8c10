"""Two first guesses of a linear state-space model, neither of which needs an iteration."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._compiled import compiled
from .._types import Array
from ._kernels import Rows
from ._network import Network

# Rows of past and of future, unless the order needs more or the log is short. They differ by seed,
# as each leads to other poles where the log says little.
_HORIZONS = (20, 10, 28, 14, 7)
_MOST_WINDOWS = 8000
_RIDGE = 1e-9  # of the mean square: only against collinear columns


def subspace_start(rows: Rows, n_states: int, seed: int) -> Network:
    """The states are the parts of the past that say most about the future outputs.

    This finds resonances, but no time constant far beyond its horizon.
    """
    targets, (_, n_in), n_out = _targets(rows), rows.inputs.shape, rows.outputs.shape[1]
    table, width = np.hstack([rows.inputs, targets]), n_in + n_out
    horizon = min(
        max(_HORIZONS[seed % len(_HORIZONS)], 2 * n_states),
        rows.fitted.sum() // (8 * (width + n_in)),
    )
    horizon = max(min(horizon, int(np.median(np.diff(rows.begins))) // 4), 1)
    usable = rows.fitted & ~np.isnan(targets).any(axis=1)
    usable[rows.begins[:-1]] = False  # so that no window spans two records
    firsts = np.flatnonzero(sliding_window_view(usable, 2 * horizon + 1).all(axis=1))
    if len(firsts) < 2 * horizon * width or n_states > horizon * n_out:
        return lag_start(rows, n_states)
    windows = table[firsts[:: len(firsts) // _MOST_WINDOWS + 1, None] + np.arange(2 * horizon + 1)]
    count, now = len(windows), windows[:, horizon]
    past, later = (windows[:, k : horizon + k].reshape(count, -1) for k in (0, 1))
    future, ones = windows[:, horizon:-1], np.ones((count, 1))
    causes = np.hstack([past, future[..., :n_in].reshape(count, -1), ones])
    effects = regress(causes, future[..., n_in:].reshape(count, -1))[: past.shape[1]]
    foreseen = past @ effects
    directions = np.linalg.eigh(foreseen.T @ foreseen)[1][:, ::-1][:, :n_states]
    to_states = effects @ directions
    to_states /= np.maximum((past @ to_states).std(axis=0), 1e-12)
    known = np.hstack([past @ to_states, now[:, :n_in], ones])
    M = regress(known, np.hstack([later @ to_states, now[:, n_in:]])).T
    # A sampled plant has no unstable pole, and none that changes sign every row: mirror those.
    poles, modes = np.linalg.eig(M[:n_states, :n_states])
    mirrored = np.where(poles.imag, poles, np.abs(poles)) / np.maximum(np.abs(poles), 1) ** 2
    if (mirrored != poles).any():
        M[:n_states, :n_states] = (modes * mirrored @ np.linalg.pinv(modes)).real
    return _network(rows, M)


def lag_start(rows: Rows, n_states: int) -> Network:
    """The states are first-order lags, spread evenly over the time scales that the log shows.

    This needs no measurements in a row, and sees slow states such as a battery's charge.
    """
    longest = np.diff(rows.begins).max()
    poles = np.exp(-1 / np.geomspace(1, longest, 2 * n_states + 1)[1::2])
    targets, n_in = _targets(rows), rows.inputs.shape[1]
    lagged = _lagged(rows.inputs, rows.begins, poles)
    used = np.flatnonzero(rows.fitted & ~np.isnan(targets).any(axis=1))
    used = used[:: len(used) // _MOST_WINDOWS + 1]
    lagged, targets = lagged[used], targets[used]
    direct = np.column_stack([rows.inputs[used], np.ones(len(used))])
    effects = regress(np.hstack([lagged.reshape(len(used), -1), direct]), targets, 1e-4)
    by_pole = effects[: n_states * n_in].reshape(n_states, n_in, -1)
    mixes = np.linalg.svd(by_pole)[0][..., 0]  # each lag's strongest mix of the inputs
    states = (lagged * mixes).sum(axis=2)
    M = np.zeros((n_states + targets.shape[1], n_states + n_in + 1))
    M[:n_states, :-1] = np.hstack([np.diag(poles), (1 - poles)[:, None] * mixes])
    M[n_states:] = regress(np.hstack([states, direct]), targets, 1e-4).T
    return _network(rows, M)


def _network(rows: Rows, M: Array) -> Network:
    n_states = len(M) - rows.outputs.shape[1]
    P, G = np.zeros((0, M.shape[1])), np.zeros((n_states, rows.features.shape[1]))
    return Network(P, np.ascontiguousarray(M), G)


def _targets(rows: Rows) -> Array:
    """The outputs, with straight lines between measurements; an integrator's changes."""
    targets = np.full(rows.outputs.shape, np.nan)
    for begin, end in pairwise(rows.begins):
        for k, column in enumerate(rows.outputs[begin:end].T):
            if len(known := np.flatnonzero(~np.isnan(column) & rows.fitted[begin:end])):
                line = np.interp(np.arange(end - begin), known, column[known])
                targets[begin:end, k] = (
                    np.diff(line, prepend=np.nan) if rows.integrates[k] else line
                )
    return targets


def regress(causes: Array, effects: Array, ridge: float = _RIDGE) -> Array:
    gram = causes.T @ causes
    gram.flat[:: len(gram) + 1] += ridge * gram.diagonal() + 1e-12
    return np.linalg.solve(gram, causes.T @ effects).astype(float, copy=False)


@compiled
def _lagged(inputs: Array, begins: np.ndarray, poles: Array) -> Array:
    """Shape (rows, poles, inputs): each input's lags, from zero in each record."""
    out = np.zeros((len(inputs), len(poles), inputs.shape[1]))
    for record in range(len(begins) - 1):
        for t in range(begins[record], begins[record + 1] - 1):
            for i in range(len(poles)):
                for j in range(inputs.shape[1]):
                    out[t + 1, i, j] = inputs[t, j] + poles[i] * (out[t, i, j] - inputs[t, j])
    return out
