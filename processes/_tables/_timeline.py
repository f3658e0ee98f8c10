"""Which rows of a table form each batch, and in what order."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import pandas as pd

from ._cells import Table, as_text, is_blank
from ._format import DateOrder, TableFormat
from ._names import key
from ._numbers import NumberReader
from ._sampling import GAP, find_step, put_in_order
from ._times import DAY, Clock, looks_like_stamps, read_clock
from ._write import unguard

_TIME_NAME = re.compile(
    r"(t|(elapsed[ _]?)?time(stamp)?|date(time)?|year|zeit)( ?[(\[].*|_[a-z]{1,7})?"
)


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


def group_rows(table: Table, batch: Sequence[int]) -> dict[str | None, np.ndarray]:
    """Return the rows of each batch by its label, in order of first appearance."""
    if not batch:
        return {None: np.arange(len(table.cells))}
    text = as_text(table.cells[batch[0]])
    labels, blank = text.to_pandas(), is_blank(text)
    if blank.all():
        raise table.fault(0, batch[0], "is empty, as are all batch labels; change --batch.")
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


def timed_runs(
    table: Table, clock: Clock, groups: dict[str | None, np.ndarray], excluded: np.ndarray
) -> list[Run]:
    """Put each batch in the order of time. Gaps are not yet known."""
    ordered = {label: put_in_order(table, clock, rows) for label, rows in groups.items()}
    return [
        Run(label, rows, times, excluded[rows], np.zeros(len(rows), bool))
        for label, (rows, times) in ordered.items()
    ]


def mark_gaps(
    table: Table, column: int, clock: Clock, runs: list[Run]
) -> tuple[list[Run], float | None]:
    """Return the runs with their gaps marked, and the sample time."""
    timed = [(run, run.times) for run in runs if run.times is not None]
    kept = [(run.rows[~run.excluded], times[~run.excluded]) for run, times in timed]
    step = find_step(table, column, clock, kept)
    if step is None:
        return runs, None
    runs = [
        replace(run, gaps=np.diff(t, prepend=t[0]) > GAP * step * clock.unit) for run, t in timed
    ]
    after = np.concatenate([run.rows[run.gaps & ~run.excluded] for run in runs])
    if len(after):
        table.notes.append(
            f"{len(after):,} gap(s) split the record, the first before {table.line(after[0])}."
        )
    return runs, step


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
    for column in unused:
        if column not in stamped and _TIME_NAME.fullmatch(key(table.names[column])):
            with contextlib.suppress(ValueError):
                steps = np.diff(NumberReader(table, options.decimal).read(column)[rows])
                if max((steps > 0).sum(), (steps < 0).sum()) > 0.9 * len(steps):
                    return [column]
    return [
        column
        for column in stamped
        if _TIME_NAME.fullmatch(key(table.names[column])) and table.cells[column].nunique() > 1
    ][:1]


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
            f"--exclude {span!r} is not a range FROM..TO such as {example!r}."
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
    table = Table("--exclude", [""], pd.DataFrame([[text]]))
    bound = read_clock(table, [0], replace(options, date_order=clock.order or options.date_order))
    if bound.dated != clock.dated:
        raise ValueError
    return float(bound.wall[0])
