"""A network's weights, and passes of it over its training rows."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._layout import in_blocks, padded
from .._simd import WIDTH
from .._types import Array, Mapper
from ._kernels import GROUP, Rows, Slopes, Weights, run

_SKETCH_ROWS = 512  # at a time, so that they stay in the cache
_ROWS_PER_WEIGHT = 12  # in the whole sketch: its Gram then errs by about a half, as LM can bear
_STRETCH_ROWS, _MOST_STRETCHES = 4000, 8  # a long log is cut up, for idle cores to help with
_NOTHING = np.zeros((0, 0))
_NO_SLOPES = Slopes(
    np.zeros((2, 0, 0, WIDTH), np.float32),
    np.zeros((0, 0, WIDTH), np.float32),
    np.zeros(0),
    1,
    np.zeros(0),
    np.zeros((0, 0), np.float32),
)


class Stretch(NamedTuple):
    """Rows from `first` up to `last`, with the state that a run has before them."""

    first: int
    last: int
    state: Array


class Network(NamedTuple):
    """The P, M and G of `_kernels`."""

    P: Array
    M: Array
    G: Array

    @property
    def n_states(self) -> int:
        return len(self.G)

    @property
    def A(self) -> Array:
        """The linear part's state matrix, as a view."""
        return self.M[: self.n_states, : self.n_states]

    def flat(self) -> Array:
        return np.concatenate([matrix.ravel() for matrix in self])

    def shaped(self, weights: Array) -> "Network":
        """Return a network of this shape, from flat weights."""
        p, m = self.P.size, self.M.size
        P, M, G = weights[:p], weights[p : p + m], weights[p + m :]
        return Network(P.reshape(self.P.shape), M.reshape(self.M.shape), G.reshape(self.G.shape))

    def run(self, rows: Rows) -> tuple[Array, list[Stretch]]:
        """Per output, the sum of the fitted rows' squared errors; and what `normal` needs."""
        total = len(rows.inputs)
        count = min(2 * (total // (2 * _STRETCH_ROWS)), _MOST_STRETCHES) or 1
        weights, state, squares = self._packed(), np.zeros(len(self.M)), np.zeros(len(rows.bounds))
        stretches = []
        for first, last in pairwise(total * k // count for k in range(count + 1)):
            stretches.append(Stretch(first, last, state.copy()))
            run(weights, rows, first, last, state, squares, _NO_SLOPES, _NOTHING)
        return squares, stretches

    def squares(self, rows: Rows) -> Array:
        return self.run(rows)[0]

    def trace(self, rows: Rows) -> tuple[Array, Array]:
        """Each row's z = [s, u, 1, w], and its errors."""
        (results, n_z), n_out = self.M.shape, len(rows.bounds)
        trace, state = np.empty((len(rows.inputs), n_z + n_out)), np.zeros(results)
        run(self._packed(), rows, 0, len(trace), state, np.zeros(n_out), _NO_SLOPES, trace)
        return trace[:, :n_z], trace[:, n_z:]

    def normal(
        self,
        rows: Rows,
        stretches: Sequence[Stretch],
        precisions: Array,
        cells: int = 0,
        mapper: Mapper = map,
    ) -> tuple[Array, Array]:
        """JᵀJ and Jᵀe, in memory that does not grow with the rows.

        If told of many fitted `cells`, JᵀJ is that of a random sketch of J. Jᵀe is never sketched,
        so the sketch changes the way to a minimum, and not where that lies.

        Each stretch takes its first state for further weights. The chain rule then joins them.
        """
        size, weights = self.P.size + self.M.size + self.G.size, self._packed()
        merged = max(int(cells) // (_ROWS_PER_WEIGHT * size), 1)
        direct = self._direct(size + len(self.M) * (len(stretches) > 1))
        found = mapper(
            lambda stretch: _sums(weights, rows, stretch, direct, precisions, merged, size),
            stretches,
        )
        own, start = slice(size), slice(size, size + len(self.M))
        curvature, gradient, chain = (part[..., own] for part in next(found))
        curvature = curvature[own]
        for gram, push, slopes in found:  # `chain` is the first state's slope by the weights
            cross = chain.T @ (gram[start, own] + gram[start, start] @ chain / 2)
            curvature += gram[own, own] + cross + cross.T
            gradient += push[own] + push[start] @ chain
            chain = slopes[:, own] + slopes[:, start] @ chain
            del gram, cross  # or they would stay in memory beside the next stretch's
        return curvature, gradient

    def _packed(self) -> Weights:
        return Weights(len(self.P), padded(self.P.T), padded(self.M.T), self.G)

    def _direct(self, size: int) -> np.ndarray:
        """`Slopes.direct`, for that many weights."""
        (results, n_z), n_v = self.M.shape, self.P.shape[1]
        direct = np.zeros((-results % GROUP + 2 * results - self.n_states, size), np.float32)
        direct[:results, : self.P.size] = self.M[:, n_v:].repeat(n_v, axis=1)
        direct[:results, self.P.size : self.P.size + self.M.size] = _own_rows(results, n_z)
        return in_blocks(direct)


def _sums(
    weights: Weights,
    rows: Rows,
    stretch: Stretch,
    direct: np.ndarray,
    precisions: Array,
    merged: int,
    size: int,
) -> tuple[Array, Array, Array]:
    """A stretch's JᵀJ, its Jᵀe, and its last state's slopes. The first `size` are the weights'."""
    (row, last, state), n_out, width = stretch, len(precisions), len(direct) * WIDTH
    kept = [*range(len(weights.G)), *range(-n_out, 0)]  # the rows of s and the bases
    carried = np.zeros((2, *direct.shape), np.float32)
    if row:
        blocks, lanes = np.divmod(size + np.arange(len(state)), WIDTH)
        carried[row % 2, blocks, kept, lanes] = 1.0
    sketch = np.empty((_SKETCH_ROWS, width), np.float32)
    slopes = Slopes(carried, direct, precisions, merged, np.zeros(width), sketch)
    state, squares, curvature = state.copy(), np.zeros(n_out), np.zeros((width, width))
    while row < last:
        row, filled = run(weights, rows, row, last, state, squares, slopes, _NOTHING)
        block = sketch[:filled].astype(float)
        curvature += block.T @ block
    ends = carried[last % 2].transpose(1, 0, 2)[kept]
    return curvature, slopes.gradient, ends.reshape(-1, width).astype(float)


@cache
def _own_rows(count: int, length: int) -> Array:
    return np.eye(count).repeat(length, axis=1)
