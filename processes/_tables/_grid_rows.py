"""Joining the signals of long exports and of several tables by time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from .._advice import option
from ._grid import Grid, Records, Signals, choose_grid, lay_rows, parse_step, sample
from ._holes import is_logged_on_change
from ._logs import Log
from ._request import Request
from ._rows import Rows
from ._sampling import DUPLICATE, ClockChange, describe, find_clock_changes, steady_times
from ._timeline import Run, Timing
from ._times import DAY, Clock

_MOST_CONFLICTS = 0.01  # of a signal's records: two events can share a second, but rarely do

Timed = tuple[Log, Timing, Clock]


def grid_rows(logs: Sequence[Timed], request: Request, modes: Sequence[str]) -> Rows:
    """Put all signals on the grid that was asked for, or else on one that suits them."""
    _check_clocks(logs)
    first, timing, clock = logs[0]
    notes: list[str] = []
    batches, changes = _gather(logs, request, notes)
    _check_periods(logs, batches)
    grid = _natural_grid(batches, request, clock)
    held = {name for name in request.inputs if _is_held(name, batches, grid, request)}
    if request.options.resample is not None:
        grid = _given_grid(batches, request, timing, clock)

    runs, blocks, start = [], [], 0
    for label, signals in batches.items():
        times, gaps = lay_rows(
            first.table.source, signals, grid, held, to_the_end=request.optional_outputs
        )
        block = np.full((len(times), len(request.names)), np.nan, order="F")
        excluded = np.full(len(times), np.nan)
        for column, name in zip(block.T, request.names, strict=True):
            if name in signals:
                kind = {"is_held": name in held, "is_text": name in modes}
                column[:], marks = sample(signals[name], times, grid, **kind)
                excluded = np.fmax(excluded, marks)
        out = pd.Series(excluded).ffill().to_numpy() == 1
        runs.append(Run(label, start + np.arange(len(times)), times, out, gaps))
        blocks.append(block)
        start += len(times)

    notes += _account(logs, grid, runs)
    index = _index(runs, first, timing, clock, changes)
    recorded = np.concatenate(blocks) if blocks[1:] else blocks[0]
    return Rows(runs, recorded, index, held, clock, grid.step, grid.weekdays, True, notes)


def _check_clocks(logs: Sequence[Timed]) -> None:
    def kind(timing: Timing, clock: Clock) -> str:
        if clock.dated:
            return f"dates {'without' if clock.offset is None else 'with'} a time zone"
        return f"numbers in {timing.unit}" if timing.unit else "numbers"

    kinds = {kind(timing, clock): log.table.source for log, timing, clock in logs}
    if any(name.startswith("numbers in") for name in kinds):
        kinds.pop("numbers", None)
    if len(kinds) > 1:
        listed = ", and ".join(f"{source} has {name}" for name, source in kinds.items())
        raise ValueError(f"The tables cannot be joined by time: {listed}. Write the times alike.")


def _gather(
    logs: Sequence[Timed], request: Request, notes: list[str]
) -> tuple[dict[str | None, Signals], list[ClockChange]]:
    """Return each batch's records, and the changes of the clocks that were undone in them."""
    found = [change for timed in logs for change in _clock_changes(*timed)]
    changes = list({round(change.last / DAY): change for change in found}.values())
    if changes:
        notes.append(f"Took {len(changes)} jump(s) of an hour for daylight-saving changes.")
    pieces: dict[str | None, dict[str, list[Records]]] = {}
    for log, timing, clock in logs:
        labels = np.full(len(clock.wall), -1, np.int32)
        for code, (label, rows) in enumerate(timing.groups.items()):
            labels[rows] = code
            pieces.setdefault(label, {})
        names = list(timing.groups)
        for name, signal in log.signals.items():
            kept = np.flatnonzero(~np.isnan(signal.values) & (labels[signal.rows] >= 0))
            codes = labels[signal.rows[kept]]
            ordered = kept[np.argsort(codes, kind="stable")]
            groups = np.split(ordered, np.cumsum(np.bincount(codes, minlength=len(names)))[:-1])
            for label, at in zip(names, groups, strict=True):
                if not len(at):
                    continue
                rows, values = signal.rows[at], signal.values[at]
                if clock.runs_back(rows):
                    rows, values = rows[::-1], values[::-1]
                records = Records(steady_times(clock, rows, changes), values, timing.excluded[rows])
                pieces[label].setdefault(name, []).append(records)
    source = " and ".join(dict.fromkeys(log.table.source for log, _, _ in logs))
    may_repeat = request.options.resample is not None
    batches: dict[str | None, Signals] = {
        label: {n: _merge(source, n, parts, may_repeat, notes) for n, parts in signals.items()}
        for label, signals in pieces.items()
        if signals
    }
    if not batches:
        raise ValueError(f"{source} has no values of {', '.join(map(repr, request.names))}.")
    return batches, changes


