"""A polynomial NARX model, also known as next-generation reservoir computing.

Each output is a weighted sum of products of lagged inputs and outputs. Workers import this.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb
from typing import Any, NamedTuple

import numpy as np

from esn_core import UNFITTED, Array, Indices, Scaling, TrainingSet, compiled, prefilter
from studies._evaluation._folds import Folds
from studies._methods._candidate import score_of
from studies._search._declaration import Score

from ._gaps import bridged

_BLOCK_ROWS = 2048  # of terms at a time, so that memory does not grow with the log
_LONGEST_WARMUP = 500  # as for the neural baselines
# In training ranges beyond that range. A product's factors are held at the first, since a
# polynomial explodes outside its data. An output at the second has diverged, as a linear one has.
_FACTOR_MARGIN, _OUTPUT_MARGIN = 0.25, 20.0
_ROUNDING = 1e-13  # of a term's sum of squares; what is left of it below that is no information


class Terms(NamedTuple):
    """The constant, each lagged signal, and then their products.

    Attributes:
        taps: Shape (signals, 2): the column and the lag.
        bounds: Shape (signals, 2): where a signal is held when it is a factor.
        products: Shape (products, 2): an earlier term, and the signal that multiplies it.
    """

    taps: Indices
    bounds: Array
    products: Indices

    @property
    def size(self) -> int:
        return 1 + len(self.taps) + len(self.products)


def terms_of(data: TrainingSet, delays: tuple[int, ...], params: Mapping[str, Any]) -> Terms:
    """The terms that a trial's regression chooses from."""
    spacing, width = params["spacing"], data.n_inputs + data.n_outputs
    firsts = [*(delays if params["delay"] else (0,) * data.n_inputs), *(1,) * data.n_outputs]
    output_lags = params["output_lags"] if params["feedback"] else 0
    lags = [params["input_lags"]] * data.n_inputs + [output_lags] * data.n_outputs
    taps = [
        (column, firsts[column] + age * spacing)
        for age in range(max(lags))
        for column in range(width)
        if age < lags[column] and data.scaling.varies[column]
    ]
    table = np.array(taps, np.int64).reshape(-1, 2)
    bounds = _widened(data.scaling, _FACTOR_MARGIN)[table[:, 0]]
    return Terms(table, bounds, _products(len(taps), params))


def _products(n_signals: int, params: Mapping[str, Any]) -> Indices:
    """All products up to `degree`, and each signal's own powers up to `power`.

    Where there are more than `products` of a kind, those of the latest signals are taken. Each
    degree has an equal share, and passes on what it does not use.
    """
    places: dict[tuple[int, ...], int] = {(signal,): 1 + signal for signal in range(n_signals)}
    products: list[tuple[int, int]] = []

    def add(factors: tuple[int, ...]) -> None:
        if factors not in places and factors[:-1] in places:
            places[factors] = 1 + len(places)
            products.append((places[factors[:-1]], factors[-1]))

    for degree in range(2, params["degree"] + 1):
        share = (params["products"] - len(products)) / (params["degree"] + 1 - degree)
        latest = sum(comb(n + degree, degree) <= share for n in range(n_signals))
        for factors in combinations_with_replacement(range(latest), degree):
            add(factors)
    powers = [(k,) * power for k in range(n_signals) for power in range(2, params["power"] + 1)]
    for factors in powers[: params["products"]]:
        add(factors)
    return np.array(products, np.int64).reshape(-1, 2)


def _widened(scaling: Scaling, margin: float) -> Array:
    """Per column, the scaled range with `margin` such ranges on either side."""
    low, high = scaling.ends
    return np.column_stack([low - margin * (high - low), high + margin * (high - low)])


@compiled
def expand(terms: Terms, table: Array, first: int, out: Array) -> None:
    """Write the terms of the rows from `first` on. Row 0 stands for all rows before it."""
    taps, bounds, products = terms
    for row in range(len(out)):
        values = out[row]
        values[0] = 1.0
        for k in range(len(taps)):
            value = table[max(first + row - taps[k, 1], 0), taps[k, 0]]
            values[1 + k] = min(max(value, bounds[k, 0]), bounds[k, 1])
        for k in range(len(products)):
            values[1 + len(taps) + k] = values[products[k, 0]] * values[1 + products[k, 1]]
        for k in range(len(taps)):  # a linear term is not held, so it extrapolates
            values[1 + k] = table[max(first + row - taps[k, 1], 0), taps[k, 0]]


@compiled
def _run(terms: Terms, weights: Array, table: Array, start: int, out: Array) -> None:
    """Fill in the table's unmeasured outputs, and write the predictions from row `start` on."""
    n_inputs, values = table.shape[1] - len(weights), np.empty((1, weights.shape[1]))
    for t in range(1, len(table)):
        if t < start and not np.isnan(table[t].sum()):
            continue
        expand(terms, table, t, values)
        for output in range(len(weights)):
            value = np.dot(weights[output], values[0])
            if t >= start:
                out[t - start, output] = value
            if np.isnan(table[t, n_inputs + output]):
                table[t, n_inputs + output] = value


