"""Mixing the candidates for the final model, by their held-out free runs."""

from collections.abc import Sequence

import numpy as np

from esn_core import Array, Settings

from ._folds import Folds

_BLOCKS, _BAGS, _PICKS, _MOST_CHOSEN = 20, 30, 6, 6
# By how much, in log10 of the MSE, a model must beat one that extrapolates more safely.
_OVER_LINEAR, _OVER_INTEGRATOR = 0.02, 0.1


def choose_shares(
    folds: Folds, settings: Sequence[Settings], predictions: Sequence[Array]
) -> Array:
    """Return each candidate's share (candidates, outputs) in each output's average."""
    shares = np.zeros((len(settings), folds.data.n_outputs))
    for output in range(folds.data.n_outputs):
        columns = {i: found[:, output] for i, found in enumerate(predictions)}
        errors = {index: folds.error(column, output) for index, column in columns.items()}
        integrators = [
            i for i in columns if settings[i].integrating[output : output + 1] == (True,)
        ]
        allowed = list(columns)
        if (
            integrators
            and min(map(errors.__getitem__, integrators)) < min(errors.values()) + _OVER_INTEGRATOR
        ):
            allowed = integrators
        stacked = np.column_stack([columns[index] for index in allowed])
        weights = _bagged_weights(stacked - folds.measured[:, output, None])
        linear = min(
            (i for i in allowed if not settings[i].n_units), key=errors.__getitem__, default=None
        )
        if (
            linear is not None
            and errors[linear] < folds.error(stacked @ weights, output) + _OVER_LINEAR
        ):
            shares[linear, output] = 1.0
        else:
            shares[allowed, output] = weights
    return shares


def _bagged_weights(errors: Array) -> Array:
    """Forward selection with replacement, bagged over blocks of rows (Caruana et al., 2004).

    Without the bagging, a short record's mixture would be fitted to its one hardest stretch.
    """
    errors = errors[~np.isnan(errors[:, 0])]
    errors, n = errors / (np.abs(errors).max(initial=0.0) or 1.0), errors.shape[1]
    blocks = np.array_split(errors, min(_BLOCKS, max(len(errors), 1)))
    products = np.array([block.T @ block for block in blocks])
    squares, totals = products.diagonal(axis1=1, axis2=2), np.zeros(n)
    for drawn in np.random.default_rng(0).integers(len(blocks), size=(_BAGS, len(blocks))):
        counts = np.zeros(n)
        for _ in range(_PICKS):
            cross = products @ counts  # so each block's squared error, with one more of each:
            sums = np.maximum((cross @ counts)[:, None] + 2 * cross + squares, 1e-300)[drawn]
            counts[(np.log(sums.mean(axis=0)) + np.log(sums).mean(axis=0)).argmin()] += 1
        totals += counts
    totals[np.argsort(-totals, kind="stable")[_MOST_CHOSEN:]] = 0
    totals[totals < 0.05 * totals.sum()] = 0
    return totals / totals.sum()
