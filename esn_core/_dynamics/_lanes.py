"""The general form, run in 16 lanes at once.

A lane is one plan or one operating point. For derivatives, lane 0 is the plan and each other lane
is its derivative by one planned input: the products are the same, and only tanh and the clip
differ. A *vector* holds a block of lanes for each entry of [s, u, 1, w, y, measured − y].
"""

from typing import NamedTuple

import numpy as np

from .._compiled import compiled, inlined, inner
from .._form_kernels import PackedForm
from .._simd import WIDTH, fill, fma, load, store, tanh
from .._types import Array, Indices

_CACHE_LINE = 64  # bytes; a block that straddles lines loads at half the speed


class _Work(NamedTuple):
    """The lanes' memory, and the rows of `vector` at which its parts begin."""

    vector: Array
    spare: Array
    reached: Array  # per lane, 1 once an output has reached a limit
    u: int
    one: int
    y: int


@inner
def _blocks(count: int) -> Array:
    memory = np.zeros((count + 1) * WIDTH)
    skip = (-np.int64(memory.ctypes.data) % _CACHE_LINE) // memory.itemsize
    return memory[skip : skip + count * WIDTH].reshape(count, WIDTH)


@inner
def _work(net: PackedForm, n_in: int, tangent: bool) -> _Work:
    one, n_out = net.n_states + n_in, len(net.outputs)
    y = one + 1 + net.n_units
    vector = _blocks(y + 2 * n_out)
    for lane in range(1 if tangent else WIDTH):
        vector[one, lane] = 1.0
    spare = _blocks(one + 1 + 2 * n_out + net.n_units // WIDTH)
    return _Work(vector, spare, np.zeros(WIDTH), net.n_states, one, y)


@inlined
def _multiply(net: PackedForm, row: int, count: int, vector: Array, out: Array, at: int) -> None:
    """Multiply `vector` by `count` rows of the packed matrix, into `out` from its row `at`."""
    rows, columns, values = net.rows, net.columns, net.values
    for i in range(np.uint64(count)):
        total, first = fill(0.0), np.uint64(row) + i
        for entry in range(np.uint64(rows[first]), np.uint64(rows[first + np.uint64(1)])):
            total = fma(values[entry], load(vector, np.int64(columns[entry]) * WIDTH), total)
        store(out, (at + np.int64(i)) * WIDTH, total)


@inlined
def _copy(source: Array, first: int, count: int, out: Array, at: int) -> None:
    for i in range(count):
        store(out, (at + i) * WIDTH, load(source, (first + i) * WIDTH))


@inner
def _step(net: PackedForm, work: _Work, tangent: bool, anchored: bool) -> None:
    """`GeneralForm.step` with no measurement, but for the anchors of integrators if `anchored`."""
    vector, spare, outputs = work.vector, work.spare, net.outputs
    w, n_units, n_out = work.one + 1, net.n_units, len(outputs)
    _multiply(net, 0, n_units, vector, vector, w)
    if tangent:
        for unit in range(n_units):
            spare[unit // WIDTH, unit % WIDTH] = vector[w + unit, 0]
        for unit in range(0, n_units, WIDTH):
            store(spare, unit, tanh(load(spare, unit)))
        for unit in range(n_units):
            value, at = spare[unit // WIDTH, unit % WIDTH], (w + unit) * WIDTH
            store(vector, at, load(vector, at) * (1 - value * value))
            vector[w + unit, 0] = value
    else:
        for at in range(w * WIDTH, work.y * WIDTH, WIDTH):
            store(vector, at, tanh(load(vector, at)))
    _multiply(net, n_units, n_out, vector, vector, work.y)
    for k in range(n_out):
        y = work.y + k
        for lane in range(1 if tangent else WIDTH):
            free = value = vector[y, lane]
            if value < outputs[k, 3]:
                value = outputs[k, 3]
            elif value > outputs[k, 4]:
                value = outputs[k, 4]
            if not outputs[k, 1] <= value <= outputs[k, 2]:
                value, work.reached[lane] = outputs[k, 1] if value < 0 else outputs[k, 2], 1.0
            if value != free:
                if tangent:
                    store(vector, y * WIDTH, fill(0.0))
                vector[y, lane] = value
        error = fill(0.0)
        if anchored and outputs[k, 0]:
            error = load(vector, work.one * WIDTH) * outputs[k, 5] - load(vector, y * WIDTH)
        store(vector, (y + n_out) * WIDTH, error)
    _multiply(net, n_units + n_out, net.n_states, vector, spare, 0)
    if anchored:
        n = net.n_states
        _multiply(net, n_units + n_out + n, n, vector[work.y + n_out :], vector, 0)
        for at in range(0, n * WIDTH, WIDTH):
            store(spare, at, load(spare, at) + load(vector, at))
    _copy(spare, 0, net.n_states, vector, 0)


@inner
def _begin(net: PackedForm, work: _Work, state: Array, fresh: bool, tangent: bool) -> None:
    """Put `state` into the lanes, or if `fresh`, do `GeneralForm.start` on their inputs."""
    vector, spare, n, n_out = work.vector, work.spare, net.n_states, len(net.outputs)
    n_in, guess = work.one - work.u, net.n_units + n_out + 2 * n
    if not fresh:
        for i in range(n):
            store(vector, i * WIDTH, load(vector, work.one * WIDTH) * state[i])
    else:
        constant = n_in + 2 * n_out
        for i in range(n_in, constant):
            store(spare, i * WIDTH, fill(0.0))
        _copy(vector, work.u, n_in, spare, 0)
        _copy(vector, work.one, 1, spare, constant)
        _multiply(net, guess, n, spare, vector, 0)
        settled = _blocks(n + n_out)
        for t in range(net.cold_settle):
            _step(net, work, tangent, True)
            if t == 0:
                _copy(vector, work.y, n_out, settled, n)
        if net.cold_settle:
            _copy(vector, 0, n, settled, 0)
            _multiply(net, guess + n, n, settled, vector, 0)
    store(work.reached, 0, fill(0.0))


@compiled
def rollouts(
    net: PackedForm,
    scaling: Array,
    state: Array,
    fresh: bool,
    plans: Array,
    shares: Array,
    out: Array,
    lost: Indices,
) -> bool:
    """Add one member's share of each plan's outputs to `out`, on the warped scale.

    `shares` has the shape of `out`, (plans, rows, outputs), or (1, 1, outputs) if it is the same
    throughout. `lost` is lowered to the row at which each plan reached a limit. Returns whether
    any did.
    """
    count, rows, n_in = plans.shape
    work, varies, diverged = _work(net, n_in, False), shares.size > shares.shape[2], False
    vector = work.vector  # numba drops writes through `work.vector` as dead code
    for first in range(0, count, WIDTH):
        lanes = min(WIDTH, count - first)
        for t in range(rows):
            for i in range(n_in):
                for lane in range(lanes):
                    vector[work.u + i, lane] = plans[first + lane, t, i]
                at = (work.u + i) * WIDTH
                for lane in range(lanes, WIDTH):
                    vector[work.u + i, lane] = scaling[0, i]
                store(vector, at, (load(vector, at) - scaling[0, i]) / scaling[1, i])
            if t == 0:
                _begin(net, work, state, fresh, False)
            _step(net, work, False, False)
            for lane in range(lanes):
                plan = first + lane
                if work.reached[lane]:
                    lost[plan], diverged = min(lost[plan], t), True
                for k in range(out.shape[2]):
                    y = vector[work.y + k, lane] * scaling[1, n_in + k] + scaling[0, n_in + k]
                    out[plan, t, k] += y * (shares[plan, t, k] if varies else shares[0, 0, k])
    return diverged


@compiled
def tangents(
    net: PackedForm,
    scaling: Array,
    state: Array,
    fresh: bool,
    plans: Array,
    shares: Array,
    out: Array,
    lost: Indices,
) -> bool:
    """Like `rollouts` for a single plan, but `out` has shape (rows, outputs, 1 + rows · inputs).

    Its last axis holds an output, and then its derivative by each planned input. An input cannot
    act before its own row, so each block of lanes starts there.
    """
    _, rows, n_in = plans.shape
    work, varies, diverged = _work(net, n_in, True), shares.size > shares.shape[2], False
    vector, state = work.vector, state.copy() if not fresh else np.zeros(net.n_states)
    for first in range(0, rows * n_in, WIDTH - 1):
        lanes = min(WIDTH - 1, rows * n_in - first)
        begin, next_begin = first // n_in, (first + lanes) // n_in
        for t in range(begin, rows):
            for i in range(n_in):
                store(vector, (work.u + i) * WIDTH, fill(0.0))
                vector[work.u + i, 0] = (plans[0, t, i] - scaling[0, i]) / scaling[1, i]
                if 0 <= t * n_in + i - first < lanes:
                    vector[work.u + i, 1 + t * n_in + i - first] = 1 / scaling[1, i]
            if t == begin:
                _begin(net, work, state, fresh and t == 0, True)
            if t == next_begin:
                for i in range(net.n_states):
                    state[i] = vector[i, 0]
            _step(net, work, True, False)
            if work.reached[0]:
                lost[0], diverged = min(lost[0], t), True
            for k in range(out.shape[1]):
                share, spread = shares[0, t if varies else 0, k], scaling[1, n_in + k]
                if share and not first:
                    out[t, k, 0] += share * (vector[work.y + k, 0] * spread + scaling[0, n_in + k])
                for lane in range(1, 1 + lanes if share else 0):
                    out[t, k, first + lane] += share * spread * vector[work.y + k, lane]
    return diverged


@compiled
def hold(net: PackedForm, inputs: Array, states: Array, fresh: bool, rows: int) -> Array:
    """Hold each row of scaled `inputs` for `rows` steps, and update its row of `states`.

    Returns the last step's outputs, which are NaN where a limit was reached.
    """
    count, n_in = inputs.shape
    work, outputs = _work(net, n_in, False), np.zeros((count, len(net.outputs)))
    vector, reached = work.vector, work.reached
    for first in range(0, count, WIDTH):
        for lane in range(WIDTH):
            point, reached[lane] = min(first + lane, count - 1), 0.0
            for i in range(net.n_states):
                vector[i, lane] = states[point, i]
            for i in range(n_in):
                vector[work.u + i, lane] = inputs[point, i]
        if fresh:
            _begin(net, work, states[0], True, False)
        for _ in range(rows):
            _step(net, work, False, False)
        for lane in range(min(WIDTH, count - first)):
            for i in range(net.n_states):
                states[first + lane, i] = vector[i, lane]
            for k in range(outputs.shape[1]):
                y = vector[work.y + k, lane]
                outputs[first + lane, k] = np.nan if reached[lane] else y
    return outputs
