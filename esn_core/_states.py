"""The states of a reservoir that is driven by inputs alone.

One step of a large reservoir spends its time fetching weights. So a long record is cut into
WIDTH pieces, which advance side by side, and share each weight that is fetched. Every piece but
the first starts from a wrong state, which a reservoir forgets. Each piece runs on into the next,
and overwrites it, until the two agree to rounding: from there on the next piece was right.
"""

from typing import Any

import numpy as np

from ._compiled import compiled
from ._layout import in_blocks, is_dense
from ._reservoir_kernels import LEVEL, PackedMatrix, collect
from ._simd import WIDTH, fill, fma, load, store, tanh
from ._types import Array, Indices

_LEAST_LINKS, _LEAST_ROWS = 20_000, 3000  # with fewer of either, pieces gain nothing
_ROUNDING = 1e-14  # between two states, each of which is within ±1
_PATIENCE = 5  # a step of all pieces costs about this many plain ones
_CACHE_LINE = 64  # bytes
_STRETCH = 128  # units, whose states in all pieces stay in the fastest cache


def drive_states(
    links: tuple[Any, Array], matrix: Any, drive: Array, leak_rate: float, inputs: Array, x: Array
) -> Array:
    """Return the states (rows, units) that follow `x`.

    Args:
        links: W, as `Reservoir.packed` gives it.
        matrix: W, as a CSR array.
        drive: Shape (1 + inputs, units): the bias, and then the input weights.
        leak_rate: The share of a state that each row renews.
        inputs: Shape (rows, inputs).
        x: Shape (units,).
    """
    states, done = np.empty((len(inputs), len(x))), 0
    if matrix.nnz >= _LEAST_LINKS and len(inputs) >= _LEAST_ROWS:
        done = _side_by_side(matrix, drive, leak_rate, inputs, x, states)
        x = states[done - 1]
    if done < len(inputs):
        _row_by_row(links, drive, leak_rate, inputs[done:], x, states[done:])
    return states


def _row_by_row(
    links: tuple[Any, Array], drive: Array, leak_rate: float, inputs: Array, x: Array, out: Array
) -> None:
    """Run the kernel of a network that has no outputs."""
    n_inputs, nothing = inputs.shape[1], np.zeros((0, 0))
    net = PackedMatrix(
        n_units=len(x),
        depth=0,
        settle=0,
        cold_settle=0,
        leak_rate=leak_rate,
        gain=1.0,
        tracking=0.0,
        offsets=links[0],
        recurrent=links[1],
        taps=np.array([(column, 0, LEVEL) for column in range(n_inputs)], np.int64).reshape(-1, 3),
        tap_gains=np.ones(n_inputs),
        drive=in_blocks(drive),
        readout=nothing,
        outputs=nothing,
        initial=x.copy(),
    )
    collect(net, net.initial, False, inputs, out, nothing)


def _side_by_side(
    matrix: Any, drive: Array, leak_rate: float, inputs: Array, first: Array, out: Array
) -> int:
    """Fill `out`, and return how many of its rows are right: all, unless nothing is forgotten."""
    length, steps = -(-len(inputs) // WIDTH), len(inputs) // _PATIENCE
    x, sums = _aligned(len(first)), _aligned(len(first))
    x[:, 0] = first
    dense = matrix.toarray() if is_dense(matrix) else None
    ends, sources = matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32) * WIDTH
    drive = np.ascontiguousarray(drive.T)
    for step in range(steps):
        if dense is None:
            _multiply(ends, sources, matrix.data, x, sums)
        else:
            _multiply_dense(dense, x, sums)
        rows = np.arange(step, step + WIDTH * length, length)
        _excite(sums, drive, leak_rate, inputs, rows, x)
        if step >= length and _agree(x, rows, out):
            return len(inputs)
        _write(x, rows, out)
    return steps


def _aligned(n_units: int) -> Array:
    """Zeros (units, WIDTH), whose rows straddle no more cache lines than they must."""
    space = np.zeros((n_units + 1) * WIDTH)
    skipped = -space.ctypes.data % _CACHE_LINE // space.itemsize
    return space[skipped : skipped + n_units * WIDTH].reshape(n_units, WIDTH)


@compiled
def _multiply(ends: Any, sources: Any, weights: Array, x: Array, sums: Array) -> None:
    for unit in range(len(x)):
        total = fill(0.0)
        for link in range(np.uint64(ends[unit]), np.uint64(ends[unit + 1])):
            total = fma(load(x, sources[link]), weights[link], total)
        store(sums, unit * WIDTH, total)


@compiled
def _multiply_dense(matrix: Array, x: Array, sums: Array) -> None:
    """Two units at a time, which share the fetching of x. BLAS would first copy the matrix."""
    for unit in range(0, len(x), 2):
        other = min(unit + 1, len(x) - 1)
        first, second, upper, lower = fill(0.0), fill(0.0), matrix[unit], matrix[other]
        for source in range(len(x)):
            block = load(x, source * WIDTH)
            first, second = fma(block, upper[source], first), fma(block, lower[source], second)
        store(sums, unit * WIDTH, first)
        store(sums, other * WIDTH, second)


@compiled
def _excite(
    sums: Array, drive: Array, leak_rate: float, inputs: Array, rows: Indices, x: Array
) -> None:
    """Add each piece's drive to W x, and renew x. A piece past the end repeats the last row."""
    u = np.ones((drive.shape[1], WIDTH))
    for piece in range(WIDTH):
        for column in range(inputs.shape[1]):
            u[1 + column, piece] = inputs[min(rows[piece], len(inputs) - 1), column]
    for unit in range(len(x)):
        total, old = load(sums, unit * WIDTH), load(x, unit * WIDTH)
        for j in range(len(u)):
            total = fma(load(u, j * WIDTH), drive[unit, j], total)
        store(x, unit * WIDTH, fma(tanh(total) - old, leak_rate, old))


@compiled
def _agree(x: Array, rows: Indices, out: Array) -> bool:
    """Whether each piece has the state that the next one wrote for the same row."""
    for piece in range(WIDTH):
        if rows[piece] < len(out):
            for unit in range(len(x)):
                if abs(x[unit, piece] - out[rows[piece], unit]) > _ROUNDING:
                    return False
    return True


@compiled
def _write(x: Array, rows: Indices, out: Array) -> None:
    for first in range(0, len(x), _STRETCH):
        for piece in range(WIDTH):
            if rows[piece] < len(out):
                row = out[rows[piece], first : first + _STRETCH]
                for unit in range(len(row)):
                    row[unit] = x[np.uint64(first + unit), piece]
