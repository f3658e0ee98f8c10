"""Which rows of a table form each batch, and in what order."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import pandas as pd

from .._advice import option
from .._options import DateOrder, TableFormat
from ._cells import Table, as_text, is_blank
from ._logs import Log
from ._names import is_time_name
from ._numbers import NumberReader
from ._request import NO_TIME, Request
from ._sampling import GAP
from ._suspects import suspect_times
from ._times import (
    DAY,
    AmbiguousDatesError,
    Clock,
    looks_like_stamps,
    read_clock,
    stated_time_unit,
)
from ._units import as_time_unit
from ._write import unguard


@dataclass(frozen=True, eq=False)
class Run:
    """All rows of one batch, oldest first, before holes and gaps split it.

    Attributes:
        label: The batch's label, if there is a batch column.
        times: In the clock's units, if there is a time column.
        excluded: Which rows the user has taken out.
        gaps: Which rows do not follow on from the row before.
    """

    label: str | None
    rows: np.ndarray
    times: np.ndarray | None
    excluded: np.ndarray
    gaps: np.ndarray


@dataclass(frozen=True, eq=False)
class Timing:
    """The batch and the time of each row of a table.

    Attributes:
        groups: The rows of each batch, by its label.
        excluded: Which rows the user has taken out.
        columns: Where the time is.
        unit: What the sample time is in, if that is known.
        is_guessed: Whether the user left it to us to find the time.
    """

    groups: dict[str | None, np.ndarray]
    excluded: np.ndarray
    columns: list[int]
    clock: Clock | None
    unit: str | None
    is_guessed: bool

    def explain(self, table: Table, error: ValueError) -> ValueError:
        """Return an error about the time, with the way out if its column was a guess."""
        return _guessed(table, self.columns, error) if self.is_guessed else ValueError(str(error))


def find_timing(log: Log, request: Request, start: int) -> Timing:
    """Time a table whose first data row is number ``start``.

    Ignoring a column that plainly is the time could misread the rows, so one is looked for.
    """
    table, options = log.table, request.options.table_format
    groups = group_rows(table, log.batch)
    may_guess = not log.time and request.options.time != NO_TIME
    rows = max(groups.values(), key=len)
    if log.tags:  # within one tag, time moves on with each row
        tag = max((signal.rows for signal in log.signals.values()), key=len)
        rows = max((tag[np.isin(tag, g)] for g in groups.values()), key=len) if log.batch else tag
    columns = find_time(table, log.free, rows, options) if may_guess else log.time
    try:
        table.check_computed(columns)
        clock = read_clock(table, columns, options) if columns else None
    except ValueError as error:
        needs_time = log.tags or request.options.resample is not None
        if not may_guess or needs_time or len(log.signals) < len(request.inputs):
            raise
        is_vague = isinstance(error, AmbiguousDatesError)
        if not (is_vague and is_steady_in_some_order(table, columns, options, groups)):
            raise _guessed(table, columns, error) from None
        table.notes.append(
            f"{table.title(columns)!r} holds dates and is unused; give {option('date_order')}."
        )
        columns, clock = [], None
    else:
        if may_guess and not columns:
            table.notes.extend(suspect_times(table, log.free))
    unit = None
    if clock is not None:
        is_stamped = clock.dated or looks_like_stamps(table.cells[columns[0]])
        unit = "s" if is_stamped else stated_time_unit(table, columns[0])
    excluded = _excluded(log, clock, request, start)
    return Timing(groups, excluded, columns, clock, unit, may_guess and bool(columns))


def _guessed(table: Table, columns: list[int], error: ValueError) -> ValueError:
    title, ignore = table.title(columns), option("time", NO_TIME)
    return ValueError(f"{error} ({title!r} was taken for the time; {ignore} would ignore it.)")


def _excluded(log: Log, clock: Clock | None, request: Request, start: int) -> np.ndarray:
    excluded = np.zeros(len(log.table.cells), bool)
    for span in request.exclude:
        by_row = not log.time and not (clock and clock.dated and span.strip(". 0123456789"))
        numbers = start + np.arange(len(excluded))
        inside = in_range(span, numbers, None if by_row else clock, request.options.table_format)
        request.matched.update([span] if inside.any() else [])
        excluded |= inside
    if excluded.any():
        log.table.notes.append(f"Excluded {excluded.sum():,} row(s).")
    return excluded


def group_rows(table: Table, batch: Sequence[int]) -> dict[str | None, np.ndarray]:
    """Return the rows of each batch by its label, in order of first appearance."""
    if not batch:
        return {None: np.arange(len(table.cells))}
    text = as_text(table.cells[batch[0]])
    labels, blank = text.to_pandas(), is_blank(text)
    if blank.all():
        problem = f"is empty, as are all batch labels; change {option('batch')}."
        raise table.fault(0, batch[0], problem)
    labels = labels.mask(blank)
    if blank.any() and labels[~blank].is_unique:  # written on a batch's first row only
        labels = labels.ffill()
    if count := labels.isna().sum():
        table.notes.append(f"Left out {count:,} row(s) that have no batch label.")
    codes, names = pd.factorize(labels)
    groups = pd.Series(codes).groupby(codes).indices
    return {unguard(name): np.asarray(groups[code]) for code, name in enumerate(names)}


def untimed_runs(groups: dict[str | None, np.ndarray], excluded: np.ndarray) -> list[Run]:
    """Take rows as they stand. A batch that others interrupt has a gap, unless all take turns."""
    strides = {label: np.diff(rows, prepend=rows[0] - 1) for label, rows in groups.items()}
    in_blocks = 2 * sum((stride == 1).sum() for stride in strides.values()) > len(excluded)
    return [
        Run(label, rows, None, excluded[rows], (strides[label] > 1) & in_blocks)
        for label, rows in groups.items()
    ]


def find_time(table: Table, unused: list[int], rows: np.ndarray, options: TableFormat) -> list[int]:
    """Return the unused column, or date and time pair, that plainly times one batch's rows."""
    stamped = [column for column in unused if looks_like_stamps(table.cells[column])]
    firsts = {column: as_text(table.cells[column].iloc[:1])[0].as_py() for column in stamped}
    days = [
        column for column, cell in firsts.items() if ":" not in cell or cell.endswith(" 00:00:00")
    ]
    hours = [column for column, cell in firsts.items() if re.match(r"\d+:", cell)]
    if days and hours and table.cells[days[0]].iloc[:20].duplicated().any():
        return [days[0], hours[0]]
    for column in stamped:
        head = table.cells[column].iloc[rows[:1000]]
        if head.nunique() > len(head) / 2:
            return [column]
    named = [column for column in unused if _is_headed_as_time(table, column)]
    for column in named:
        if column not in stamped:
            with contextlib.suppress(ValueError):
                values = NumberReader(table, options.decimal).read(table.alone(column))[rows]
                steps = np.diff(values[np.isfinite(values)])
                if max((steps > 0).sum(), (steps < 0).sum()) > 0.9 * (len(rows) - 1):
                    return [column]
    return [column for column in stamped if column in named and table.cells[column].nunique() > 1][
        :1
    ]


