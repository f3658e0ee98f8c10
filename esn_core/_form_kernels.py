"""The compiled time loop of any general form."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._clipping import clipped
from ._compiled import inlined, inner
from ._simd import WIDTH, load, store, tanh
from ._types import STABLE, Array

if TYPE_CHECKING:
    from ._form import GeneralForm


class PackedForm(NamedTuple):
    """The rows of P, C, A, K, guess and finish, in that order, as one compressed matrix."""

    n_states: int
    n_units: int
    settle: int
    cold_settle: int
    rows: NDArray[np.uint32]  # where each row's entries begin; unsigned indices are not wrapped
    columns: NDArray[np.uint32]
    values: Array
    outputs: Array  # (outputs, 6): whether it integrates, its two limits, two bounds, anchor

    @classmethod
    def of(cls, form: "GeneralForm") -> "PackedForm":
        matrices = [form.P, form.C, form.A, form.K, form.guess, form.finish]
        counts = np.concatenate([[0], *(np.diff(matrix.indptr) for matrix in matrices)])
        return cls(
            form.n_states,
            form.n_units,
            form.settle,
            form.cold_settle,
            counts.cumsum().astype(np.uint32),
            np.concatenate([matrix.indices for matrix in matrices]).astype(np.uint32),
            np.concatenate([matrix.data for matrix in matrices]),
            np.column_stack([form.integrates, form.limits, form.bounds, form.anchors]).copy(),
        )


@inlined
def _product(rows: Any, columns: Any, values: Array, row: int, vector: Array) -> float:
    total = 0.0
    for entry in range(np.uint64(rows[row]), np.uint64(rows[row + 1])):
        total += values[entry] * vector[columns[entry]]
    return total


@inner
def run(net: PackedForm, state: Array, table: Array) -> int:
    """`GeneralForm.step` over the rows of a table; see `_kernels.run`."""
    rows, columns, values, outputs = net.rows, net.columns, net.values, net.outputs
    n, n_out = net.n_states, len(outputs)
    n_in = table.shape[1] - n_out
    w = n + n_in + 1
    y, diverged = w + net.n_units, STABLE
    vector = np.zeros(y + n_out + WIDTH)  # s, u, 1, w, y
    sums, surprises = np.zeros(net.n_units + WIDTH), np.zeros(n_out)
    vector[w - 1] = 1.0
    for t in range(len(table)):
        for i in range(n):
            vector[i] = state[i]
        for i in range(n_in):
            vector[n + i] = table[t, i]
        for unit in range(net.n_units):
            sums[unit] = _product(rows, columns, values, unit, vector)
        for unit in range(0, net.n_units, WIDTH):
            store(vector, w + unit, tanh(load(sums, unit)))
        fed = False
        for k in range(n_out):
            value = _product(rows, columns, values, net.n_units + k, vector)
            measured = table[t, n_in + k]
            value, held = clipped(value, outputs[k, 1], outputs[k, 2], outputs[k, 3], outputs[k, 4])
            if held and diverged == STABLE and np.isnan(measured):
                diverged = t
            table[t, n_in + k] = vector[y + k] = value
            surprises[k] = 0.0 if np.isnan(measured) else measured - value
            fed |= not np.isnan(measured)
        for i in range(n):
            state[i] = _product(rows, columns, values, net.n_units + n_out + i, vector)
        for i in range(n if fed else 0):
            state[i] += _product(rows, columns, values, net.n_units + n_out + n + i, surprises)
    return diverged


@inner
def start(net: PackedForm, first: Array) -> Array:
    """`GeneralForm.start`, from a table's first row."""
    n, n_out, width = net.n_states, len(net.outputs), len(first)
    vector, steps = np.zeros(n + width + n_out + 1), net.cold_settle  # s, u, measured, known, 1
    vector[-1] = 1.0
    for column in range(width):
        if not np.isnan(first[column]):
            vector[n + column] = first[column]
            if column >= width - n_out:
                vector[n + n_out + column], steps = 1.0, net.settle
    held = np.zeros((steps, width))
    for column in range(width):
        value, k = first[column], column - width + n_out
        if np.isnan(value) and net.outputs[k, 0]:
            value = net.outputs[k, 5]
        for t in range(steps):
            held[t, column] = value
    state, guess = np.zeros(n), net.n_units + n_out + 2 * n
    for i in range(n):
        state[i] = _product(net.rows, net.columns, net.values, guess + i, vector[n:])
    if not steps:
        return state
    run(net, state, held)
    for i in range(n + n_out):
        vector[i] = state[i] if i < n else held[0, width - n_out + i - n]
    for i in range(n):
        state[i] = _product(net.rows, net.columns, net.values, guess + n + i, vector)
    return state
