"""From one table's cells to its batches."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from .._dataset import Batch, Dataset
from ._cells import Table, spell
from ._format import TableFormat
from ._holes import as_slice, bridge_inputs, stretches
from ._names import NO_TIME, Request, Roles, assign_roles
from ._numbers import NumberReader
from ._resample import parse_step, to_grid
from ._suspects import suspect_batches, suspect_times
from ._timeline import (
    Run,
    find_time,
    group_rows,
    in_range,
    is_steady_in_some_order,
    mark_gaps,
    timed_runs,
    untimed_runs,
)
from ._times import AmbiguousDatesError, Clock, looks_like_stamps, read_clock
from ._units import as_time_unit, time_unit_in
from ._write import unguard


@dataclass(frozen=True)
class Treatment:
    """What the user wants done with the rows of every source. See `read`.

    Attributes:
        matched: The ranges of ``exclude`` that have met a row so far.
    """

    missing: Sequence[str]
    exclude: Sequence[str]
    resample: str | float | None
    options: TableFormat
    matched: set[str] = field(default_factory=set)


@dataclass(frozen=True, eq=False)
class Part:
    """One source, read. Its rows count from its own start.

    Attributes:
        measured: A row per row of ``index``, inputs then outputs, before any bridging.
        length: The number of data rows in the source.
    """

    source: str
    dataset: Dataset
    index: pd.DataFrame
    measured: np.ndarray
    length: int
    unused: list[str]
    notes: list[str]


@dataclass(frozen=True, eq=False)
class _Timeline:
    runs: list[Run]
    columns: list[int] = field(default_factory=list)
    clock: Clock | None = None
    step: float | None = None


def interpret(table: Table, name: str, request: Request, treatment: Treatment, start: int) -> Part:
    """Read a table whose first data row is number ``start``, and call its only batch ``name``."""
    roles = assign_roles(table, request)
    columns = [*roles.inputs, *roles.outputs]
    names = [table.names[c] if isinstance(c, int) else c for c in columns]
    measured = _read_values(table, roles, treatment)
    line = _find_timeline(table, roles, request.time != NO_TIME, treatment, start)
    runs, step = line.runs, line.step
    if treatment.resample is None:
        index = _spelt_index(table, roles.batch, line.columns)
    elif line.clock is None:
        raise ValueError(f"--resample needs to know the times in {table.source}; give --time.")
    else:
        in_seconds = looks_like_stamps(table.cells[line.columns[0]]) or line.clock.dated
        step = parse_step(treatment.resample, in_seconds)
        runs, measured = to_grid(table, line.clock, runs, measured, step)
        index = _grid_index(
            runs, line.clock, _title(table, roles.batch), _title(table, line.columns)
        )
    if not roles.batch:
        table.notes.extend(suspect_batches(table, roles.unused))
    count = len(roles.inputs)
    dataset = Dataset(
        inputs=tuple(names[:count]),
        outputs=tuple(names[count:]),
        batches=_make_batches(table, name, names[:count], measured, runs, line.clock),
        units={
            table.names[c]: unit
            for c, unit in table.units.items()
            if c in [*columns, *line.columns]
        },
        batch_column=_title(table, roles.batch),
        time_column=_title(table, line.columns),
        sample_time=step,
        time_unit=_time_unit(table, line),
    )
    unused = [table.names[column] for column in roles.unused if column not in line.columns]
    return Part(table.source, dataset, index, measured, len(table.cells), unused, table.notes)


def _time_unit(table: Table, line: _Timeline) -> str | None:
    if line.clock is None:
        return None
    column = line.columns[0]
    if line.clock.dated or looks_like_stamps(table.cells[column]):
        return "s"
    return as_time_unit(table.units.get(column, "")) or time_unit_in(table.names[column])


def _title(table: Table, columns: list[int]) -> str | None:
    return ",".join(table.names[column] for column in columns) or None


def _read_values(table: Table, roles: Roles, treatment: Treatment) -> np.ndarray:
    reader = NumberReader(table, treatment.options.decimal, treatment.missing)
    columns = [*roles.inputs, *roles.outputs]
    values = np.empty((len(table.cells), len(columns)), order="F")

    def fill(position: int, column: int | str) -> None:
        values[:, position] = reader.read(column) if isinstance(column, int) else np.nan

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(fill, range(len(columns)), columns))
    table.notes += [note for column in sorted(reader.notes) for note in reader.notes[column]]
    return values


def _find_timeline(
    table: Table, roles: Roles, may_guess: bool, treatment: Treatment, start: int
) -> _Timeline:
    """Order the rows. Ignoring a column that plainly is the time could misread them."""
    groups = group_rows(table, roles.batch)
    options = treatment.options

    def follow(columns: list[int], by_time: bool) -> _Timeline:
        clock = read_clock(table, columns, options) if columns else None
        numbers = start + np.arange(len(table.cells))
        excluded = np.zeros(len(numbers), bool)
        for span in treatment.exclude:
            by_row = not by_time and not (clock and clock.dated and span.strip(". 0123456789"))
            inside = in_range(span, numbers, None if by_row else clock, options)
            treatment.matched.update([span] if inside.any() else [])
            excluded |= inside
        if excluded.any():
            table.notes.append(f"Excluded {excluded.sum():,} row(s).")
        if clock is None:
            return _Timeline(untimed_runs(groups, excluded))
        runs, step = timed_runs(table, clock, groups, excluded), None
        if treatment.resample is None:
            runs, step = mark_gaps(table, columns[-1], clock, runs)
        return _Timeline(runs, columns, clock, step)

    longest = max(groups.values(), key=len)
    guess = find_time(table, roles.unused, longest, options) if may_guess and not roles.time else []
    if not guess:
        if may_guess and not roles.time:
            table.notes.extend(suspect_times(table, roles.unused))
        return follow(roles.time, bool(roles.time))
    title = _title(table, guess)
    try:
        line = follow(guess, False)
    except ValueError as error:
        vague = isinstance(error, AmbiguousDatesError) and treatment.resample is None
        if vague and is_steady_in_some_order(table, guess, options, groups):
            table.notes.append(
                f"{title!r} holds dates and is unused; give --time and --date-order."
            )
            return follow([], False)
        raise ValueError(
            f"{error} ({title!r} was taken for the time; --time {NO_TIME} would ignore it.)"
        ) from None
    table.notes.append(f"Took {title!r} for the time; --time {NO_TIME} would ignore it.")
    return line


def _make_batches(
    table: Table,
    name: str,
    inputs: list[str],
    measured: np.ndarray,
    runs: list[Run],
    clock: Clock | None,
) -> tuple[Batch, ...]:
    held, known = bridge_inputs(table, inputs, measured, runs)
    return tuple(
        Batch(
            name=name if run.label is None else run.label,
            inputs=held[as_slice(run.rows[span])],
            outputs=measured[as_slice(run.rows[span]), len(inputs) :].copy(),
            rows=run.rows[span],
            time=clock.typed(run.times[span]) if clock and run.times is not None else None,
            resumed=span.start > 0,
        )
        for run in runs
        for span in stretches(run, ~run.excluded & known[run.rows])
    )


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


def _grid_index(runs: list[Run], clock: Clock, batch: str | None, time: str | None) -> pd.DataFrame:
    index = pd.DataFrame()
    if batch:
        index[batch] = np.repeat([str(run.label) for run in runs], [len(run.rows) for run in runs])
    index[time] = clock.typed(np.concatenate([run.times for run in runs if run.times is not None]))
    if clock.offset is not None:
        index[time] = index[time].dt.tz_localize("UTC")
    return index
