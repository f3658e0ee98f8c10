"""Taking a wide table's rows as they are."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ._cells import Table, spell
from ._holes import is_logged_on_change
from ._logs import Log
from ._request import Request
from ._rows import Rows
from ._sampling import GAP, IrregularError, find_step, on_weekdays, put_in_order
from ._timeline import Run, Timing, untimed_runs
from ._times import Clock
from ._write import unguard

_JITTER = 0.1  # of a step, by which an empty row may miss the samples' own range of steps


def own_rows(log: Log, recorded: np.ndarray, timing: Timing, request: Request) -> Rows:
    """Order a table's rows, whose values are ``recorded``, and find their step and gaps.

    Raises:
        IrregularError: If they are not regular.
    """
    table, clock = log.table, timing.clock
    notes: list[str] = []
    step, weekdays = None, False
    if clock is None:
        runs = untimed_runs(timing.groups, timing.excluded)
    else:
        is_empty, runs = np.asarray(np.isnan(recorded).all(axis=1)), []
        for label, group in timing.groups.items():
            rows, times = put_in_order(table, clock, group, notes)
            if (events := _events(times, is_empty[rows])).any():
                notes.append(
                    f"Skipped {events.sum():,} row(s) that have no values and lie between the "
                    f"samples, the first at {table.line(rows[events][0])}."
                )
                rows, times = rows[~events], times[~events]
            runs.append(Run(label, rows, times, timing.excluded[rows], np.zeros(len(rows), bool)))
        runs, step, weekdays = _mark_gaps(table, timing.columns[-1], clock, runs, notes)
    held = {
        name
        for name, column in zip(request.inputs, recorded.T, strict=False)
        if _is_held(column, runs, request.told_to_hold(name))
    }
    index = _spelt_index(table, log.batch, timing.columns)
    return Rows(runs, recorded, index, held, clock, step, weekdays, notes=notes)


def _events(times: np.ndarray, is_empty: np.ndarray) -> np.ndarray:
    """Return the empty rows that are out of step, such as a logger's "lid opened"."""
    if not is_empty.any():
        return is_empty
    steps = np.diff(times)
    between_samples = steps[~is_empty[1:] & ~is_empty[:-1]]
    if 2 * len(between_samples) < (~is_empty).sum() or not len(between_samples):
        return np.zeros(len(times), bool)
    usual = between_samples[between_samples <= GAP * np.median(between_samples)]
    nearest = np.minimum(np.r_[np.inf, steps], np.r_[steps, np.inf])
    in_step = (nearest >= (1 - _JITTER) * usual.min()) & (nearest <= (1 + _JITTER) * usual.max())
    return is_empty & ~in_step


def _mark_gaps(
    table: Table, column: int, clock: Clock, runs: list[Run], notes: list[str]
) -> tuple[list[Run], float | None, bool]:
    """Return the runs with their gaps marked, the sample time, and whether it is a working day."""
    times = [run.times for run in runs if run.times is not None]
    working = on_weekdays([clock.wall[run.rows] for run in runs]) if clock.dated else None
    if working:
        times = working
        notes.append("The rows are working days, so Monday follows Friday.")
    try:
        kept = [t[~run.excluded] for run, t in zip(runs, times, strict=True)]
        step = find_step(kept, clock.dated)
    except IrregularError as error:
        row = np.concatenate([run.rows[~run.excluded][1:] for run in runs])[error.position]
        raise IrregularError(str(table.fault(row, column, str(error))), error.position) from None
    if step is None:
        return runs, None, False
    runs = [
        replace(run, gaps=np.diff(t, prepend=t[0]) > GAP * step * clock.unit)
        for run, t in zip(runs, times, strict=True)
    ]
    after = np.concatenate([run.rows[run.gaps & ~run.excluded] for run in runs])
    if len(after):
        line = table.line(after[0])
        notes.append(f"{len(after):,} gap(s) split the record, the first before {line}.")
    return runs, step, working is not None


def _is_held(column: np.ndarray, runs: list[Run], told: bool | None) -> bool:
    if told is not None or not np.isnan(column).any():
        return bool(told)
    return is_logged_on_change([(np.arange(len(run.rows)), column[run.rows]) for run in runs], 1)


def _spelt_index(table: Table, batch: list[int], time: list[int]) -> pd.DataFrame:
    index = pd.DataFrame(index=range(len(table.cells)))
    for column in sorted([*batch, *time]):
        cells = table.cells[column].reset_index(drop=True)
        if cells.dtype == object:
            cells = cells.map(spell)
        elif table.separator and column in batch and cells.str.startswith("'").any():
            cells = cells.map(unguard, na_action="ignore")
        index[table.names[column]] = cells
    return index
