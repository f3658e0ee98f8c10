"""Putting signals that have times of their own on one regular grid."""

import contextlib
import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from .._advice import option
from ._cells import BAD
from ._limits import MAX_ROWS, check_size
from ._sampling import GAP, IrregularError, find_step, is_weekend, on_weekdays
from ._times import ROUND_SECONDS, SECOND

_SECONDS = {"ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86400, "w": 604800}
_NEARLY_AS_OFTEN = 0.6  # of the most frequent signal's records: above the half of a halved rate
# Rows to a usual interval, at most, for the sake of meeting every record exactly. Whole seconds
# may be just how times are written, but whole minutes are no accident.
_FINEST, _FINEST_MINUTES = 5, 60
# A silence of all signals is a gap if it exceeds both of these: rows, and long intervals.
_SILENT_ROWS, _SILENT_INTERVALS = 100, 10
_ROUNDING = 1e-4  # of a step: 0.3333 and 0.33333 are the same time


@dataclass(frozen=True, eq=False)
class Records:
    """One signal in one batch, oldest first. A failed measurement has the value `BAD`."""

    times: np.ndarray
    values: np.ndarray
    excluded: np.ndarray


Signals = Mapping[str, Records]


@dataclass(frozen=True)
class Grid:
    """How rows are laid out.

    Attributes:
        step: The sample time.
        unit: How much of the records' times makes one unit of ``step``.
        pacer: The signal whose own times are the rows, if one is regular.
        is_given: Whether the user set the step. Rows then go on through any silence.
    """

    step: float
    unit: float
    pacer: str | None = None
    weekdays: bool = False
    is_given: bool = False

    @property
    def width(self) -> float:
        """The step in the records' times."""
        return self.step * self.unit


def parse_step(step: str | float, time_unit: str | None) -> float:
    """Return a step in the unit of the sample time."""
    try:
        size = float(step)
    except ValueError:
        size = np.nan
        if found := re.fullmatch(r"([\d.]+) *([a-zA-Z]+)", str(step).strip()):
            ratio = _SECONDS.get(found[2].lower(), np.nan) / _SECONDS.get(time_unit or "", np.nan)
            size = pd.to_numeric(found[1], errors="coerce") * ratio
    if not 0 < size < np.inf:
        form = "in the time column's unit"
        form = "such as 500ms, 10s, 5min, 1h or 1d" if time_unit in _SECONDS else form
        raise ValueError(f"{option('resample', step)} is no step; give a positive step {form}.")
    return float(size)


def choose_grid(
    batches: Sequence[Signals], candidates: Sequence[str], unit: float, known: float | None
) -> Grid:
    """Follow the most frequent signal: its own times if they are regular, else a round step.

    Args:
        batches: The records.
        candidates: The signals that may set the rows, the preferred first.
        unit: As in `Grid`.
        known: The step to take in place of a round one.
    """
    names = sorted({name for batch in batches for name in batch})
    times = {name: [batch[name].times for batch in batches if name in batch] for name in names}
    intervals = {name: np.concatenate(list(map(np.diff, times[name]))) / unit for name in names}
    busiest = max(intervals.values(), key=len)
    busiest = busiest[busiest > 0]
    dated = unit == SECOND
    if not len(busiest):
        return Grid(known or 1.0, unit)
    usual = float(np.median(busiest))
    for name in candidates:
        if len(intervals.get(name, ())) >= _NEARLY_AS_OFTEN * len(busiest):
            working = on_weekdays(times[name]) if dated else None
            with contextlib.suppress(IrregularError):
                step = find_step(working or times[name], dated)
                if step and usual >= _NEARLY_AS_OFTEN * step:
                    return Grid(step, unit, name, weekdays=working is not None)
    # The margin keeps jitter from halving the round step.
    return Grid(known or _scan_step(busiest, dated) or round_step(1.25 * usual, dated), unit)


def _scan_step(intervals: np.ndarray, dated: bool) -> float | None:
    """Return the step of the scans that a compressed signal's records were picked from, if any."""
    short, usual = np.quantile(intervals, [0.1, 0.5])
    if short > usual / 2:  # it has a rate of its own, with jitter
        return None
    largest = round_step(intervals.min(), dated)
    for step in (largest, *(s for s in ROUND_SECONDS[::-1] if dated and s < largest)):
        finest = _FINEST_MINUTES if dated and step >= 60 else _FINEST
        if usual <= finest * step and _are_whole(intervals / step):
            return float(step)
    return None


def _are_whole(steps: np.ndarray) -> bool:
    return bool((abs(steps - np.rint(steps)) < _ROUNDING).all())


def round_step(limit: float, dated: bool) -> float:
    """Return the largest round step up to ``limit``: in seconds for dates, else 1, 2 or 5."""
    limit *= 1 + _ROUNDING
    if dated and limit >= 1:
        return float(max(step for step in ROUND_SECONDS if step <= limit))
    power = int(np.floor(np.log10(limit)))
    return max(step for digit in (1, 2, 5) if (step := float(f"{digit}e{power}")) <= limit)


def lay_rows(
    source: str, signals: Signals, grid: Grid, held: Set[str], *, to_the_end: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the times of a batch's rows, and which of them follow a gap.

    The rows end with the last measurement, or with the last held value if ``to_the_end``.
    """
    spans = _busy_spans(signals, grid, held, to_the_end)
    total = sum((end - start) // grid.width + 1 for start, end in spans)
    check_size(f"{source}, at a step of {grid.step:g},", total, MAX_ROWS, "rows")
    pieces = [_rows_between(start, end, signals, grid) for start, end in spans]
    if grid.weekdays:
        pieces = [times[~is_weekend(times)] for times in pieces]
    gaps = [(np.arange(len(times)) == 0) & (at > 0) for at, times in enumerate(pieces)]
    return np.concatenate(pieces), np.concatenate(gaps)


def _busy_spans(
    signals: Signals, grid: Grid, held: Set[str], to_the_end: bool
) -> list[tuple[float, float]]:
    """Return the periods in which something is being logged."""
    first = min(records.times[0] for records in signals.values())
    last = max(records.times[-1] for records in signals.values())
    if grid.is_given or set(signals) <= held:
        return [(first, last)]
    measured = _all_times([signals[name] for name in signals if name not in held])
    changes = _all_times([signals[name] for name in signals if name in held])
    intervals = np.diff(measured)
    long = np.quantile(intervals, 0.98, method="lower") if len(intervals) else np.inf
    limit = max(_SILENT_ROWS * grid.width, _SILENT_INTERVALS * long)
    # A change in the midst of a silence shows that the logger was running.
    silences = [
        at
        for at in np.flatnonzero(intervals > limit)
        if not ((changes > measured[at] + limit) & (changes < measured[at + 1] - limit)).any()
    ]
    edges = [-1, *map(int, silences), len(measured) - 1]
    starts, ends = zip(*((measured[a + 1], measured[b]) for a, b in pairwise(edges)), strict=True)
    start = changes[changes > measured[0] - limit].min(initial=measured[0])
    end = last if to_the_end else measured[-1]
    return list(zip([start, *starts[1:]], [*ends[:-1], end], strict=True))


def _all_times(signals: Sequence[Records]) -> np.ndarray:
    times = np.sort(np.concatenate([[], *(records.times for records in signals)]), kind="stable")
    return times[np.diff(times, prepend=-np.inf) > 0]


def _rows_between(start: float, end: float, signals: Signals, grid: Grid) -> np.ndarray:
    width = grid.width
    beats = signals[grid.pacer].times if grid.pacer and grid.pacer in signals else np.empty(0)
    beats = beats[np.searchsorted(beats, start) : np.searchsorted(beats, end, "right")]
    if not len(beats):
        if not grid.is_given:
            start = _first_row(start, signals, width)
        return start + width * np.arange(max(np.ceil((end - start) / width - _ROUNDING), 0) + 1)
    numbers = np.r_[0, np.cumsum(np.maximum(np.rint(np.diff(beats) / width), 1))]
    before = np.arange((beats[0] - start) / width + _ROUNDING)[:0:-1]
    after = np.arange((end - beats[-1]) / width + _ROUNDING)[1:]
    between = np.interp(np.arange(numbers[-1] + 1), numbers, beats)
    return np.r_[beats[0] - width * before, between, beats[-1] + width * after]


def _first_row(start: float, signals: Signals, width: float) -> float:
    """Return a round time, unless the most frequent signal keeps a beat of its own."""
    times = max((records.times for records in signals.values()), key=len)
    origin = times[0] if _are_whole((times - times[0]) / width) else 0
    return origin + width * np.ceil((start - origin) / width - _ROUNDING)


def sample(
    records: Records, rows: np.ndarray, grid: Grid, *, is_held: bool, is_text: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return a signal's value in each row, and each row's exclusion: 1, 0, or NaN for no record.

    A row takes the records since the row before, so nothing comes from a later time. It holds
    their mean, or the latest if that is going to be held.
    """
    slack = 1 if grid.unit == SECOND else _ROUNDING * grid.width
    slots = np.searchsorted(rows, records.times - slack)
    fits = slots < len(rows)
    if not is_held:  # the records at the end of one period do not belong to the next
        fits &= rows[np.minimum(slots, len(rows) - 1)] - records.times <= GAP * grid.width
    slots, values = slots[fits], records.values[fits]
    excluded = np.full(len(rows), np.nan)
    excluded[slots] = 0
    excluded[slots[records.excluded[fits]]] = 1
    column = np.full(len(rows), np.nan)
    column[slots] = BAD
    if not is_held:
        slots, values = slots[values < BAD], values[values < BAD]
    is_latest = np.diff(slots, append=len(rows)) > 0
    column[slots[is_latest]] = values[is_latest]
    if is_held or is_text or is_latest.all():
        return column, excluded
    counts = np.bincount(slots, minlength=len(rows))
    # Averaged as deviations from the latest, so that a constant stays exactly constant.
    shift = np.bincount(slots, values - column[slots], len(rows)) / np.maximum(counts, 1)
    return column + np.where(np.r_[counts[1:], 1] > 0, shift, 0), excluded
