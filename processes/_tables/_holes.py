"""Holding inputs over their holes, and splitting batches at what cannot be bridged."""

from collections.abc import Iterator, Sequence, Set

import numpy as np

from .._advice import option
from ._cells import BAD
from ._timeline import Run

SHORT_HOLE = 5  # rows

_FEW = 5  # intervals or holes: fewer show no pattern
_MOST_REPEATS = 0.2  # rounding and a historian's keep-alive records repeat some values
_ON_BEAT = 0.8  # of the intervals are within a quarter of the usual one, if a clock sets them
_LONG = 10  # usual intervals


def is_logged_on_change(batches: Sequence[tuple[np.ndarray, np.ndarray]], step: float) -> bool:
    """Whether records, as (times, values) of each batch, were written only for changes.

    Such values do not repeat, and they either keep no beat or rest often. A signal that moves in
    small steps, and then jumps across its long holes, went on moving unseen: those are outages.
    """
    good = [(times[values < BAD], values[values < BAD]) for times, values in batches]
    intervals = np.concatenate([np.diff(times) for times, _ in good]) / step
    changes = np.concatenate([abs(np.diff(values)) for _, values in good])
    if not len(intervals):
        return True
    if np.sum(changes[:-1] == 0) > _MOST_REPEATS * len(changes):  # an export may close with one
        return False
    usual = np.median(intervals)
    has_beat = len(intervals) >= _FEW and np.mean(abs(intervals / usual - 1) <= 0.25) >= _ON_BEAT
    scattered = usual > 1.5 and not has_beat
    long = intervals > _LONG * usual
    is_smooth = np.median(changes) < np.concatenate([values for _, values in good]).std() / 2
    if not (is_smooth and long.any()):
        return bool(scattered)
    jumps = np.median(changes[long]) > 2 * np.quantile(changes[~long], 0.9)
    return bool((scattered or long.sum() >= _FEW) and not jumps)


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
    inputs: Sequence[str],
    held: Set[str],
    not_held: Sequence[str],
    recorded: np.ndarray,
    runs: list[Run],
    notes: list[str],
) -> tuple[np.ndarray, np.ndarray]:
    """Return the inputs with their holes bridged, and which rows then have them all.

    A ``held`` input keeps its value until its next record in the batch. Other holes are bridged
    only if they are short, and never across a gap or an excluded row. For an input in
    ``not_held``, the user has said that its longer intervals are outages.
    """
    filled = recorded[:, : len(inputs)].copy()
    known = np.ones(len(filled), bool)
    spans = [run.rows[span] for run in runs for span in stretches(run, ~run.excluded)]
    if not spans:
        return filled, known
    rows = np.concatenate(spans)
    opens = np.zeros(len(rows), bool)
    opens[np.cumsum([0, *map(len, spans[:-1])])] = True
    selection = as_slice(rows)
    for name, records, column in zip(inputs, recorded.T, filled.T, strict=False):
        if name in held:
            _hold(name, column, runs, notes)
        values = (column if name in held else records)[selection]
        holes = np.flatnonzero(~np.isfinite(values))
        blank_since_first = np.isnan(values[holes]) & (holes > np.isfinite(values).argmax())
        column[rows[holes]] = fills = _fill(values, holes, opens, 0.5 if name in not_held else 0.9)
        lost = rows[holes[np.isnan(fills)]]
        known[lost] = False
        if count := len(holes) - len(lost):
            notes.append(f"{name!r}: bridged {count:,} cell(s) with the value before.")
        if len(lost):
            note = f"{name!r}: left out {len(lost):,} row(s) in outages or before its first value."
            if name not in held and np.isnan(fills[blank_since_first]).any():
                note += f" If it is logged only when it changes, give {option('hold', name)}."
            notes.append(note)
    return filled, known


def _hold(name: str, column: np.ndarray, runs: list[Run], notes: list[str]) -> None:
    """Fill the cells that have no record with the latest record, which may be `BAD`."""
    longest = 0
    for run in runs:
        values, positions = column[run.rows], np.arange(len(run.rows))
        latest = np.maximum.accumulate(np.where(np.isnan(values), 0, positions))
        column[run.rows] = values[latest]
        longest = max(longest, (positions - latest)[np.isfinite(values[latest])].max(initial=0))
    if longest:
        notes.append(
            f"{name!r} is taken to be logged only when it changes, and is held until its next "
            f"value, for up to {longest + 1:,} rows. If its holes are outages, give "
            f"{option('no_hold', name)}."
        )


def _fill(values: np.ndarray, holes: np.ndarray, opens: np.ndarray, usual: float) -> np.ndarray:
    """Return for each empty cell the latest measurement, or NaN where its hole is long.

    For an input that is only sampled now and then, long is over three of its usual intervals,
    which is their quantile ``usual``.
    """
    begins = np.flatnonzero((np.diff(holes, prepend=-2) > 1) | opens[holes])
    starts, sizes = holes[begins], np.diff(begins, append=len(holes))
    before = np.where(opens[starts], np.nan, values[starts - 1])
    intervals = sizes[~opens[starts]] + 1
    longest = SHORT_HOLE
    if 2 * len(intervals) > len(values) - len(holes):
        longest = max(longest, 3 * int(np.quantile(intervals, usual, method="lower")))
    return np.repeat(np.where(sizes <= longest, before, np.nan), sizes)