@dataclass(frozen=True, eq=False)
class Polynomial:
    """A fitted model, whose `weights` (outputs, terms) work on scaled signals."""

    terms: Terms
    weights: Array
    scaling: Scaling

    def free_runs(
        self,
        table: Array,
        starts: Indices,
        horizon: int,
        warmup: int | None = None,
        *,
        use_measured: bool = False,
    ) -> Array | None:
        outputs = slice(table.shape[1] - len(self.weights), None)
        predicted = np.full((len(starts), horizon, len(self.weights)), np.nan)
        limits = _widened(self.scaling, _OUTPUT_MARGIN)[outputs]
        for start, run in zip(starts.tolist(), predicted, strict=True):
            shown = min(start, _LONGEST_WARMUP if warmup is None else warmup)
            rows = self.scaling.apply(table[start - shown : start + horizon])
            if not use_measured:
                rows[shown:, outputs] = np.nan
            rows[0, outputs] = bridged(rows[:shown, outputs])[0]
            _run(self.terms, self.weights, rows, shown, run)
            made = run[: len(rows) - shown]
            if not ((made >= limits[:, 0] - 1) & (made <= limits[:, 1] + 1)).all():
                return None
        return self.scaling.restore(predicted)


@dataclass(frozen=True, eq=False)
class Median:
    """The median of those polynomials that do not diverge, since any one of them may."""

    members: Sequence[Polynomial]

    def free_runs(self, *where: Any, use_measured: bool = False) -> Array | None:
        runs = [member.free_runs(*where, use_measured=use_measured) for member in self.members]
        stable = [run for run in runs if run is not None]
        return np.median(stable, axis=0) if stable else None


class PolynomialFit:
    """One pass over the data, from which a model is solved for each fold that is left out."""

    def __init__(
        self, data: TrainingSet, delays: tuple[int, ...], params: Mapping[str, Any]
    ) -> None:
        self._data, self._params = data, params
        self._terms = terms_of(data, delays, params)
        width = self._terms.size + data.n_outputs
        # By the rows in which an output is measured, and by part: [X | Y]ᵀ[X | Y].
        self._grams = {
            pattern: {part: np.zeros((width, width)) for part in data.parts}
            for pattern in set(data.patterns)
        }
        for record, table, measured in zip(data.records, data.tables, data.measured, strict=True):
            filled = table if data.complete else bridged(table)
            for begin, end, part in record.stretches:
                if part != UNFITTED:
                    self._collect(filled, measured, range(max(begin, 1), end), part)

    def _collect(self, table: Array, measured: np.ndarray, rows: range, part: int) -> None:
        size, pole = self._terms.size, 1 - 1 / self._params["smoothing"]
        for pattern, grams in self._grams.items():
            carry = np.zeros((2, len(grams[part])))
            for first in rows[::_BLOCK_ROWS]:
                span = slice(first, min(first + _BLOCK_ROWS, rows.stop))
                block = np.empty((span.stop - first, len(grams[part])))
                expand(self._terms, table, first, block)
                block[:, size:] = table[span, self._data.n_inputs :]
                kept = block[: prefilter(block, measured[span, pattern].copy(), False, pole, carry)]
                grams[part] += kept.T @ kept

    def model(self, without: int | None = None) -> Polynomial:
        size, linear = self._terms.size, 1 + len(self._terms.taps)
        ridges = np.full(size, self._params["ridge"])
        ridges[:linear] = self._params["linear_ridge"]
        ridges[0] = 0.0
        weights = np.zeros((self._data.n_outputs, size))
        for output, pattern in enumerate(self._data.patterns):
            grams = [one for part, one in self._grams[pattern].items() if part != without]
            gram = np.sum(grams, axis=0)
            gram[range(size), range(size)] += ridges
            weights[output] = forward_regression(
                gram[:size, :size], gram[size + output, :size], linear, self._params["kept"]
            )
        return Polynomial(self._terms, weights, self._data.scaling)


def forward_regression(gram: Array, moments: Array, forced: int, most: int) -> Array:
    """Least squares on the first `forced` terms, and on `most` others that are added greedily.

    Each is the one that lowers the error most, given those before it: orthogonal least squares,
    done as a pivoted Cholesky factorisation of XᵀX. `moments` is Xᵀy. Other terms weigh nothing.
    """
    size = len(gram)
    factor, chosen = np.zeros((min(forced + most, size), size)), list[int]()
    left, unexplained, floor = gram.diagonal().copy(), moments.copy(), _ROUNDING * gram.diagonal()
    explained = []
    for step in range(len(factor)):
        usable = left > floor
        gains = np.divide(unexplained**2, left, out=np.full(size, -1.0), where=usable)
        term = step if step < forced else int(gains.argmax())
        if not usable[term]:
            continue
        done, length = factor[: len(chosen)], np.sqrt(left[term])
        factor[len(chosen)] = row = (gram[term] - done[:, term] @ done) / length
        explained.append(unexplained[term] / length)
        unexplained -= explained[-1] * row
        left -= row**2
        left[term] = 0.0
        chosen.append(term)
    weights = np.zeros(size)
    weights[chosen] = np.linalg.solve(np.triu(factor[: len(chosen), chosen]), explained)
    return weights


def fit(data: tuple[TrainingSet, tuple[int, ...]], params: Mapping[str, Any]) -> Polynomial:
    return PolynomialFit(*data, params).model()


def score(data: tuple[Folds, tuple[int, ...]], params: Mapping[str, Any]) -> Score:
    """The score of the `tuned` networks, on the same folds."""
    folds, delays = data
    return score_of(folds, folds.predictions(PolynomialFit(folds.data, delays, params).model))
