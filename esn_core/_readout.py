"""Ridge regression over rows that arrive in blocks, in memory that does not grow with them."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas

from ._compiled import compiled
from ._lapack import absorb, add_gram, solve_positive
from ._types import Array

BLOCK_ROWS, _FEWEST_ROWS, _CACHED_CELLS = 2048, 256, 2**16


def block_rows(width: int, *, exact: bool) -> int:
    """How many rows to take in at a time: few enough to stay in the cache, unless QR needs more."""
    cached = min(max(_CACHED_CELLS // width, _FEWEST_ROWS), BLOCK_ROWS)
    return max(BLOCK_ROWS if exact else cached, width)


def needs_qr(ridges: Array, n_rows: int) -> bool:
    """Whether rounding in XᵀX, of about eps · rows · √features, would rival the ridge."""
    return bool(ridges.min() < 10 * 2.2e-16 * max(n_rows, 1000) * math.sqrt(len(ridges)))


class Rows:
    """Rows [X | Y], kept as they are while few, and otherwise as one triangle.

    The triangle is the R of a QR factorisation if `exact`, else the lower half of [X | Y]ᵀ[X | Y],
    which takes well under half the time but has half the digits.
    """

    def __init__(self, width: int, *, exact: bool) -> None:
        self.width, self.exact = width, exact
        self.triangle: Array | None = None
        self.waiting: list[Array] = []
        self.n_waiting = 0

    def add(self, block: Array) -> None:
        self.waiting.append(block)
        self.n_waiting += len(block)
        if self.n_waiting >= block_rows(self.width, exact=self.exact):
            self.compress()

    def compress(self) -> None:
        if not self.n_waiting:
            return
        if self.triangle is None:
            self.triangle = np.zeros((self.width, self.width), order="F")
        (absorb if self.exact else add_gram)(self.triangle, _stack(self.waiting))
        self.waiting, self.n_waiting = [], 0


def solve(parts: Sequence[Rows], ridges: Array) -> Array:
    """Return the W (features, targets) that minimises |XW − Y|² + Σ ridges[i] |W[i]|².

    Raises:
        numpy.linalg.LinAlgError: If the parts are not exact, and rounding defeats Cholesky.
    """
    n, width = len(ridges), parts[0].width
    if all(part.triangle is None for part in parts):
        n_rows = sum(part.n_waiting for part in parts)
        if n_rows == 0:
            return np.zeros((n, width - n))
        if n_rows < n and not parts[0].exact:
            return _solve_dual(_stack([b for part in parts for b in part.waiting]), ridges)
    if parts[0].exact:
        return _solve_qr(parts, ridges)
    for part in parts:
        part.compress()
    first, *others = (part.triangle for part in parts if part.triangle is not None)
    gram = first + others.pop() if others else first.copy(order="F")
    for other in others:
        gram += other
    return _solve_cholesky(gram, ridges, gram[n:, :n].T)


def _solve_qr(parts: Sequence[Rows], ridges: Array) -> Array:
    """Least squares on X stacked under diag(√ridges)."""
    n, width = len(ridges), parts[0].width
    triangle = np.zeros((width, width), order="F")
    triangle[range(n), range(n)] = np.sqrt(ridges)
    for part in parts:
        if len(parts) > 1 and part.n_waiting > width // 2:
            part.compress()  # other folds will need it too
        if part.triangle is not None:
            absorb(triangle, part.triangle, triangular=True)
        if part.n_waiting:
            absorb(triangle, _stack(part.waiting))
    return blas.dtrsm(1.0, triangle[:n, :n], triangle[:n, n:])


def _solve_dual(rows: Array, ridges: Array) -> Array:
    """With fewer rows than features, W = Xᵀ(XXᵀ + λI)⁻¹Y is the smaller system."""
    least = ridges.min()
    shrink = np.sqrt(least / ridges)
    features = rows[:, : len(ridges)]
    if shrink.min() < 1:
        features = features * shrink
    add_gram(kernel := np.zeros((len(rows), len(rows)), order="F"), features.T)
    dual = _solve_cholesky(kernel, least, rows[:, len(ridges) :])
    return features.T @ dual * shrink[:, None]


def _solve_cholesky(gram: Array, ridges: Array, right: Array) -> Array:
    """Solve with as much of `gram` as `right` has rows."""
    n, step = len(right), len(gram) + 1
    gram.reshape(-1, order="F")[: n * step : step] += ridges
    if (solution := solve_positive(gram[:n, :n], right)) is None:
        raise np.linalg.LinAlgError("The ridge is lost in the rounding of the Gram matrix.")
    return solution


def _stack(blocks: Sequence[Array]) -> Array:
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)


@compiled
def prefilter(
    rows: Array, measured: NDArray[np.bool_], summed: bool, pole: float, carry: Array
) -> int:
    """Move the measured rows to the front, low-pass filtered, and return how many they are.

    The same filter on features and targets leaves their relation as it is, but weights the fit
    towards slow errors, which are the ones that build up in a free run. If `summed`, the targets
    are increments, and a measured row stands for all rows since the one before. `carry` (2, width)
    takes the filter from one block to the next.
    """
    kept, keep = 0, 1.0 if summed else 0.0
    pending, smooth = carry[0], carry[1]
    for t in range(len(rows)):
        row = rows[t]
        for j in range(len(row)):
            pending[j] = keep * pending[j] + row[j]
        if measured[t]:
            row = rows[kept]
            for j in range(len(row)):
                smooth[j] = pole * smooth[j] + (1 - pole) * pending[j]
                row[j] = smooth[j]
                pending[j] = 0.0
            kept += 1
    return kept
