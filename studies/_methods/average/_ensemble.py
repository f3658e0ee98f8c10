"""Mixing the candidates for the final model, by their held-out free runs."""

from collections.abc import Sequence

import numpy as np

from esn_core import Array, Indices
from studies._evaluation._folds import Folds, typical_error
from studies._evaluation._kind import Kind
from studies._methods._candidate import HeldOut

_BAGS, _SHARE_OFFERED, _PICKS = 100, 0.5, 4
# In log10 of the MSE:
_OVER_LINEAR = 0.02  # the average must beat a linear model, which extrapolates safely, by this
_HOPELESS = 0.7  # this much worse than the best, a candidate is not offered
_ALIKE = 0.02  # of an average's MSE: the mean square by which dropping members may change it
_OVER_TRAINED = 1.5  # by this much a reservoir that integrates must beat the trained networks
_MOST_MEMBERS = 12  # for one output


def choose_shares(folds: Folds, pool: Sequence[HeldOut], max_weights: int | None) -> Array:
    """Return each candidate's share (candidates, outputs) in each output's average."""
    errors = np.array([one.errors for one in pool])
    linear = np.array([one.candidate.family == "linear" for one in pool])
    shares = np.zeros(errors.shape)
    if folds.kind is Kind.PLANT:
        errors = _without_drifters(pool, errors)
    for output, own in enumerate(errors.T):
        offered = np.flatnonzero(own <= own.min() + _HOPELESS).tolist()
        columns = np.column_stack([pool[index].predictions[:, output] for index in offered])
        residuals = np.column_stack([folds.residuals(column, output) for column in columns.T])
        blocks = np.split(residuals, folds.blocks[output][1:])
        products = np.array([block.T @ block / max(len(block), 1) for block in blocks])
        weights = _thinned(_bagged_weights(products), products)
        best_linear = np.where(linear, own, np.inf)
        if best_linear.min() < _error(weights, products) + _OVER_LINEAR:
            shares[best_linear.argmin(), output] = 1.0
        else:
            shares[offered, output] = weights
    return shares if max_weights is None else _within(folds, pool, shares, max_weights)


def mixed_errors(folds: Folds, pool: Sequence[HeldOut], shares: Array) -> Array:
    """Per output, the held-out error of the average."""
    used = np.flatnonzero(shares.any(axis=1)).tolist()
    return folds.errors(np.sum([pool[k].predictions * shares[k] for k in used], axis=0))


def _without_drifters(pool: Sequence[HeldOut], errors: Array) -> Array:
    """The errors, but infinite for reservoirs where an output integrates and a network does well.

    An integrator sums up every error for good. Hundreds of random units make many on inputs unlike
    the log's, and the folds have none of those to show it.
    """
    families = np.array([[one.candidate.family] for one in pool])
    integrates = np.array([next(iter(one.members.values())).integrates for one in pool]) > 0
    trained = np.where(families == "trained", errors, np.inf).min(axis=0)
    drifting = (families == "reservoir") & integrates & (errors > trained - _OVER_TRAINED)
    return np.where(drifting, np.inf, errors)


def _error(weights: Array, products: Array) -> float:
    return float(typical_error(np.abs(products @ weights @ weights)))


def _bagged_weights(products: Array) -> Array:
    """Forward selection with replacement (Caruana et al., 2004), bagged over rows and candidates.

    `products` holds each block's mean products of the candidates' errors. Without the bagging, a
    short record's mixture would be fitted to the noise in those.
    """
    n, generator = products.shape[1], np.random.default_rng(0)
    totals = np.zeros(n)
    for _ in range(_BAGS):
        drawn = products[generator.integers(len(products), size=len(products))]
        offered, counts = generator.permutation(n)[: max(round(_SHARE_OFFERED * n), 3)], np.zeros(n)
        for _ in range(_PICKS):
            cross = drawn @ counts  # so each block's squared error, with one more of each:
            squares = (cross @ counts)[:, None] + 2 * cross + drawn.diagonal(axis1=1, axis2=2)
            counts[offered[typical_error(np.abs(squares[:, offered])).argmin()]] += 1
        totals += counts
    return totals / totals.sum()


def _thinned(weights: Array, products: Array) -> Array:
    """The fewest of the members with the largest shares that predict nearly as all of them do.

    Judging by the error instead would choose on its noise again, and undo the bagging.
    """
    order, pooled = np.argsort(-weights, kind="stable"), products.mean(axis=0)
    for count in range(1, _MOST_MEMBERS + 1):
        kept = np.where(np.isin(np.arange(len(weights)), order[:count]), weights, 0.0)
        change = (kept := kept / kept.sum()) - weights
        if change @ pooled @ change <= _ALIKE * (weights @ pooled @ weights):
            break
    return kept


def _within(folds: Folds, pool: Sequence[HeldOut], shares: Array, max_weights: int) -> Array:
    """The better of the best single candidate, and the average cut down to the limit."""
    sizes, single = np.array([one.n_weights for one in pool]), np.zeros(shares.shape)
    single[np.argmin([one.score for one in pool])] = 1.0
    order: Indices = np.argsort(-shares.sum(axis=1), kind="stable")
    cut = shares.copy()
    cut[order[sizes[order].cumsum() > max_weights]] = 0.0
    if not cut.any(axis=0).all():
        return single
    options = single, cut / cut.sum(axis=0)
    return min(options, key=lambda option: mixed_errors(folds, pool, option).mean())
