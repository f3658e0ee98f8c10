"""From tables, wide or long, to the values of the inputs and outputs that each holds."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pyarrow as pa

from .._advice import option
from ._cells import BAD, Table
from ._modes import find_modes, read_modes
from ._names import absent, find, find_one, key, split
from ._numbers import NumberReader
from ._quality import bad_rows, is_quality_name, quality_columns
from ._request import NO_TIME, Request
from ._tags import Tags, units_of
from ._units import symbol


@dataclass(frozen=True, eq=False)
class Signal:
    """What a table records of one input or output.

    Attributes:
        rows: The rows of the table that ``values`` belong to.
        values: NaN where nothing is recorded, and `BAD` where a failed measurement is.
    """

    rows: np.ndarray
    values: np.ndarray
    unit: str | None


@dataclass(frozen=True, eq=False)
class Log:
    """A table, and the roles of its columns by their positions.

    Attributes:
        signals: The inputs and outputs that it holds, by name.
        free: The columns with no role, one of which may be the time.
        wide: For a wide table, the values of all inputs and outputs. Its signals are views of it.
    """

    table: Table
    tags: Tags | None
    batch: list[int]
    time: list[int]
    free: list[int]
    signals: dict[str, Signal]
    wide: np.ndarray | None = None

    def absent(self, name: str) -> ValueError:
        """Return the error for an input or output that is not here."""
        kind = "tag" if self.tags else "column"
        return absent(self.table, offered(self.table, self.tags), name, kind)

    def unused(self, time: Sequence[int]) -> list[str]:
        """Return the names of the columns and tags that have no role."""
        tags = [tag for tag in self.tags.names if tag] if self.tags else []
        used = set(map(key, self.signals))
        columns = [self.table.names[column] for column in self.free if column not in time]
        return [tag for tag in tags if key(tag) not in used] + columns


@dataclass(frozen=True, eq=False)
class _Cells:
    """A signal before it is read: a table of one column, in which bad cells are emptied."""

    table: Table
    rows: np.ndarray
    bad: np.ndarray
    unit: str | None


def offered(table: Table, tags: Tags | None) -> list[str]:
    """Return the names that can be inputs and outputs."""
    return tags.names if tags else table.names


def read_logs(
    tables: Sequence[tuple[Table, Tags | None]], request: Request
) -> tuple[list[Log], dict[str, tuple[str, ...]]]:
    """Return the tables' logs, and the modes of the text inputs, whose values are positions."""
    found = [_select(table, tags, request) for table, tags in tables]
    known = {key(name): modes for name, modes in request.options.modes.items()}
    modes = {}
    for name in request.inputs:
        columns = [cells[name].table for _, cells in found if name in cells]
        missing = request.options.missing
        if words := known.get(key(name)) if request.is_later else find_modes(columns, missing):
            modes[name] = words
    return [_read_signals(log, cells, modes, request) for log, cells in found], modes


def _select(table: Table, tags: Tags | None, request: Request) -> tuple[Log, dict[str, _Cells]]:
    """Return a log that lacks only its signals, and their cells."""
    options = request.options
    batch = _columns(table, [options.batch] if options.batch else [], request.optional_outputs)
    typed = [options.time] if options.time and options.time != NO_TIME else []
    time = _columns(table, list(split(table.names, typed)), request.time_is_optional)
    places = {name: find_one(table.source, offered(table, tags), name) for name in request.names}
    present = {name: at for name, at in places.items() if at is not None}
    taken = {*batch, *time, *([tags.column, tags.value, tags.unit] if tags else present.values())}
    free = [column for column in table.columns if column not in taken]
    judges = [] if options.ignore_quality else free
    used: set[int] = set()

    @cache
    def judge(column: int, is_certain: bool) -> np.ndarray:
        return bad_rows(table, column, is_certain=is_certain)

    cells, every = {}, np.arange(len(table.cells))
    for name, at in present.items():
        if tags:
            rows = tags.rows(at)
            column, unit = table.cells[tags.value].iloc[rows], _tag_unit(table, tags, name, rows)
            qualities = [(c, True) for c in judges if is_quality_name(table.names[c])]
        else:
            rows, column, unit = every, table.cells[at], table.units.get(at)
            qualities = quality_columns(table, judges, at)
        bad = np.zeros(len(rows), bool)
        for quality, is_certain in qualities:
            judged = judge(quality, is_certain)[rows]
            if judged.any():
                bad |= judged
                used.add(quality)
                table.notes.append(
                    f"{name!r}: took {judged.sum():,} cell(s) as unmeasured, going by "
                    f"{table.names[quality]!r}; {option('ignore_quality', True)} would keep them."
                )
        column = column.mask(bad) if bad.any() else column
        alone = Table(table.source, [name], column.to_frame(0), separator=table.separator)
        cells[name] = _Cells(alone, rows, bad, unit)
    table.check_computed([*batch, *time, *([tags.value] if tags else present.values())])
    return Log(table, tags, batch, time, [c for c in free if c not in used], {}), cells


def _columns(table: Table, names: list[str], is_optional: bool) -> list[int]:
    found = [find_one(table.source, table.names, name) for name in names]
    if None in found and not is_optional:
        raise absent(table, table.names, next(n for n in names if not find(table.names, n)))
    return [] if None in found else [column for column in found if column is not None]


def _tag_unit(table: Table, tags: Tags, name: str, rows: np.ndarray) -> str | None:
    units = {symbol(unit): unit for unit in reversed(units_of(table, tags, rows)) if symbol(unit)}
    if len(units) > 1:
        listed = " and in ".join(units.values())
        raise ValueError(f"{table.source} has {name!r} in {listed}; convert it to one unit.")
    return next(iter(units.values()), None)


def _read_signals(
    log: Log, cells: dict[str, _Cells], modes: dict[str, tuple[str, ...]], request: Request
) -> Log:
    missing = request.options.missing
    reader = NumberReader(log.table, request.options.table_format.decimal, missing)

    wide = None
    if log.tags is None:
        wide = np.empty((len(log.table.cells), len(request.names)), order="F")
        wide[:, [name not in cells for name in request.names]] = np.nan

    def read(name: str) -> Signal:
        one = cells[name]
        is_text = name in modes
        values = read_modes(one.table, modes[name], missing) if is_text else reader.read(one.table)
        if wide is None:  # a line is itself a record, so an empty value is a failed one
            return Signal(one.rows, np.where(np.isnan(values), BAD, values), one.unit)
        column = wide[:, request.names.index(name)]
        column[:], column[one.bad] = values, BAD
        return Signal(one.rows, column, one.unit)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        signals = dict(zip(cells, pool.map(read, cells), strict=True))
    log.table.notes += [note for one in cells.values() for note in one.table.notes]
    return replace(log, signals=signals, wide=wide)
