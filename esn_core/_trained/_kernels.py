"""The compiled free run of a network in training, with its forward sensitivities.

With v = [s, u, 1] and z = [v, tanh(P v)], a step is [next s, out] = M z. A prediction is out plus
a *base*: the last prediction for an output that integrates, and otherwise an offset. A base moves
by `detrending` times each error. A record starts at s = G f, where f describes it. The weights are
P, M and G, flattened in that order.

The run is in double precision. The slopes only steer the steps, each of which is then checked by a
run, so single precision serves for them.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled import compiled, inlined
from .._simd import WIDTH, fill, fma, load, store, tanh
from .._types import Array, Indices


class Rows(NamedTuple):
    """Records end to end, on scaled signals."""

    inputs: Array  # (rows, inputs), already delayed
    outputs: Array  # (rows, outputs); NaN where unmeasured
    fitted: NDArray[np.bool_]  # (rows,): whether the row's errors count
    begins: Indices  # (records + 1,): each record's first row, and then the end
    features: Array  # (records, features): the f above
    levels: Array  # (records, outputs): the first bases
    integrates: Array  # (outputs,)
    bounds: Array  # (outputs, 2)
    detrending: Array  # (outputs,)


class Weights(NamedTuple):
    """A network laid out for the loop. P and M are transposed, and padded to whole blocks."""

    units: int
    P: Array
    M: Array
    G: Array


class Slopes(NamedTuple):
    """The slopes of a stretch of rows, by the weights and then by the stretch's first state.

    The first two arrays have, for each block of weights, rows for s and out that are padded to
    whole groups, and then rows for the bases.
    """

    carried: NDArray[np.float32]  # (2, blocks, rows, WIDTH): of s, out, the bases; now and next
    direct: NDArray[np.float32]  # (blocks, rows, WIDTH): of M z, over each weight's own signal
    precisions: Array  # (outputs,): the factor on its errors in J and e
    merged: int  # how many of J's rows are summed into each of the sketch's
    gradient: Array  # Jᵀe
    sketch: NDArray[np.float32]  # sums of J's rows with random signs, whose Gram is about JᵀJ


GROUP = 4  # rows of slopes that are updated together, each from the same loads
# Added to each slope, which would otherwise fade to denormal numbers. Those are slow on some chips.
_TINY = 1e-25
_MIX, _TOP = np.uint64(0x9E3779B97F4A7C15), np.uint64(63)  # a multiplicative hash, and its top bit


@compiled
def run(
    net: Weights,
    rows: Rows,
    first: int,
    last: int,
    state: Array,
    squares: Array,
    slopes: Slopes,
    trace: Array,
) -> tuple[int, int]:
    """Run from row `first` until `last`, or until the sketch is full.

    Args:
        state: Shape (states + outputs,): s, and the bases. It is updated.
        squares: Per output, gains the sum of the squared errors.
        slopes: Updated too, unless its arrays are empty.
        trace: If it has rows, each receives z and the errors.

    Returns:
        The next row, and how many rows of the sketch were filled.
    """
    inputs, outputs, fitted, begins = rows.inputs, rows.outputs, rows.fitted, rows.begins
    integrates, bounds, detrending = rows.integrates, rows.bounds, rows.detrending
    units, P, M, G = net
    carried, direct, precisions, merged, gradient, sketch = slopes
    n, n_out, n_v, n_z, tall = len(G), len(squares), len(P), len(M), M.shape[1]
    blocks, stride, width = len(direct), direct.shape[1] * WIDTH, len(direct) * WIDTH
    z, new = np.zeros(n_z + WIDTH), np.zeros(tall)
    signals, F = np.zeros(width + WIDTH, np.float32), np.zeros(n * tall, np.float32)
    bends, flat = np.zeros(units + WIDTH), carried.reshape(-1)
    z[n_v - 1] = 1.0
    t, record, cells, room = first, 0, 0, merged * len(sketch) - n_out
    while begins[record] < first:
        record += 1

    while t < last and (not blocks or cells <= room):
        now = t % 2 * blocks * stride
        after = blocks * stride - now
        if t == begins[record]:
            for i in range(blocks * stride):
                flat[now + i] = 0.0
            for i in range(n):
                state[i] = 0.0
                for j in range(G.shape[1]):
                    state[i] += G[i, j] * rows.features[record, j]
                    if blocks:
                        weight = units * n_v + (n + n_out) * n_z + i * G.shape[1] + j
                        at = now + weight // WIDTH * stride + i * WIDTH + weight % WIDTH
                        flat[at] = rows.features[record, j]
            for k in range(n_out):
                state[n + k] = rows.levels[record, k]
            record += 1

        for i in range(n):
            z[i] = state[i]
        for i in range(n_v - n - 1):
            z[n + i] = inputs[t, i]
        for unit in range(0, units, WIDTH):
            w = tanh(_product(P, z, unit))
            store(z, n_v + unit, w)
            store(bends, unit, 1.0 - w * w)
        for i in range(0, tall, WIDTH):
            store(new, i, _product(M, z, i))
        for i in range(n):
            state[i] = new[i]

        if blocks:  # S ← F S + direct terms, where F is the slope of M z by s
            for j in range(0, n_v, WIDTH):
                v = load(z, j)
                for unit in range(units):
                    store(signals, unit * n_v + j, v * bends[unit])
            for i in range(n + n_out):
                for j in range(0, n_z, WIDTH):
                    store(signals, units * n_v + i * n_z + j, load(z, j))
            for j in range(n):
                for i in range(0, tall, WIDTH):
                    column = load(M, j * tall + i)
                    for unit in range(units):
                        out = load(M, (n_v + unit) * tall + i)
                        column = fma(out, P[j, unit] * bends[unit], column)
                    store(F, j * tall + i, column)
            for block in range(blocks):
                signal, old = load(signals, block * WIDTH), now + block * stride
                for i in range(0, n + n_out, GROUP):
                    at = block * stride + i * WIDTH
                    a = fma(load(direct, at), signal, _TINY)
                    b = fma(load(direct, at + WIDTH), signal, _TINY)
                    c = fma(load(direct, at + 2 * WIDTH), signal, _TINY)
                    d = fma(load(direct, at + 3 * WIDTH), signal, _TINY)
                    for j in range(n):
                        slope, f = load(flat, old + j * WIDTH), j * tall + i
                        a = fma(slope, F[np.uint64(f)], a)
                        b = fma(slope, F[np.uint64(f + 1)], b)
                        c = fma(slope, F[np.uint64(f + 2)], c)
                        d = fma(slope, F[np.uint64(f + 3)], d)
                    store(flat, after + at, a)
                    store(flat, after + at + WIDTH, b)
                    store(flat, after + at + 2 * WIDTH, c)
                    store(flat, after + at + 3 * WIDTH, d)

        for k in range(n_out):
            value, measured = state[n + k] + new[n + k], outputs[t, k]
            low, high = bounds[k, 0], bounds[k, 1]
            error, counts = value - measured, fitted[t] and not np.isnan(measured)
            if (value >= high and measured >= high) or (value <= low and measured <= low):
                error, counts = 0.0, False  # both are saturated
            # How far the base moves to the prediction, and then to the measurement. A level
            # follows rows that do not count, so that they teach nothing.
            level, pull = integrates[k], detrending[k] if counts else 0.0
            if level and not counts and not np.isnan(measured):
                pull = 1.0
            state[n + k] += level * new[n + k] - (pull * error if pull else 0.0)
            if counts:
                squares[k] += error * error
            if len(trace):
                trace[t, n_z + k] = error
            if blocks:
                own, base = (n + k) * WIDTH, stride - (n_out - k) * WIDTH
                row, fresh = cells // merged * width, cells % merged == 0
                sign = 1.0 if (np.uint64(t * n_out + k) ** np.uint64(3) * _MIX) >> _TOP else -1.0
                push, sign = fill(error * precisions[k] ** 2), sign * precisions[k]
                for block in range(blocks):
                    at, lanes = block * stride, block * WIDTH
                    step, before = load(flat, after + at + own), load(flat, now + at + base)
                    both = step + before
                    store(flat, after + at + base, fma(step, level, fma(both, -pull, before)))
                    if counts:
                        store(gradient, lanes, fma(both, push, load(gradient, lanes)))
                        sum_ = fill(np.float32(0)) if fresh else load(sketch, row + lanes)
                        store(sketch, row + lanes, fma(both, sign, sum_))
                cells += counts
        for j in range(n_z if len(trace) else 0):
            trace[t, j] = z[j]
        t += 1
    return t, -(-cells // merged)


@inlined
def _product(transposed: Array, vector: Array, row: int) -> Any:
    """A block of rows of a matrix, times a vector."""
    sums = fill(0.0)
    for j in range(len(transposed)):
        sums = fma(load(transposed, j * transposed.shape[1] + row), vector[j], sums)
    return sums
