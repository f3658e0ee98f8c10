"""How much of its past input a reservoir's state still holds."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from ._readout import BLOCK_ROWS, Rows, solve
from ._reservoir import DrivenReservoir
from ._settings import MAX_UNITS, check_setting
from ._types import Array

_WASHOUT = 200  # rows beyond the longest delay, in which the start from x = 0 is forgotten
_ROWS_PER_UNIT, _LEAST_ROWS = 20, 5000  # so that fitting noise costs a delay a few per cent at most
_RIDGE = 1e-20  # of the input's sum of squares: above rounding, and below anything remembered


def memory_capacity(
    reservoir: DrivenReservoir,
    *,
    delays: int | None = None,
    rows: int | None = None,
    amplitude: float = 1.0,
    seed: int = 0,
) -> Array:
    """Return how well a linear readout of x[t] recalls u[t − k], for k = 1, 2, ... `delays`.

    Each value is a squared correlation, on other rows than the readout was fitted on. Their sum
    is the memory capacity, which is at most the number of units. Chance adds about 1 / `rows` to
    each. Every input is driven by noise of its own, and their values are added.

    Args:
        reservoir: From `Reservoir.from_matrices` or `Reservoir.random`.
        delays: By default, twice the units.
        rows: How many are fitted, and again scored. By default 20 a unit, and at least 5000.
        amplitude: The input is white noise, uniform within ± this. The smaller it is, the more
            linear the units are, and the longer they remember.
        seed: Fixes the noise.

    Example:
        >>> from esn_core import Reservoir
        >>> line = Reservoir.from_matrices(np.eye(5, k=-1), np.eye(5, 1))
        >>> memory_capacity(line, delays=6, amplitude=0.01).round(2)
        array([1., 1., 1., 1., 0., 0.])
    """
    if not isinstance(reservoir, DrivenReservoir) or not reservoir.w_in.size:
        raise ValueError("Give a reservoir with inputs, from Reservoir.from_matrices(w, w_in).")
    n_units, n_inputs = reservoir.w_in.shape
    delays = 2 * n_units if delays is None else delays
    rows = max(_ROWS_PER_UNIT * n_units, _LEAST_ROWS) if rows is None else rows
    check_setting("delays", delays, (1, 2 * MAX_UNITS // n_inputs))
    check_setting("rows", rows, (n_units + 2, 10_000_000))
    check_setting("amplitude", amplitude, (1e-12, 1e6))
    check_setting("seed", seed, (0, math.inf))

    pieces = _pieces(reservoir, delays, rows, amplitude, np.random.default_rng(seed))
    fitted = Rows(n_units + 1 + delays * n_inputs, exact=True)
    for features, past in islice(pieces, math.ceil(rows / BLOCK_ROWS)):
        fitted.add(np.hstack([features, past]))
    readout = solve([fitted], np.full(n_units + 1, _RIDGE * rows * amplitude**2))

    # The noise has a mean of 0, so the correlation needs no centring.
    products, recalled_squares, past_squares = np.zeros((3, delays * n_inputs))
    for features, past in pieces:
        recalled = features @ readout
        products += (recalled * past).sum(axis=0)
        recalled_squares += (recalled**2).sum(axis=0)
        past_squares += (past**2).sum(axis=0)
    return (products**2 / recalled_squares / past_squares).reshape(delays, n_inputs).sum(axis=1)


def _pieces(
    reservoir: DrivenReservoir, delays: int, rows: int, amplitude: float, rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """[x[t], 1] and [u[t−1], u[t−2], ...] in blocks: for the fitted rows, then the scored ones."""
    first = delays + _WASHOUT
    u = rng.uniform(-amplitude, amplitude, (first + 2 * rows, reservoir.w_in.shape[1]))
    states = reservoir.states(u[:first])
    for start in (first, first + rows):
        for begin in range(start, start + rows, BLOCK_ROWS):
            times = np.arange(begin, min(begin + BLOCK_ROWS, start + rows))
            states = reservoir.states(u[times], initial=states[-1])
            past = u[times[:, None] - np.arange(1, delays + 1)].reshape(len(times), -1)
            yield np.column_stack([states, np.ones(len(times))]), past
