"""Arranging weights in the order in which the kernels read them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import as_matrix
from ._reservoir_kernels import Scatter
from ._simd import WIDTH
from ._types import Array, Indices

_DENSE = 0.4  # from this share of links on, multiplying by the zeros too is faster than gathering


def padded(weights: NDArray) -> NDArray:
    """Fill up the rows of (rows, n) with zeros, to whole blocks."""
    rows, n = weights.shape
    filled = np.zeros((rows, n + -n % WIDTH), weights.dtype)
    filled[:, :n] = weights
    return filled


def in_blocks(weights: NDArray) -> NDArray:
    """Rearrange (rows, n) as (blocks, rows, WIDTH)."""
    rows, width = (filled := padded(weights)).shape
    return np.ascontiguousarray(filled.reshape(rows, width // WIDTH, WIDTH).transpose(1, 0, 2))


def links_of(w: Any) -> tuple[Indices, Array]:
    """The offsets and weights of a `Reservoir`, for a square matrix that is dense or sparse."""
    from scipy.sparse import csr_array, issparse

    matrix = csr_array(w if issparse(w) else as_matrix(w, "w", len(w)), copy=True)
    if np.iscomplexobj(matrix.data) or not np.isfinite(matrix.data).all():
        raise ValueError("The values of w must be finite real numbers.")
    matrix = matrix.astype(float)
    matrix.sum_duplicates()
    n, (units, ranks) = matrix.shape[0], _places(matrix)
    shape = (ranks.max(initial=0) + 1, n)
    offsets, weights = np.zeros(shape, np.int64), np.zeros(shape)
    offsets[ranks, units], weights[ranks, units] = (matrix.indices - units) % n, matrix.data
    return offsets, weights


def is_dense(matrix: Any) -> bool:
    return bool(matrix.nnz >= _DENSE * matrix.shape[0] ** 2)


def scattered(matrix: Any) -> tuple[Scatter, Array]:
    """The links of a CSR matrix, for a `PackedMatrix`."""
    n = matrix.shape[0]
    if is_dense(matrix):
        blocks = in_blocks(matrix.toarray().T)
        firsts = n * np.arange(len(blocks) + 1, dtype=np.int64)
        return Scatter(firsts, np.zeros((0, WIDTH), np.uint16)), blocks.reshape(-1, WIDTH)
    busiest = np.maximum.reduceat(np.diff(matrix.indptr), np.arange(0, n, WIDTH))
    firsts = np.cumsum([0, *busiest], dtype=np.int64)
    sources, weights = np.zeros((firsts[-1], WIDTH), np.uint16), np.zeros((firsts[-1], WIDTH))
    units, ranks = _places(matrix)
    cells = firsts[units // WIDTH] + ranks, units % WIDTH
    sources[cells], weights[cells] = matrix.indices, matrix.data
    return Scatter(firsts, sources), weights


def _places(matrix: Any) -> tuple[Indices, Indices]:
    """For each entry of a CSR matrix, its row, and its position in that row."""
    units = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    return units, np.arange(matrix.nnz) - matrix.indptr[units]
