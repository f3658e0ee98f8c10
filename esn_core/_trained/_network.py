"""A network's weights, and passes of it over its training rows."""

from functools import cache
from typing import NamedTuple

import numpy as np

from .._simd import WIDTH
from .._types import Array
from ._kernels import Progress, Rows, run

_SKETCH_ROWS = 512  # at a time, so that they stay in the cache
_ROWS_PER_WEIGHT = 12  # in the whole sketch: its Gram then errs by about a half, as LM can bear
_NOTHING, _NONE = np.zeros((0, 0)), np.zeros(0)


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

    def squares(self, rows: Rows) -> Array:
        """Per output, the sum of the squared errors of the fitted rows."""
        at = self._begin(0)
        run(*self, rows, at, _NOTHING, _NONE, 1, _NOTHING)
        return at.squares

    def trace(self, rows: Rows) -> tuple[Array, Array]:
        """Each row's z = [s, u, 1, w], and its errors."""
        n_z = self.M.shape[1]
        trace = np.empty((len(rows.inputs), n_z + rows.outputs.shape[1]))
        run(*self, rows, self._begin(0), _NOTHING, _NONE, 1, trace)
        return trace[:, :n_z], trace[:, n_z:]

    def normal(self, rows: Rows, precisions: Array, cells: int = 0) -> tuple[Array, Array]:
        """JᵀJ and Jᵀe, in memory that does not grow with the rows.

        If told of many fitted `cells`, JᵀJ is that of a random sketch of J. Jᵀe is always exact,
        so the sketch changes the way to a minimum, and not where that lies.
        """
        size = self.P.size + self.M.size + self.G.size
        width = -(-size // WIDTH) * WIDTH
        at, direct = self._begin(width), np.zeros((len(self.M), width))
        n_v, n_z = self.P.shape[1], self.M.shape[1]
        direct[:, : self.P.size] = self.M[:, n_v:].repeat(n_v, axis=1)
        direct[:, self.P.size : self.P.size + self.M.size] = _own_rows(len(self.M), n_z)
        merged, curvature = max(cells // (_ROWS_PER_WEIGHT * size), 1), np.zeros((width, width))
        while at.place[0] < len(rows.inputs):
            run(*self, rows, at, direct, precisions, merged, _NOTHING)
            block = at.sketch[: at.place[2]]
            curvature += block.T @ block
        return curvature[:size, :size], at.gradient[:size]

    def _begin(self, width: int) -> Progress:
        n_out = len(self.M) - self.n_states
        return Progress(
            np.zeros(3, np.int64),
            np.zeros(len(self.M)),
            np.zeros(n_out),
            np.zeros(2 * (len(self.M) + n_out) * width),
            np.zeros(width),
            np.empty((_SKETCH_ROWS, width)),
        )


@cache
def _own_rows(count: int, length: int) -> Array:
    return np.eye(count).repeat(length, axis=1)
