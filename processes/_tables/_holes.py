"""Bridging short holes in inputs, and splitting batches at what cannot be bridged."""

from collections.abc import Iterator

import numpy as np

from ._cells import Table
from ._timeline import Run

SHORT_HOLE = 5  # rows


def stretches(run: Run, usable: np.ndarray) -> Iterator[slice]:
    """Yield the unbroken spans of a run's usable rows."""
    joined = usable[1:] & usable[:-1] & ~run.gaps[1:]
    starts = np.flatnonzero(usable & np.r_[True, ~joined])
    stops = np.flatnonzero(usable & np.r_[~joined, True]) + 1
    yield from map(slice, starts.tolist(), stops.tolist())


def as_slice(rows: np.ndarray) -> np.ndarray | slice:
    """Return rows that follow one another as a slice, which selects without copying."""
    return slice(rows[0], rows[-1] + 1) if (np.diff(rows) == 1).all() else rows


def bridge_inputs(
    table: Table, inputs: list[str], measured: np.ndarray, runs: list[Run]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the inputs with their short holes bridged, and which rows then have them all.

    Nothing is held across a gap, an excluded row or the end of a batch.
    """
    held = measured[:, : len(inputs)].copy()
    known = np.ones(len(held), bool)
    spans = [run.rows[span] for run in runs for span in stretches(run, ~run.excluded)]
    if not spans:
        return held, known
    rows = np.concatenate(spans)
    opens = np.zeros(len(rows), bool)
    opens[np.cumsum([0, *map(len, spans[:-1])])] = True
    for column, values in enumerate(measured[as_slice(rows), : len(inputs)].T):
        holes = np.flatnonzero(np.isnan(values))
        if len(holes) == len(rows):
            raise ValueError(
                f"{table.source}: the input {inputs[column]!r} has no values; leave it out."
            )
        held[rows[holes], column] = fills = _fill(values, holes, opens)
        lost = rows[holes[np.isnan(fills)]]
        known[lost] = False
        if count := len(holes) - len(lost):
            table.notes.append(
                f"{inputs[column]!r}: bridged {count:,} cell(s) with the value before."
            )
        if len(lost):
            table.notes.append(
                f"{inputs[column]!r}: left out {len(lost):,} row(s) in long holes or before its "
                "first value; the record is split there."
            )
    return held, known


def _fill(values: np.ndarray, holes: np.ndarray, opens: np.ndarray) -> np.ndarray:
    """Return for each empty cell the latest measurement, or NaN where its hole is long.

    For an input that is only sampled now and then, long is over three of its usual intervals.
    """
    begins = np.flatnonzero((np.diff(holes, prepend=-2) > 1) | opens[holes])
    starts, sizes = holes[begins], np.diff(begins, append=len(holes))
    before = np.where(opens[starts], np.nan, values[starts - 1])
    intervals = sizes[~opens[starts]] + 1
    longest = SHORT_HOLE
    if 2 * len(intervals) > len(values) - len(holes):
        longest = max(longest, 3 * int(np.quantile(intervals, 0.9, method="lower")))
    return np.repeat(np.where(sizes <= longest, before, np.nan), sizes)
