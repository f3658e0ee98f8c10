"""Bridging short holes in inputs, and splitting batches at what cannot be bridged."""

from collections.abc import Iterator

import numpy as np

from ._timeline import Run

SHORT_HOLE = 5  # rows


def stretches(run: Run, usable: np.ndarray) -> Iterator[slice]:
    """Yield the unbroken spans of a run's usable rows."""
    joined = usable[1:] & usable[:-1] & ~run.gaps[1:]
    starts = np.flatnonzero(usable & np.r_[True, ~joined])
    stops = np.flatnonzero(usable & np.r_[~joined, True]) + 1
    yield from map(slice, starts.tolist(), stops.tolist())


def bridge(values: np.ndarray, runs: list[Run]) -> np.ndarray:
    """Return an input with its latest measurement held through each short hole.

    For an input that is only sampled now and then, short means up to three of its usual
    intervals. Nothing is held across a gap, an excluded row or the end of a batch.
    """
    if not np.isnan(values).any():
        return values
    spans = [run.rows[span] for run in runs for span in stretches(run, ~run.excluded)]
    rows = np.concatenate(spans)
    ordered = values[rows]
    anchors = ~np.isnan(ordered)
    anchors[np.cumsum([0, *map(len, spans[:-1])])] = True
    starts = np.flatnonzero(anchors)
    lengths = np.diff(starts, append=len(rows))
    intervals = lengths[~np.isnan(ordered[starts])]
    longest = SHORT_HOLE + 1
    if len(intervals) and np.quantile(intervals, 0.5, method="lower") > 1:
        longest = max(longest, 3 * int(np.quantile(intervals, 0.9, method="lower")))
    held = np.repeat(np.where(lengths <= longest, ordered[starts], np.nan), lengths)
    bridged = values.copy()
    bridged[rows] = np.where(anchors, ordered, held)
    return bridged
