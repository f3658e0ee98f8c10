"""Mixing the candidates for the final model, by their held-out free runs."""

from collections.abc import Sequence

import numpy as np

from esn_core import Array, Indices, Settings
from studies._evaluation._folds import Folds, typical_error

_BAGS, _SHARE_OFFERED, _PICKS, _MOST_CHOSEN, _LEAST_SHARE = 40, 0.4, 4, 14, 0.02
# By how much, in log10 of the MSE, a model must beat one that extrapolates more safely.
_OVER_LINEAR, _OVER_INTEGRATOR = 0.02, 0.1
_HOPELESS = 0.7  # this much worse than the best, a candidate is not offered


def choose_shares(
    folds: Folds, settings: Sequence[Settings], predictions: Sequence[Array]
) -> Array:
    """Return each candidate's share (candidates, outputs) in each output's average."""
    shares = np.zeros((len(settings), folds.data.n_outputs))
    for output in range(folds.data.n_outputs):
        columns = np.column_stack([found[:, output] for found in predictions])
        errors = np.array([folds.error(column, output) for column in columns.T])
        integrates = np.array([any(s.integrating[output : output + 1]) for s in settings])
        allowed = errors <= errors.min() + _HOPELESS
        if (errors[integrates] < errors.min() + _OVER_INTEGRATOR).any():
            allowed &= integrates
        residuals = np.column_stack([folds.residuals(c, output) for c in columns.T[allowed]])
        shares[allowed, output] = _bagged_weights(residuals, folds.blocks[output])
        linear = np.where(allowed & [not s.n_units for s in settings], errors, np.inf)
        if linear.min() < folds.error(columns @ shares[:, output], output) + _OVER_LINEAR:
            shares[:, output] = np.arange(len(settings)) == linear.argmin()
    return shares


def _bagged_weights(residuals: Array, firsts: Indices) -> Array:
    """Forward selection with replacement (Caruana et al., 2004), bagged over rows and candidates.

    Without the bagging, a short record's mixture would be fitted to the noise in its errors.
    """
    n, generator = residuals.shape[1], np.random.default_rng(0)
    products = np.array([b.T @ b / max(len(b), 1) for b in np.split(residuals, firsts[1:])])
    totals = np.zeros(n)
    for _ in range(_BAGS):
        drawn = products[generator.integers(len(products), size=len(products))]
        offered, counts = generator.permutation(n)[: max(round(_SHARE_OFFERED * n), 3)], np.zeros(n)
        for _ in range(_PICKS):
            cross = drawn @ counts  # so each block's squared error, with one more of each:
            squares = (cross @ counts)[:, None] + 2 * cross + drawn.diagonal(axis1=1, axis2=2)
            counts[offered[typical_error(np.abs(squares[:, offered])).argmin()]] += 1
        totals += counts
    totals[np.argsort(-totals, kind="stable")[_MOST_CHOSEN:]] = 0
    totals[totals < _LEAST_SHARE * totals.sum()] = 0
    return totals / totals.sum()
