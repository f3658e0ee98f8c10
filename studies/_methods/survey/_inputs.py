"""Which inputs act on an output, also through a square or a product.

Terms are added one at a time to a regression on lagged signals, while they explain more than the
best of so many would by chance.
"""

from collections.abc import Sequence

import numpy as np

from esn_core import UNFITTED, Array, independent_count, prefilter
from studies._evaluation._folds import Folds

_SCALES = 4  # time constants, from half a row to a twentieth of a record
_SHORTLIST, _MOST_TERMS = 6, 40
_TOLERANCE = 1e-4  # of a feature's size: what is left of it is no new direction

Term = tuple[int, int]  # two signals, or a signal and the constant that follows the signals


def acting_inputs(folds: Folds, delays: Sequence[int]) -> np.ndarray:
    """Whether each input is in a term of any output. It is tried as it is and with its delay."""
    data, n_in = folds.data, folds.n_inputs
    sources = [(k, 0) for k in range(n_in)] + [(k, d) for k, d in enumerate(delays) if d]
    columns, lags = np.array(sources).T
    pieces = [t[np.maximum(np.arange(len(t))[:, None] - lags, 0), columns] for t in data.tables]
    signals = np.column_stack([np.concatenate(pieces), np.ones(data.n_rows)])
    longest = max(max(map(len, data.tables)) / 20, 4)
    poles = np.exp(-1 / np.geomspace(0.5, longest, _SCALES))
    lagged = [_lag(signals, pole) for pole in poles]
    for one in lagged:
        one[:, -1] = 1.0
    fitted = np.concatenate([record.parts != UNFITTED for record in folds.records])
    acting = np.zeros(n_in, dtype=bool)
    for target in np.concatenate(data.tables)[:, n_in:].T:
        for term in _terms(signals, lagged, poles, target, fitted & ~np.isnan(target)):
            acting[[columns[k] for k in term if k < len(columns)]] = True
    return acting


def _lag(signals: Array, pole: float) -> Array:
    rows = np.array(signals, order="C").reshape(len(signals), -1)
    prefilter(rows, np.ones(len(rows), dtype=bool), False, pole, np.zeros((2, rows.shape[1])))
    return rows.reshape(signals.shape)


def _terms(
    signals: Array, lagged: Sequence[Array], poles: Array, target: Array, used: np.ndarray
) -> list[Term]:
    constant, chosen = signals.shape[1] - 1, list[Term]()
    basis = np.full((used.sum(), 1), used.sum() ** -0.5)
    errors = target[used] - target[used].mean()

    def directions(term: Term) -> Array:
        """What a term adds: the product of the two signals' lags, and the lag of their product."""
        i, j = term
        features = [one[:, i] * one[:, j] for one in lagged]
        if j != constant:
            features += [_lag(signals[:, i] * signals[:, j], pole) for pole in poles]
        rest = (whole := np.array(features)[:, used].T) - basis @ (basis.T @ whole)
        sizes, axes = np.linalg.eigh(rest.T @ rest)
        new = sizes > _TOLERANCE**2 * (whole**2).sum(axis=0).max(initial=1e-30)
        return rest @ (axes[:, new] / np.sqrt(sizes[new]))

    while len(chosen) < _MOST_TERMS and errors.any():
        options = {}
        for term in _shortlist(signals, lagged, poles, errors, used, chosen):
            new = directions(term)
            left = errors - new @ (new.T @ errors)
            gain = np.log(errors @ errors / (left @ left + 1e-300))
            rivals = constant if term[1] == constant else constant**2 / 2
            by_chance = new.shape[1] + 2 * np.log(rivals + 1) + 2 * np.sqrt(2 * new.shape[1])
            options[term] = independent_count(left) * gain / by_chance, new, left
        if not options or options[term := max(options, key=lambda one: options[one][0])][0] < 1:
            break
        chosen.append(term)
        basis, errors = np.hstack([basis, options[term][1]]), options[term][2]
    return chosen


def _shortlist(
    signals: Array,
    lagged: Sequence[Array],
    poles: Array,
    errors: Array,
    used: np.ndarray,
    chosen: Sequence[Term],
) -> list[Term]:
    """The plain terms and the products that correlate most with the errors, roughly."""
    weights, matches = np.zeros(len(used)), np.zeros((signals.shape[1],) * 2)
    weights[used] = errors
    for one, pole in zip(lagged, poles, strict=True):
        sizes = np.sqrt(np.mean(one**2, axis=0)) + 1e-12
        matches = np.maximum(matches, np.abs(one.T * weights @ one) / np.outer(sizes, sizes))
        backward = _lag(weights[::-1], pole)[::-1]
        early = np.abs(signals.T * backward @ signals) / np.minimum.outer(sizes, sizes)
        matches = np.maximum(matches, early)
    matches = np.triu(matches)
    for term in chosen:
        matches[term] = 0.0
    constant = len(matches) - 1
    plain = np.argsort(-matches[:-1, -1], kind="stable")[:_SHORTLIST]
    pairs = np.argsort(-matches[:-1, :-1], axis=None, kind="stable")[:_SHORTLIST]
    terms = [*((int(k), constant) for k in plain), *(divmod(int(k), constant) for k in pairs)]
    return [term for term in terms if matches[term]]
