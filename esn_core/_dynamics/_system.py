"""A member's linear model round a state, and its response to steps."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from .._form import GeneralForm
from .._types import Array

MAX_STATES = 5000  # of one member: its dense matrices then take 200 MB each
_SHIFT = 1e-10  # from 1, at which an integrator's pole stands out from any lag's
_ON_THE_POLE = 1e-4  # what is left of a mode after two solves with that shift, if it integrates
# Responses are sampled in pieces: every row at first, and then ever more sparsely.
_PIECE, _FINE_PIECES, _COARSE_PIECES, _WIDENING, _WIDENINGS = 128, 16, 4, 8, 5
_SETTLED_OUTPUTS, _SETTLED_STATES = 1e-4, 1e-3  # of the largest that they have been


class Parts(NamedTuple):
    """A system as integrators beside a part that settles.

    Attributes:
        A, B: Of the part that settles, dense.
        levels: Shape (states, inputs): how far the states move for each row of a unit input.
        final: Shape (states, inputs): where a unit step takes the part that settles.
    """

    A: Array
    B: Array
    levels: Array
    final: Array


@dataclass(frozen=True, eq=False)
class System:
    """s ← A s + B u and y = C s + D u, in deviations, with at most `integrators` poles at 1.

    A may be sparse. The response at row t to a step at row 0 is gain + slope · t − transient.
    """

    A: Any
    B: Array
    C: Array
    D: Array
    integrators: int = 0

    @cached_property
    def parts(self) -> Parts:
        if len(self.B) > MAX_STATES:
            raise ValueError(
                f"A member has {len(self.B)} states, and a linear model can be made of at most "
                f"{MAX_STATES}; fit with fewer units, lags or inputs."
            )
        A = self.A.toarray() if sparse.issparse(self.A) else self.A
        levels = np.zeros(self.B.shape)
        if self.integrators and len(A):
            projector = _onto_integrators(A, self.integrators)
            A, levels = A - projector, projector @ self.B
        B = self.B - levels
        return Parts(A, B, levels, np.linalg.solve(np.eye(len(A)) - A, B))

    @property
    def gain(self) -> Array:
        return self.C @ self.parts.final + self.D

    @property
    def slope(self) -> Array:
        return self.C @ self.parts.levels

    def transient(self) -> Iterator[Array]:
        """Yield pieces of shape (rows, outputs, inputs), at `ROWS`, until it has died away."""
        state, A, reached = self.parts.final, self.A, 1
        states, outputs = np.zeros(self.B.shape[1]), np.zeros(self.D.shape)
        for stride in _STRIDES:
            if stride > reached:
                A = np.linalg.matrix_power(A if reached > 1 else self.parts.A, stride // reached)
                reached = stride
            piece = np.empty((_PIECE, *self.D.shape))
            states = np.maximum(states, np.abs(state).max(axis=0, initial=0))
            for row in piece:
                np.matmul(self.C, state, out=row)
                state = A @ state
            yield piece
            left = np.abs(piece[-_PIECE // 4 :]).max(axis=0)
            outputs = np.maximum(outputs, np.abs(piece).max(axis=0))
            quiet = (left <= _SETTLED_OUTPUTS * outputs + np.finfo(np.float32).eps ** 2).all()
            if quiet and (np.abs(state) <= _SETTLED_STATES * states).all():
                return

    def pruned(self) -> "System":
        """Without the states that no input reaches, and those that reach no output."""
        links = abs(sparse.csr_array(self.A))
        kept = _spread(links, self.B.any(axis=1)) & _spread(links.T, self.C.any(axis=0))
        return System(
            self.A[kept][:, kept], self.B[kept], self.C[:, kept], self.D, self.integrators
        )


_STRIDES = np.repeat(
    _WIDENING ** np.arange(_WIDENINGS + 1), [_FINE_PIECES] + [_COARSE_PIECES] * _WIDENINGS
).tolist()
ROWS = np.cumsum([0, *np.repeat(_STRIDES, _PIECE)])[:-1]


def tangent(form: GeneralForm, s: Array, u: Array) -> System:
    """The derivative of a free step at this state and input, on scaled signals."""
    point = np.r_[s, u, 1]
    w = np.tanh(form.P @ point)
    y = form.C @ np.r_[point, w]
    unclipped = (form.bounds[:, 0] <= y) & (y <= form.bounds[:, 1])
    # Each block of rows is the derivative of a part of [s, u, 1, w, y] by [s, u].
    signals = sparse.eye_array(len(point), len(point) - 1, format="csr")
    signals = sparse.vstack([signals, _rows_times(form.P @ signals, 1 - w * w)])
    outputs = _rows_times(form.C @ signals, unclipped)
    states = _rows_times(form.A @ sparse.vstack([signals, outputs]), _moving(form))
    states.eliminate_zeros()
    C, D = np.hsplit(outputs.toarray(), [len(s)])
    A, B = states[:, : len(s)], states[:, len(s) :].toarray()
    return System(A, B, C, D, int(form.integrates.sum()))


def _rows_times(matrix: Any, factors: np.ndarray) -> Any:
    """Scale the rows of a CSR matrix in place, which is many times quicker than broadcasting."""
    matrix.data *= np.repeat(factors, np.diff(matrix.indptr))
    return matrix


def _moving(form: GeneralForm) -> np.ndarray:
    """Per state, whether a free run can change it. An output's offset is only ever copied."""
    return (np.diff(form.A.indptr) != 1) | (form.A.diagonal() != 1)


def _onto_integrators(A: Array, most: int) -> Array:
    """The spectral projector of the poles at 1, by inverse iteration from either side."""
    factors = linalg.lu_factor((1 + _SHIFT) * np.eye(len(A)) - A)
    sides = []
    for transposed in (0, 1):
        vectors = np.random.default_rng(0).normal(size=(len(A), most))
        for _ in range(2):
            vectors = _SHIFT * linalg.lu_solve(factors, vectors, transposed)
        sides.append(np.linalg.svd(vectors, full_matrices=False))
    count = (sides[0].S > _ON_THE_POLE).sum()
    right, left = (side.U[:, :count] for side in sides)
    return right @ np.linalg.solve(left.T @ right, left.T)


def _spread(links: Any, marked: Any) -> np.ndarray:
    """Mark every state that the marked ones lead to."""
    while ((more := marked | (links @ marked > 0)) != marked).any():
        marked = more
    return marked
