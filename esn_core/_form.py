"""The general form, in which every member can be written, stated in plain NumPy.

Derivatives and exports are written against this form, and the kernels are tested against it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ._frozen import Frozen
from ._types import Array


@dataclass(frozen=True, eq=False)
class GeneralForm(Frozen):
    """A network on scaled signals, with state s, inputs u, units w and outputs y.

    Attributes:
        P, C, A, K: The sparse matrices of `step`.
        bounds: Shape (outputs, 2). Where the output saturates, and is clipped.
        limits: Shape (outputs, 2). A run that reaches one has diverged, and is held there.
        integrates: Shape (outputs,), 1 for an output that has no steady state, else 0.
        guess, finish: The sparse matrices of `start`. The second undoes what holding a row does
            to offsets and to the levels of integrators.
        anchors: Shape (outputs,). What an unmeasured integrating output is held at in `start`.
        settle: For how many steps `start` holds a first row that has a measurement.
        cold_settle: Likewise, for one that has none.
    """

    P: csr_array
    C: csr_array
    A: csr_array
    K: csr_array
    bounds: Array
    limits: Array
    integrates: Array
    guess: csr_array
    finish: csr_array
    anchors: Array
    settle: int
    cold_settle: int

    def step(self, s: Array, u: Array, measured: Array) -> tuple[Array, Array]:
        """Return the next state and this row's outputs. `measured` is NaN where unmeasured."""
        w = np.tanh(self.P @ np.r_[s, u, 1])
        y = (self.C @ np.r_[s, u, 1, w]).clip(*self.bounds.T).clip(*self.limits.T)
        return self.A @ np.r_[s, u, 1, w, y] + self.K @ np.nan_to_num(measured - y), y

    def start(self, u: Array, measured: Array) -> Array:
        """Return the state before a run's first row: a guess, left to settle on that row."""
        known = ~np.isnan(measured)
        held = np.where(known | (self.integrates == 0), measured, self.anchors)
        s = self.guess @ np.r_[u, np.nan_to_num(measured), known, 1]
        if not (steps := self.settle if known.any() else self.cold_settle):
            return s
        s, first = self.step(s, u, held)
        for _ in range(steps - 1):
            s, _ = self.step(s, u, held)
        return self.finish @ np.r_[s, first]

    def run(self, inputs: Array, measured: Array) -> Array:
        """Return the outputs of a run from its start. Both arrays have a row for each step."""
        s, outputs = self.start(inputs[0], measured[0]), np.empty_like(measured)
        for t, (u, row) in enumerate(zip(inputs, measured, strict=True)):
            s, outputs[t] = self.step(s, u, row)
        return outputs

    @property
    def n_states(self) -> int:
        return self.A.shape[0]

    @property
    def n_units(self) -> int:
        return self.P.shape[0]

    @property
    def n_inputs(self) -> int:
        return self.P.shape[1] - self.n_states - 1

    @property
    def n_outputs(self) -> int:
        return self.C.shape[0]

    @property
    def reads(self) -> np.ndarray:
        """Whether each input reaches an output, by any path through the units and the state."""
        n, inputs = self.n_states, self.n_inputs
        p, c, a = (abs(matrix) for matrix in (self.P, self.C, self.A))
        width = p.shape[1]
        reaches = np.zeros(a.shape[1], dtype=bool)  # over [s, u, 1, w, y]
        reaches[: c.shape[1]] = c.sum(axis=0) > 0
        while True:
            more = reaches | (reaches[:n] @ a > 0)
            more[:width] |= reaches[width : c.shape[1]] @ p > 0
            if (more == reaches).all():
                return reaches[n : n + inputs]
            reaches = more

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update({name: _frozen(getattr(self, name)) for name in MATRICES})


MATRICES = ("P", "C", "A", "K", "guess", "finish")


def _frozen(matrix: Any) -> csr_array:
    """Any matrix, as a read-only sparse one that stores no zeros."""
    if isinstance(matrix, np.ndarray):  # SciPy's own way from a dense one is five times as slow
        rows, columns = matrix.nonzero()
        begins = rows.searchsorted(np.arange(len(matrix) + 1))
        matrix = csr_array(
            (matrix[rows, columns].astype(float), columns.copy(), begins), matrix.shape
        )
    elif not isinstance(matrix, csr_array) or matrix.data.flags.writeable:
        matrix = csr_array(matrix, dtype=float, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    for array in (matrix.data, matrix.indices, matrix.indptr):
        array.flags.writeable = False
    return matrix
