"""The compiled free run of a network in training, with its forward sensitivities.

With v = [s, u, 1] and z = [v, tanh(P v)], a step is [next s, out] = M z. A prediction is out plus
a *base*: the last prediction for an output that integrates, and otherwise an offset. A base moves
by `detrending` times each error. A record starts at s = G f, where f describes it. The weights are
P, M and G, flattened in that order.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._compiled import compiled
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


class Progress(NamedTuple):
    """Where a pass has come to. Arrays by weight are padded to whole blocks."""

    place: Indices  # the next row, its record, and the rows in `sketch`
    state: Array  # (states + outputs,): s, and the bases
    squares: Array  # (outputs,): the sum of the squared errors
    slopes: Array  # (2, states + 2 outputs, weights), flat: of s, out and the bases, now and next
    gradient: Array  # (weights,): Jᵀe
    sketch: Array  # (rows, weights): sums of J's rows with random signs, whose Gram is about JᵀJ


@compiled
def run(
    P: Array,
    M: Array,
    G: Array,
    rows: Rows,
    at: Progress,
    direct: Array,
    precisions: Array,
    merged: int,
    trace: Array,
) -> None:
    """Carry a pass on, until the rows end or the sketch is full.

    Args:
        direct: Shape (states + outputs, weights): the slope of M z by each weight, over that
            weight's own signal. With no rows, only the errors are summed.
        precisions: Per output, the factor on its errors in J and e.
        merged: How many of J's rows are summed into each of the sketch's.
        trace: If it has rows, each receives z and the errors.
    """
    inputs, outputs, fitted, begins = rows.inputs, rows.outputs, rows.fitted, rows.begins
    integrates, bounds, detrending = rows.integrates, rows.bounds, rows.detrending
    state, squares, slopes = at.state, at.squares, at.slopes
    gradient, sketch = at.gradient, at.sketch
    units, n_v = P.shape
    n, n_out, n_z, width = len(G), len(squares), n_v + units, direct.shape[1]
    learning, half = len(direct) > 0, (n + 2 * n_out) * width
    z, sums, new = np.zeros(n_z + WIDTH), np.zeros(units + WIDTH), np.zeros(n + n_out)
    signals, F = np.zeros(width + WIDTH), np.zeros((n + n_out, n))
    z[n_v - 1] = 1.0
    t, record, cells = at.place[0], at.place[1], 0

    while t < len(inputs) and (not learning or cells + n_out <= merged * len(sketch)):
        now = t % 2 * half
        after = half - now
        if t == begins[record]:
            for i in range(half if learning else 0):
                slopes[now + i] = 0.0
            for i in range(n):
                state[i] = 0.0
                for j in range(G.shape[1]):
                    state[i] += G[i, j] * rows.features[record, j]
                    if learning:
                        weight = P.size + M.size + i * G.shape[1] + j
                        slopes[now + i * width + weight] = rows.features[record, j]
            for k in range(n_out):
                state[n + k] = rows.levels[record, k]
            record += 1

        for i in range(n):
            z[i] = state[i]
        for i in range(n_v - n - 1):
            z[n + i] = inputs[t, i]
        for unit in range(units):
            total = 0.0
            for j in range(n_v):
                total += P[unit, j] * z[j]
            sums[unit] = total
        for unit in range(0, units, WIDTH):
            store(z, n_v + unit, tanh(load(sums, unit)))
        for i in range(n + n_out):
            total = 0.0
            for j in range(n_z):
                total += M[i, j] * z[j]
            new[i] = total
        for i in range(n):
            state[i] = new[i]

        if learning:  # S ← F S + direct terms, where F is the slope of M z by s
            for i in range(n + n_out):
                for j in range(n):
                    F[i, j] = M[i, j]
            for unit in range(units):
                slope = 1.0 - z[n_v + unit] ** 2
                for j in range(0, n_v, WIDTH):
                    store(signals, unit * n_v + j, load(z, j) * slope)
                for i in range(n + n_out):
                    through = M[i, n_v + unit] * slope
                    for j in range(n):
                        F[i, j] += through * P[unit, j]
            for i in range(n + n_out):
                for j in range(0, n_z, WIDTH):
                    store(signals, P.size + i * n_z + j, load(z, j))
            for block in range(0, width, WIDTH):
                for i in range(n + n_out):
                    sum_ = load(direct, i * width + block) * load(signals, block)
                    for j in range(n):
                        sum_ = fma(load(slopes, now + j * width + block), F[i, j], sum_)
                    store(slopes, after + i * width + block, sum_)

        for k in range(n_out):
            value, measured = state[n + k] + new[n + k], outputs[t, k]
            low, high = bounds[k, 0], bounds[k, 1]
            error, counts = value - measured, fitted[t] and not np.isnan(measured)
            if (value >= high and measured >= high) or (value <= low and measured <= low):
                error, counts = 0.0, False  # both are saturated
            # How far the base moves to the prediction, and then to the measurement. A level
            # follows rows that do not count, so that they teach nothing.
            carried, pull = integrates[k], detrending[k] if counts else 0.0
            if carried and not counts and not np.isnan(measured):
                pull = 1.0
            state[n + k] += carried * new[n + k] - (pull * error if pull else 0.0)
            if counts:
                squares[k] += error * error
            if len(trace):
                trace[t, n_z + k] = error
            if learning:
                out, base = (n + k) * width, (n + n_out + k) * width
                row, first = cells // merged * width, cells % merged == 0
                sign = 1.0 if (np.uint64(t * n_out + k) ** np.uint64(3) * _MIX) >> _TOP else -1.0
                for block in range(0, width, WIDTH):
                    own, old = load(slopes, after + out + block), load(slopes, now + base + block)
                    total_ = own + old
                    store(slopes, after + base + block, fma(own, carried, fma(total_, -pull, old)))
                    if counts:
                        pushed = fma(total_, error * precisions[k] ** 2, load(gradient, block))
                        store(gradient, block, pushed)
                        before = fill(0.0) if first else load(sketch, row + block)
                        store(sketch, row + block, fma(total_, sign * precisions[k], before))
                cells += counts
        for j in range(n_z if len(trace) else 0):
            trace[t, j] = z[j]
        t += 1
    at.place[0], at.place[1], at.place[2] = t, record, -(-cells // merged)


_MIX, _TOP = np.uint64(0x9E3779B97F4A7C15), np.uint64(63)  # a multiplicative hash, and its top bit