def _clock_changes(log: Log, timing: Timing, clock: Clock) -> list[ClockChange]:
    rows = max((signal.rows[~np.isnan(signal.values)] for signal in log.signals.values()), key=len)
    return find_clock_changes(clock, rows[::-1] if clock.runs_back(rows) else rows)


def _merge(
    source: str, name: str, parts: list[Records], may_repeat: bool, notes: list[str]
) -> Records:
    """Sort a signal's records. Of two at one time the later line holds, or both may stay."""
    times, values, excluded = (
        np.concatenate([getattr(part, field) for part in parts])
        for field in ("times", "values", "excluded")
    )
    if (np.diff(times) > 0).all():
        return Records(times, values, excluded)
    order = np.argsort(times, kind="stable")
    if not may_repeat:
        repeated = np.diff(times[order]) == 0
        differs = values[order][1:] != values[order][:-1]
        conflicts = np.count_nonzero(repeated & differs & ~excluded[order][1:])
        found = f"{name!r} has two values for one time in {conflicts:,} place(s)"
        if conflicts > _MOST_CONFLICTS * len(times):
            raise ValueError(f"{source}: {found}, and each {DUPLICATE}")
        if conflicts:
            notes.append(f"{found}; the later line was taken.")
        order = order[np.r_[~repeated, True]]
    return Records(times[order], values[order], excluded[order])


def _check_periods(logs: Sequence[Timed], batches: dict[str | None, Signals]) -> None:
    """Refuse tables that have no time in common. One record alone may be a setting made earlier."""
    if len(logs) == 1:
        return
    for signals in batches.values():
        ends = [records.times[-1] for records in signals.values() if len(records.times) > 1]
        if max(records.times[0] for records in signals.values()) <= min(ends, default=np.inf):
            return
    listed = "; ".join(f"{log.table.source} has {', '.join(log.signals)}" for log, _, _ in logs)
    raise ValueError(
        f"The tables have different columns ({listed}), but no period in common, so they cannot "
        "be joined by time. Tables from different periods must each have every column."
    )


def _natural_grid(batches: dict[str | None, Signals], request: Request, clock: Clock) -> Grid:
    inputs = [name for name in request.inputs if not request.told_to_hold(name)]
    candidates = [*request.outputs, *inputs]
    grid = choose_grid(list(batches.values()), candidates, clock.unit, request.options.grid)
    if grid.pacer is None:
        return replace(grid, weekdays=request.options.weekdays and clock.dated)
    return grid


def _given_grid(
    batches: dict[str | None, Signals], request: Request, timing: Timing, clock: Clock
) -> Grid:
    given = request.options.resample
    assert given is not None
    grid = Grid(parse_step(given, timing.unit), clock.unit, is_given=True)
    longest = max(np.ptp(r.times) for signals in batches.values() for r in signals.values())
    if 0 < longest < grid.width and not request.optional_outputs:
        raise ValueError(
            f"{option('resample', given)} is longer than the whole record, which spans "
            f"{longest / clock.unit:.6g} {timing.unit or 'units of its time column'}; give a "
            "shorter step."
        )
    return grid


def _is_held(name: str, batches: dict[str | None, Signals], grid: Grid, request: Request) -> bool:
    told = request.told_to_hold(name)
    having = [signals for signals in batches.values() if name in signals]
    if told is not None or not having:
        return bool(told)
    outputs = [having[0][output] for output in request.outputs if output in having[0]]
    if any(np.array_equal(having[0][name].times, output.times) for output in outputs):
        return False  # it is written whenever an output is
    return is_logged_on_change([(s[name].times, s[name].values) for s in having], grid.width)


def _account(logs: Sequence[Timed], grid: Grid, runs: list[Run]) -> list[str]:
    clock, count = logs[0][2], sum(len(run.rows) for run in runs)
    if grid.is_given:
        return [f"Resampled {sum(len(c.wall) for _, _, c in logs):,} rows to {count:,}."]
    step = "working day" if grid.weekdays else describe(grid.step, clock.dated)
    reason = f"as {grid.pacer!r} is logged" if grid.pacer else "as their own times are irregular"
    notes = [
        f"Put the signals on a grid of {count:,} rows, one every {step}, {reason}; "
        f"{option('resample')} sets another step."
    ]
    if gaps := sum(run.gaps.sum() for run in runs):
        notes.append(f"{gaps:,} gap(s), in which nothing is logged, split the record.")
    return notes


def _index(
    runs: list[Run], log: Log, timing: Timing, clock: Clock, changes: list[ClockChange]
) -> pd.DataFrame:
    index, time = pd.DataFrame(), log.table.title(timing.columns)
    if log.batch:
        labels = np.repeat([str(run.label) for run in runs], [len(run.rows) for run in runs])
        index[log.table.title(log.batch)] = labels
    times = np.concatenate([run.times for run in runs if run.times is not None])
    for change in sorted(changes, key=lambda change: -change.last):
        times = times - change.shift * (times < change.first)
    index[time] = clock.typed(times)
    if clock.offset is not None:
        index[time] = index[time].dt.tz_localize("UTC")
    return index
