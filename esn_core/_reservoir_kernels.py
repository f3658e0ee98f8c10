"""The compiled time loops of a reservoir. `_advance` is its equations; the others feed it.

A *state* is one flat array: the units, an offset per output, and the last `depth` rows of the
table.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload, register_jitable
from numpy.typing import NDArray

from ._compiled import compiled, inlined, inner
from ._simd import WIDTH, fill, fma, gather, load, store, tanh, total
from ._types import STABLE, Array, Indices

LEVEL, INCREMENT, SQUASHED = range(3)  # what a tap reads: s[t], s[t] − s[t−1], tanh(s[t])


class PackedReservoir(NamedTuple):
    """A member, laid out for the loops. Units are padded with zero weights to whole blocks."""

    n_units: int
    depth: int
    settle: int
    cold_settle: int
    leak_rate: float
    gain: float
    tracking: float
    offsets: Any  # (links,)
    recurrent: NDArray  # (blocks, links, WIDTH), in single precision
    taps: Indices  # (taps, 3): column, lag, kind
    tap_gains: Array  # (taps,)
    drive: Array  # (blocks, 1 + taps, WIDTH): the bias, then W_z
    readout: Array  # (outputs, padded units + 1 + taps)
    outputs: Array  # (outputs, 5): whether it integrates, its two limits, its two bounds
    initial: Array


class Scatter(NamedTuple):
    """Where the links of any matrix come from. Each block has as many as its busiest unit."""

    firsts: Indices  # (blocks + 1,): each block's first link
    sources: NDArray[np.uint16]  # (links, WIDTH); empty if link k of every unit is from unit k


class PackedMatrix(PackedReservoir):
    """A member with any W: `offsets` is a `Scatter`, and `recurrent` (links, WIDTH) is exact."""


def _links(offsets: Any, recurrent: Any, ring: Array, here: int, unit: int) -> Any:
    """One block of W x, where x is in the ring from `here`. For compiled callers."""
    raise TypeError("Only compiled code can call this.")


@overload(_links, jit_options={"forceinline": True})
def _links_by_layout(offsets: Any, recurrent: Any, ring: Any, here: Any, unit: Any) -> Any:
    return _scattered if getattr(offsets, "instance_class", None) is Scatter else _on_diagonals


def _on_diagonals(offsets: Any, recurrent: Any, ring: Any, here: Any, unit: Any) -> Any:
    """The ring holds x twice over, so no index has to wrap."""
    sums = fill(0.0)
    for link in range(len(offsets)):
        weights = load(recurrent, unit * len(offsets) + link * WIDTH)
        sums = fma(weights, load(ring, here + unit + offsets[link]), sums)
    return sums


def _scattered(offsets: Any, recurrent: Any, ring: Any, here: Any, unit: Any) -> Any:
    firsts, sources = offsets
    sums, first, last = fill(0.0), firsts[unit // WIDTH], firsts[unit // WIDTH + 1]
    gathered = last if len(sources) else first  # one of the two loops is empty
    for link in range(first, gathered):
        values = gather(ring, here, sources, link * WIDTH)
        sums = fma(load(recurrent, link * WIDTH), values, sums)
    for link in range(gathered, last):
        sums = fma(load(recurrent, link * WIDTH), ring[np.uint64(here + link - first)], sums)
    return sums


@inlined
def _repeat(ring: Array, here: int, n_units: int) -> None:
    for unit in range(0, n_units, WIDTH):
        store(ring, here + n_units + unit, load(ring, here + unit))


@register_jitable(forceinline=True)  # unlike `inlined`, not compiled anew for each constant
def _copy(source: Array, begin: int, target: Array, to: int, count: int) -> None:
    """Copy between flat positions. Slice assignment would take seconds longer to compile."""
    whole = count - count % WIDTH
    for i in range(0, whole, WIDTH):
        store(target, to + i, load(source, begin + i))
    for i in range(whole, count):
        target[to + i] = source[begin + i]


@inner
def _advance(net: PackedReservoir, state: Array, rows: Array, design: Array, noise: Array) -> int:
    """Run over `rows` of a table, replace their outputs by predictions, and update `state`.

    If `design` has rows, each receives the features [x, 1, z], as many as fit, and then the
    readout's targets. If `noise` has rows, they are added inside the tanh.

    Returns the first row at which an output was held at its limit, or STABLE.
    """
    n, offsets, recurrent, drive = net.n_units, net.offsets, net.recurrent, net.drive
    taps, tap_gains, readout, outputs = net.taps, net.tap_gains, net.readout, net.outputs
    count, columns = rows.shape
    n_out, n_z, padded = len(outputs), 1 + len(taps), len(drive) * WIDTH
    n_in, past, width = columns - n_out, net.depth * columns, design.shape[1]
    collecting, noisy, diverged = len(design) > 0, len(noise) > 0, STABLE

    # Two rings take turns at holding x; z and the fed-back table lie behind them.
    here, there = 0, 2 * padded + WIDTH
    z, now = 2 * there, 2 * there + n_z + past
    work = np.zeros(now + count * columns)
    features = design.reshape(-1)
    _copy(state, here, work, here, n)
    _repeat(work, here, n)
    _copy(state, n + n_out, work, now - past, past)
    work[z] = 1.0

    for t in range(count):
        for column in range(n_in):
            work[now + column] = rows[t, column]
        for tap in range(len(taps)):
            cell = now - taps[tap, 1] * columns + taps[tap, 0]
            value = work[cell]
            if taps[tap, 2] == INCREMENT:
                value -= work[cell - columns]
            elif taps[tap, 2] == SQUASHED:
                value = math.tanh(value)
            work[z + 1 + tap] = value * tap_gains[tap]

        # x[t] = (1 − a) x[t−1] + a tanh(W x[t−1] + W_z z[t] + b)
        for unit in range(0, n, WIDTH):
            sums = _links(offsets, recurrent, work, here, unit) * net.gain
            for j in range(n_z):
                sums = fma(load(drive, unit * n_z + j * WIDTH), work[z + j], sums)
            if noisy:
                sums = sums + load(noise, t * padded + unit)
            store(work, there + unit, sums)
        for unit in range(0, n, WIDTH):
            old = load(work, here + unit)
            store(work, there + unit, fma(tanh(load(work, there + unit)) - old, net.leak_rate, old))
        here, there = there, here
        _repeat(work, here, n)
        if collecting:
            _copy(work, here, features, t * width, n)
            _copy(work, z, features, t * width + n, width - n_out - n)

        # y[t] = readout of [x[t], 1, z[t]], added to y[t−1] for an output that integrates
        for output in range(n_out):
            cell, fed = now + n_in + output, rows[t, n_in + output]
            base = outputs[output, 0] * work[cell - columns]
            if not collecting or np.isnan(fed):
                sums = fill(0.0)
                for unit in range(0, n, WIDTH):
                    weights = load(readout, output * (padded + n_z) + unit)
                    sums = fma(weights, load(work, here + unit), sums)
                value = base + state[n + output]
                for j in range(n_z):
                    value += readout[output, padded + j] * work[z + j]
                value += total(sums)
                if value < outputs[output, 3]:
                    value = outputs[output, 3]
                elif value > outputs[output, 4]:
                    value = outputs[output, 4]
                if not outputs[output, 1] <= value <= outputs[output, 2]:
                    value = outputs[output, 1] if value < 0 else outputs[output, 2]
                    if diverged == STABLE and np.isnan(fed):
                        diverged = t
                rows[t, n_in + output] = value
                if np.isnan(fed):
                    fed = value
                elif not outputs[output, 0]:
                    state[n + output] += net.tracking * (fed - value)
                elif net.tracking and not collecting:
                    fed = value + net.tracking * (fed - value)
            work[cell] = fed - state[n + output]  # the offset is a disturbance, outside the loop
            if collecting:
                design[t, width - n_out + output] = fed - base
        now += columns

    _copy(work, here, state, 0, n)
    _copy(work, now - past, state, n + n_out, past)
    return diverged


@inner
def run(net: PackedReservoir, state: Array, rows: Array) -> int:
    nothing = np.zeros((0, 0))
    return _advance(net, state, rows, nothing, nothing)


@inner
def start(net: PackedReservoir, first: Array) -> Array:
    """The state before a record, as if its first row had held for `settle` steps."""
    state, n_out, columns = net.initial.copy(), len(net.outputs), len(first)
    past, steps = net.n_units + n_out, net.cold_settle
    for column in range(columns - n_out, columns):
        if not np.isnan(first[column]):
            steps = net.settle
    held = np.zeros((steps, columns))
    for column in range(columns):
        value = first[column]
        if not np.isnan(value):
            for lag in range(net.depth):
                state[past + lag * columns + column] = value
        elif net.outputs[column - columns + n_out, 0]:  # left free, it would wander off
            value = state[len(state) - columns + column]
        for t in range(steps):
            held[t, column] = value
    run(net, state, held)
    for output in range(n_out):
        state[net.n_units + output] = 0.0
        if net.outputs[output, 0] and steps:  # tracking lets a level lag behind
            state[len(state) - n_out + output] = held[0, columns - n_out + output]
    return state


@compiled
def collect(
    net: PackedReservoir, state: Array, fresh: bool, rows: Array, design: Array, noise: Array
) -> Array:
    """Fill `design` from a run over scaled `rows`, which is overwritten. Returns the new state."""
    state = start(net, rows[0]) if fresh else state.copy()
    _advance(net, state, rows, design, noise)
    return state


@compiled
def power_steps(offsets: Any, recurrent: Any, vector: Array, growth: Array) -> None:
    """Multiply `vector` by W over and over, and write the log of each step's growth."""
    n = len(vector)
    here, there = 0, 2 * len(recurrent) * WIDTH + WIDTH
    work, shrink = np.zeros(2 * there), 1.0
    _copy(vector, here, work, here, n)
    for step in range(len(growth)):
        _repeat(work, here, n)
        squares = fill(0.0)
        for unit in range(0, n, WIDTH):
            block = _links(offsets, recurrent, work, here, unit) * shrink
            store(work, there + unit, block)
            squares = fma(block, block, squares)
        here, there = there, here
        length = max(math.sqrt(total(squares)), 1e-300)
        growth[step], shrink = math.log(length), 1 / length
    for unit in range(n):
        vector[unit] = work[here + unit] * shrink
