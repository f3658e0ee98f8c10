"""The compiled time loops of a reservoir. `_advance` is its equations; the others feed it.

A *state* is one flat array: the units, an offset per output, and the last `depth` rows of the
table.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload, register_jitable
from numpy.typing import NDArray

from ._clipping import clipped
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
    drive: NDArray  # (blocks, 1 + taps, WIDTH): the bias, then W_z. The units have its precision
    readout: Array  # (outputs, padded units + 1 + taps)
    outputs: Array  # (outputs, 5): whether it integrates, its two limits, its two bounds
    initial: Array


class Scatter(NamedTuple):
    """Where the links of any matrix come from. Each block has as many as its busiest unit."""

    firsts: Indices  # (blocks + 1,): each block's first link
    sources: NDArray[np.uint16]  # (links, WIDTH); empty if link k of every unit is from unit k


class PackedMatrix(PackedReservoir):
    """A member with any W: `offsets` is a `Scatter`, and `recurrent` (links, WIDTH) is exact."""


class PackedSingle(PackedReservoir):
    """A member whose `drive`, and so its units, are in single precision. Its outputs are not."""


def _links(offsets: Any, recurrent: Any, ring: Array, here: int, unit: int) -> Any:
    """One block of W x, where x is in the ring from `here`. For compiled callers."""
    raise TypeError("Only compiled code can call this.")


@overload(_links, jit_options={"forceinline": True})
def _links_by_layout(offsets: Any, recurrent: Any, ring: Any, here: Any, unit: Any) -> Any:
    return _scattered if getattr(offsets, "instance_class", None) is Scatter else _on_diagonals


def _on_diagonals(offsets: Any, recurrent: Any, ring: Any, here: Any, unit: Any) -> Any:
    """The ring holds x twice over, so no index has to wrap."""
    sums = fill(ring.dtype.type(0))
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

    # Two rings take turns at holding x, with z behind them. `work` has z, and the fed-back table.
    here, there = 0, 2 * padded + WIDTH
    z, now = 2 * there, n_z + past
    rings, work = np.zeros(z + n_z, drive.dtype), np.zeros(now + count * columns)
    features = design.reshape(-1)
    _copy(state, here, rings, here, n)
    _repeat(rings, here, n)
    _copy(state, n + n_out, work, now - past, past)
    rings[z] = work[0] = 1.0

    for t in range(count):
        for column in range(n_in):
            work[now + column] = rows[t, column]
        for tap in range(len(taps)):
            cell = now - taps[tap, 1] * columns + taps[tap, 0]
            value = work[np.uint64(cell)]
            if taps[tap, 2] == INCREMENT:
                value -= work[np.uint64(cell - columns)]
            elif taps[tap, 2] == SQUASHED:
                value = math.tanh(value)
            value *= tap_gains[tap]
            rings[np.uint64(z + 1 + tap)] = work[np.uint64(1 + tap)] = value

        # x[t] = (1 − a) x[t−1] + a tanh(W x[t−1] + W_z z[t] + b)
        for unit in range(0, n, WIDTH):
            sums = _links(offsets, recurrent, rings, here, unit) * net.gain
            for j in range(n_z):
                sums = fma(load(drive, unit * n_z + j * WIDTH), rings[np.uint64(z + j)], sums)
            store(rings, there + unit, sums)
            if noisy:
                store(rings, there + unit, sums + load(noise, t * padded + unit))
        for unit in range(0, n, WIDTH):
            old, excited = load(rings, here + unit), tanh(load(rings, there + unit))
            store(rings, there + unit, fma(excited - old, net.leak_rate, old))
        here, there = there, here
        _repeat(rings, here, n)
        if collecting:
            _copy(rings, here, features, t * width, n)
            _copy(work, 0, features, t * width + n, width - n_out - n)

        # y[t] = readout of [x[t], 1, z[t]], added to y[t−1] for an output that integrates
        for output in range(n_out):
            cell, fed = now + n_in + output, rows[t, n_in + output]
            base = outputs[output, 0] * work[cell - columns]
            if not collecting or np.isnan(fed):
                terms = fill(0.0)
                for unit in range(0, n, WIDTH):
                    weights = load(readout, output * (padded + n_z) + unit)
                    terms = fma(weights, load(rings, here + unit), terms)
                value = base + state[n + output]
                for j in range(n_z):
                    value += readout[output, np.uint64(padded + j)] * work[j]
                least, most = outputs[output, 1], outputs[output, 2]
                floor, ceiling = outputs[output, 3], outputs[output, 4]
                value, held = clipped(value + total(terms), least, most, floor, ceiling)
                if held and diverged == STABLE and np.isnan(fed):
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

    _copy(rings, here, state, 0, n)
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
def log_growth(offsets: Any, recurrent: Any, vector: Array, steps: int) -> float:
    """The log of the factor by which W lengthens `vector` in the long run.

    The steps are doubled until it has settled. Averaging the log of the length over a quarter of
    them smooths the beat of complex eigenvalues.
    """
    n, here, there = len(vector), 0, 2 * len(vector) + 3 * WIDTH
    rings, sums = np.zeros(2 * there, recurrent.dtype), np.zeros(4)
    _copy(vector, here, rings, here, n)
    shrink, log_length, done = 1.0, 0.0, 0
    while True:
        for step in range(done, steps):
            _repeat(rings, here, n)
            squares = fill(0.0)
            for unit in range(0, n, WIDTH):
                block = _links(offsets, recurrent, rings, here, unit) * shrink
                store(rings, there + unit, block)
                squares = fma(block, block, squares)
            here, there = there, here
            length = math.sqrt(total(squares))
            if length == 0:
                return -np.inf
            log_length, shrink = log_length + math.log(length), 1 / length
            sums[4 * step // steps] += log_length
        earlier, rate = sums[2] - sums[1], sums[3] - sums[2]
        if abs(rate - earlier) < 0.001 * (steps / 4) ** 2 or steps > 20_000:
            return rate / (steps / 4) ** 2
        sums[1] = sums[2] + sums[3]  # the first quarter is never read
        sums[2] = sums[3] = 0.0
        done, steps = steps, 2 * steps
