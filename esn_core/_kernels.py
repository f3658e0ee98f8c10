"""Runs of any member, compiled. Each kind of member supplies a `start` and a `run`.

The loops work on a *table* of scaled signals, a row per time step: inputs, then outputs. An output
cell that is NaN is unmeasured, and receives the member's own output.

Nothing here checks an index. A member's arrays are checked once, when its file is read.
"""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from . import _form_kernels, _reservoir_kernels
from ._compiled import compiled
from ._types import STABLE, Array, Indices

_KINDS: dict[type, Any] = {
    _form_kernels.PackedForm: _form_kernels,
    _reservoir_kernels.PackedReservoir: _reservoir_kernels,
    _reservoir_kernels.PackedSingle: _reservoir_kernels,
    _reservoir_kernels.PackedMatrix: _reservoir_kernels,
}


def _call(typing: Any, function: Any, *kinds: Any) -> Any:
    """Type a direct call. An `overload` would compile all of the callee's code once more."""
    callee = numba.typeof(function)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.get_function(callee, signature)(builder, args)

    return callee.get_call_type(typing, kinds, {}), emit


@intrinsic
def start(typing: Any, net: Any, first: Any) -> Any:
    """Return the state before a table's first row."""
    return _call(typing, _KINDS[net.instance_class].start, net, first)


@intrinsic
def run(typing: Any, net: Any, state: Any, rows: Any) -> Any:
    """Replace a table's outputs by predictions, and update `state`.

    Returns the first row at which an output was held at its limit, or STABLE.
    """
    return _call(typing, _KINDS[net.instance_class].run, net, state, rows)


_CHUNK = 512  # rows at a time, so that a long run stays in the cache


@compiled
def simulate(
    net: Any,
    scaling: Array,
    state: Array,
    fresh: bool,
    inputs: Array,
    measured: Array,
    shares: Array,
    tally: Array,
) -> tuple[Array, int]:
    """Add a member's outputs to a tally of the members, with every signal in the data's units.

    The tally has shape (3, rows, outputs): the sum of share · output, the sum of the shares, and
    the sum of share · (output − mean)², updated as in West (1979).
    `measured` covers leading rows. `state` is ignored if `fresh`.
    Returns the new state, and the row at which the run diverged.
    """
    count, n_in, n_out, diverged = len(inputs), inputs.shape[1], len(shares), STABLE
    state = state.copy()
    for begin in range(0, count, _CHUNK):
        rows = np.zeros((min(_CHUNK, count - begin), n_in + n_out))
        for t in range(len(rows)):
            for column in range(n_in + n_out):
                if column < n_in:
                    value = inputs[begin + t, column]
                else:
                    value = (
                        measured[begin + t, column - n_in] if begin + t < len(measured) else np.nan
                    )
                rows[t, column] = (value - scaling[0, column]) / scaling[1, column]
        if fresh and begin == 0:
            state = start(net, rows[0])
        row = run(net, state, rows)
        if diverged == STABLE and row != STABLE:
            diverged = begin + row
        for t in range(len(rows)):
            at = begin + t
            for output in range(n_out):
                column, share, earlier = n_in + output, shares[output], tally[1, at, output]
                value = rows[t, column] * scaling[1, column] + scaling[0, column]
                if earlier > 0:
                    gap = value - tally[0, at, output] / earlier
                    tally[2, at, output] += gap * gap * share * earlier / (earlier + share)
                tally[0, at, output] += share * value
                tally[1, at, output] += share
    return state, diverged


@compiled
def free_runs(net: Any, table: Array, starts: Indices, warmup: int, fed: bool, out: Array) -> bool:
    """Run free from each start, and write scaled outputs to `out` (starts, horizon, outputs).

    Each run begins afresh `warmup` rows before its start. If that is negative, the runs branch
    off one teacher-forced pass instead, and `starts` must ascend. If `fed`, measurements go on
    being fed back. Stops at once, and returns False, if a run diverges.
    """
    columns, n_out = table.shape[1], len(net.outputs)
    trunk, reached = np.zeros(0), 0
    for index in range(len(starts)):
        first = starts[index]
        rows = table[first : first + out.shape[1]].copy()
        for t in range(1 if fed else len(rows)):
            for column in range(columns - n_out, columns):
                rows[t, column] = np.nan
        if warmup >= 0 or reached == 0:
            reached = max(first - warmup, 0) if warmup >= 0 else 0
            trunk = start(net, table[reached] if reached < first else rows[0])
        for column in range(columns if fed else 0):
            rows[0, column] = table[first, column]
        run(net, trunk, table[reached:first].copy())
        state, reached = trunk.copy(), first
        for begin in range(0, len(rows), _CHUNK):
            if run(net, state, rows[begin : begin + _CHUNK]) != STABLE:
                return False
        for t in range(len(rows)):
            for output in range(n_out):
                out[index, t, output] = rows[t, columns - n_out + output]
    return True


@compiled
def all_finite(values: Array) -> bool:
    """Like numpy's, at a fraction of the overhead on a single row."""
    check = 0.0
    for value in values.flat:
        check += value * 0.0
    return check == 0.0
