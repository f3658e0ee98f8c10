"""Putting rows in the order of time, and finding the step between them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from .._advice import option
from .._dataset import Dataset
from ._cells import Table
from ._times import DAY, SECOND, Clock

MONTH_SECONDS = 2_629_746.0  # the Gregorian mean: the sample time of monthly data
GAP = 1.5  # steps; anything longer lacks a row

DUPLICATE = (
    f"is a duplicate time. Give {option('batch')} if the time starts again for each batch, or "
    f"{option('resample')} to average the rows of one run that share a time."
)

_HOUR = 3600 * SECOND
_FURTHEST_ZONE = 14 * _HOUR  # ahead of UTC, in which a month may start on the day before
_MOST_RESAMPLING = 50  # steps that differ by more are likelier in other units, such as s and min
_WINDOW = 20  # steps over which jitter must cancel to within one step
# One zone for each of the rules by which clocks are widely changed.
_ZONES = (
    *("Europe/London", "Europe/Berlin", "Europe/Helsinki", "America/New_York", "America/Santiago"),
    *("Australia/Sydney", "Pacific/Auckland", "Asia/Jerusalem", "Africa/Cairo"),
)


class IrregularError(ValueError):
    """Times that keep no step. ``position`` counts the steps up to the worst one."""

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position


@dataclass(frozen=True)
class ClockChange:
    """A daylight-saving change, with the times written in the rows on either side of it."""

    position: int
    last: float
    first: float
    shift: float


def put_in_order(
    table: Table, clock: Clock, rows: np.ndarray, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return a batch's rows oldest first, and their times with changes of the clocks undone."""
    if clock.runs_back(rows):
        rows = rows[::-1]
        notes.append("The rows are newest first, and were put in order.")
    times = steady_times(clock, rows, [])
    for change in find_clock_changes(clock, rows):
        times[: change.position] += change.shift
        line = table.line(rows[change.position])
        notes.append(f"Took the jump at {line} for a daylight-saving change.")
    if (np.diff(times) < 0).any():
        order = np.argsort(times, kind="stable")
        rows, times = rows[order], times[order]
        notes.append("Some rows were out of order, and were sorted by time.")
    return rows, times


def find_clock_changes(clock: Clock, rows: np.ndarray) -> list[ClockChange]:
    """Return the jumps of an hour in otherwise regular rows that the calendar explains."""
    if not clock.dated or clock.offset is not None or len(rows) < 3:
        return []
    wall = clock.wall[rows]
    steps = np.diff(wall)
    step = float(np.median(steps))
    return [
        ClockChange(int(at) + 1, wall[at], wall[at + 1], shift)
        for shift in (_HOUR, -_HOUR)
        for at in np.flatnonzero(abs(steps - step - shift) < min(step, _HOUR) / 2)
        if _clocks_changed(wall[at], wall[at + 1], shift)
    ]


def steady_times(clock: Clock, rows: np.ndarray, changes: Sequence[ClockChange]) -> np.ndarray:
    """Return the times of one signal's rows, without UTC offsets or changes of the clocks."""
    wall = clock.wall[rows]
    times = wall - (0 if clock.offset is None else clock.offset[rows])
    if clock.is_time_of_day and np.ptp(rows) + 1 == len(rows) < len(clock.wall):
        times -= times.min() // 86400 * 86400  # a block of rows starts on a day of its own
    for change in changes:
        before = wall < (change.last + change.first) / 2
        if change.first <= change.last:
            step = change.first - change.last - change.shift
            twice = (clock.wall > change.first - step) & (clock.wall < change.last + step)
            before[twice[rows]] = _in_first_pass(clock, np.flatnonzero(twice), rows[twice[rows]])
        times += change.shift * before
    return times


