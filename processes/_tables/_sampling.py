"""Putting rows in the order of time, and finding the step between them."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from .._dataset import Dataset
from ._cells import Table
from ._times import DAY, SECOND, Clock

MONTH_SECONDS = 2_629_746.0  # the Gregorian mean: the sample time of monthly data
GAP = 1.5  # steps; anything longer lacks a row

_HOUR = 3600 * SECOND
_WINDOW = 20  # steps over which jitter must cancel to within one step
# One zone for each of the rules by which clocks are widely changed.
_ZONES = (
    *("Europe/London", "Europe/Berlin", "Europe/Helsinki", "America/New_York", "America/Santiago"),
    *("Australia/Sydney", "Pacific/Auckland", "Asia/Jerusalem", "Africa/Cairo"),
)


def put_in_order(table: Table, clock: Clock, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a batch's rows oldest first, and their times with changes of the clocks undone."""
    times = clock.wall[rows] - (0 if clock.offset is None else clock.offset[rows])
    if np.sign(np.diff(times)).sum() < 0:
        rows, times = rows[::-1], times[::-1]
        table.notes.append("The rows are newest first, and were put in order.")
    if clock.dated and clock.offset is None and len(rows) > 2:
        steps = np.diff(times)
        step = float(np.median(steps))
        for shift in (_HOUR, -_HOUR):
            for at in np.flatnonzero(abs(steps - step - shift) < min(step, _HOUR) / 2):
                if _clocks_changed(clock.wall[rows[at]], clock.wall[rows[at + 1]], shift):
                    times[: at + 1] += shift
                    line = table.line(rows[at + 1])
                    table.notes.append(f"Took the jump at {line} for a daylight-saving change.")
    if (np.diff(times) < 0).any():
        order = np.argsort(times, kind="stable")
        rows, times = rows[order], times[order]
        table.notes.append("Some rows were out of order, and were sorted by time.")
    return rows, times


def _clocks_changed(before: float, after: float, shift: float) -> bool:
    first, second = (datetime(1970, 1, 1) + timedelta(microseconds=t) for t in (before, after))
    change = timedelta(microseconds=shift)
    return any(
        first.replace(tzinfo=zone).utcoffset() == later - change
        for zone in map(ZoneInfo, _ZONES)
        if (later := second.replace(tzinfo=zone, fold=1).utcoffset()) is not None
    )


def find_step(
    table: Table, column: int, clock: Clock, batches: Sequence[tuple[np.ndarray, np.ndarray]]
) -> float | None:
    """Return the sample time of batches given as (rows, times), or refuse them as irregular."""
    rows = np.concatenate([rows[1:] for rows, _ in batches])
    steps = np.concatenate([np.diff(times) for _, times in batches])
    if not len(steps):
        return None
    if not steps.all():
        raise table.fault(
            rows[(steps == 0).argmax()],
            column,
            "is a duplicate time. Give --batch if the time starts again for each batch, or "
            "--resample STEP to average such rows. A long export (time, tag, value) must be "
            "pivoted to one column per signal.",
        )
    usual = float(np.quantile(steps, 0.5, method="lower"))
    gap = steps > GAP * usual
    mean = float(steps[~gap].mean())
    jitter = np.where(gap, 0, steps - mean) / mean
    odd = (
        (abs(jitter) >= 0.5)
        | (abs(_running_sum(jitter, _WINDOW)) > 1)
        | (_running_sum(gap, 5) == 5)
    )
    if gap.sum() > max(3, len(steps) / 10):
        odd |= gap
    if odd.any():
        at = np.argmax(np.where(odd, abs(steps - usual), -1))
        found, expected = (describe(step / clock.unit, clock.dated) for step in (steps[at], usual))
        raise table.fault(
            rows[at],
            column,
            f"comes {found} after the row before, where {expected} is usual: the sampling is "
            "irregular. Give --resample STEP to put it on a regular grid.",
        )
    if clock.dated and usual >= 28 * DAY - _HOUR:
        months = [
            np.diff(clock.typed(clock.wall[rows]).astype("datetime64[M]")) for rows, _ in batches
        ]
        counts = np.unique(np.concatenate(months)[~gap].astype(int))
        fixed = np.ptp(steps[~gap]) == 0 and usual in (28 * DAY, 30 * DAY) and len(steps) > 1
        if len(counts) == 1 and counts[0] and not fixed:
            return float(counts[0] * MONTH_SECONDS)
    settled = abs(mean - usual) <= np.ptp(steps[~gap]) * (gap.sum() + len(batches)) / len(steps)
    return float(f"{(usual if settled else mean) / clock.unit:.9g}")


def _running_sum(values: np.ndarray, length: int) -> np.ndarray:
    total = np.cumsum(values)
    total[length:] -= total[:-length].copy()
    return total


def describe(step: float, dated: bool) -> str:
    """Spell a sample time."""
    if dated and step % MONTH_SECONDS == 0:
        return f"{step / MONTH_SECONDS:g} month(s)"
    return f"{step:.7g} s" if dated else f"{step:.7g}"


def check_sample_time(dataset: Dataset, expected: float | None) -> None:
    """Refuse data that is sampled at another step than ``expected``, beyond 1 % and its jitter.

    Nothing is refused if either step is unknown.
    """
    found = dataset.sample_time
    if not found or not expected:
        return
    timed = (batch.time for batch in dataset.batches if batch.time is not None)
    times = max(timed, key=len, default=np.empty(0))
    steps = np.diff(times).astype(float)
    slack = np.ptp(steps) / steps.sum() if len(steps) else 0
    if not math.isclose(found, expected, rel_tol=0.01 + slack):
        found_text, expected_text = (
            describe(s, times.dtype.kind == "M") for s in (found, expected)
        )
        raise ValueError(
            f"The sample time in {dataset.time_column!r} is {found_text}, but {expected_text} is "
            f"expected. Use data at that step and in the same unit, or --resample {expected:.9g}."
        )