def _is_headed_as_time(table: Table, column: int) -> bool:
    """Whether any row of the header calls a column the time, or it leads in a unit of time."""
    leads = column == table.columns[0] and as_time_unit(table.units.get(column, "")) is not None
    return leads or any(map(is_time_name, [table.names[column], *table.headings.get(column, [])]))


def is_steady_in_some_order(
    table: Table, columns: list[int], options: TableFormat, groups: dict[str | None, np.ndarray]
) -> bool:
    """Whether ambiguous dates can be read so that the rows are in order, with no gap."""
    for order in get_args(DateOrder):
        with contextlib.suppress(ValueError):
            wall = read_clock(table, columns, replace(options, date_order=order)).wall
            steps = np.concatenate([np.diff(wall[rows]) for rows in groups.values()])
            if (steps > 0).all() and steps.max() < GAP * steps.min():
                return True
    return False


def in_range(
    span: str, positions: np.ndarray, clock: Clock | None, options: TableFormat
) -> np.ndarray:
    """Return which rows lie in FROM..TO: by time with a clock, else by their ``positions``."""
    ends = [end.strip() for end in span.split("..")]
    example = "2024-01-31 08:00..2024-02-02" if clock and clock.dated else "100..250"
    try:
        if len(ends) != 2 or not any(ends):
            raise ValueError
        low, high = (_bound(end, clock, options) if end else None for end in ends)
    except ValueError:
        raise ValueError(
            f"{option('exclude', span)} is not a range FROM..TO such as {example!r}."
        ) from None
    if high is not None and clock and clock.dated and ":" not in ends[1]:
        high += DAY - 1  # a date stands for its whole day
    values = clock.wall if clock else positions
    slack = 0 if clock and clock.dated else 1e-14 * abs(values)  # 0.1 * 3 is meant as 0.3
    return (values + slack >= (-np.inf if low is None else low)) & (
        values - slack <= (np.inf if high is None else high)
    )


def _bound(text: str, clock: Clock | None, options: TableFormat) -> float:
    if clock is None:
        return int(text)
    table = Table("exclude", [""], pd.DataFrame([[text]]))
    bound = read_clock(table, [0], replace(options, date_order=clock.order or options.date_order))
    if bound.dated != clock.dated:
        raise ValueError
    if bound.offset is not None and clock.offset is not None:  # the same instant, as written there
        nearest = abs(clock.wall - clock.offset - (bound.wall - bound.offset)).argmin()
        return float(bound.wall[0] - bound.offset[0] + clock.offset[nearest])
    return float(bound.wall[0])