def _in_first_pass(clock: Clock, hour: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return which rows of a repeated hour come before its times start again."""
    (turns,) = np.nonzero(np.diff(clock.wall[hour]) < 0)
    if len(turns) == 1:  # the whole table is in the order of time
        return rows <= hour[turns[0]]
    return np.cumsum(np.diff(clock.wall[rows], prepend=-np.inf) <= 0) == 0


def _clocks_changed(before: float, after: float, shift: float) -> bool:
    first, second = (datetime(1970, 1, 1) + timedelta(microseconds=t) for t in (before, after))
    change = timedelta(microseconds=shift)
    return any(
        first.replace(tzinfo=zone).utcoffset() == later - change
        for zone in map(ZoneInfo, _ZONES)
        if (later := second.replace(tzinfo=zone, fold=1).utcoffset()) is not None
    )


def is_weekend(times: np.ndarray) -> np.ndarray:
    """Return which times are on a Saturday or a Sunday."""
    return (times // DAY + 3) % 7 >= 5  # 1 January 1970 was a Thursday


def on_weekdays(batches: Sequence[np.ndarray]) -> list[np.ndarray] | None:
    """Return daily times with the weekends cut out, if they skip every weekend; else None."""
    steps = np.concatenate([np.diff(times) for times in batches])
    if not len(steps) or steps.min() < DAY / 2 or any(is_weekend(t).any() for t in batches):
        return None
    working = [times - (times // DAY + 3) // 7 * 2 * DAY for times in batches]
    days = np.rint(np.concatenate([np.diff(times) for times in working]) / DAY)
    skips_weekend = ((days == 1) & (steps > GAP * DAY)).any()
    return working if skips_weekend and np.median(days) == 1 else None


def find_step(batches: Sequence[np.ndarray], dated: bool) -> float | None:
    """Return the sample time of batches' times, or raise `IrregularError`."""
    unit = SECOND if dated else 1.0
    steps = np.concatenate([np.diff(times) for times in batches])
    if not len(steps):
        return None
    if not steps.all():
        raise IrregularError(DUPLICATE, int((steps == 0).argmax()))
    usual = float(np.quantile(steps, 0.5, method="lower"))
    gap = steps > GAP * usual
    mean = float(steps[~gap].mean())
    jitter = np.where(gap, 0, steps - mean) / mean
    odd = (
        (abs(jitter) >= 0.5)
        | (steps <= usual / 2)
        | (abs(_running_sum(jitter, _WINDOW)) > 1)
        | (_running_sum(gap, 5) == 5)
    )
    if gap.sum() > max(3, len(steps) / 10):
        odd |= gap
    if odd.any():
        at = np.argmax(np.where(odd, abs(steps - usual), -1))
        found, expected = (describe(step / unit, dated) for step in (steps[at], usual))
        raise IrregularError(
            f"comes {found} after the row before, where {expected} is usual: the sampling is "
            f"irregular. Give {option('resample', float(f'{usual / unit:.4g}'))}, or another step, "
            "to put it on a regular grid, which averages any faster rows.",
            int(at),
        )
    if dated and usual >= 28 * DAY - _HOUR:
        days = [(times + _FURTHEST_ZONE).astype("datetime64[us]") for times in batches]
        months = [np.diff(day.astype("datetime64[M]")) for day in days]
        counts = np.unique(np.concatenate(months)[~gap].astype(int))
        fixed = np.ptp(steps[~gap]) == 0 and usual in (28 * DAY, 30 * DAY) and len(steps) > 1
        if len(counts) == 1 and counts[0] and not fixed:
            return float(counts[0] * MONTH_SECONDS)
    settled = abs(mean - usual) <= np.ptp(steps[~gap]) * (gap.sum() + len(batches)) / len(steps)
    return float(f"{(usual if settled else mean) / unit:.9g}")


def _running_sum(values: np.ndarray, length: int) -> np.ndarray:
    total = np.cumsum(values)
    total[length:] -= total[:-length].copy()
    return total


def describe(step: float, dated: bool) -> str:
    """Spell a sample time."""
    if dated and step % MONTH_SECONDS == 0:
        return f"{step / MONTH_SECONDS:g} month(s)"
    return f"{step:.7g} s" if dated else f"{step:.7g}"


def check_sample_time(dataset: Dataset, expected: float | None, unit: str | None = None) -> None:
    """Refuse data that is sampled at another step than ``expected``, beyond 1 % and its jitter.

    Nothing is refused if either step is unknown. ``unit`` is the expected ``time_unit``, if known.
    """
    found = dataset.sample_time
    if not found or not expected:
        return
    if unit and dataset.time_unit not in (None, unit):
        raise ValueError(
            f"The time in {dataset.time_column!r} is in {dataset.time_unit}, but {unit} is "
            "expected; convert it."
        )
    timed = (batch.time for batch in dataset.batches if batch.time is not None)
    times = max(timed, key=len, default=np.empty(0))
    steps = np.diff(times).astype(float)
    slack = np.ptp(steps) / steps.sum() if len(steps) else 0
    if not math.isclose(found, expected, rel_tol=0.01 + slack):
        found_text, expected_text = (
            describe(s, times.dtype.kind == "M") for s in (found, expected)
        )
        span = found * sum(map(len, dataset.batches))
        advice = "Use data at that step, with its times in the same unit."
        if found / _MOST_RESAMPLING <= expected <= min(found * _MOST_RESAMPLING, span / 2):
            advice += f" If the unit is the same, {option('resample', expected)} makes that step."
        raise ValueError(
            f"The sample time in {dataset.time_column!r} is {found_text}, but {expected_text} is "
            f"expected. {advice}"
        )
