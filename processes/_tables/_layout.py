"""Telling a sheet's data from the titles, names, units, empty rows and totals around it."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._advice import option
from ._cells import (
    STAMP,
    Table,
    as_raw_text,
    ends_in_digit,
    is_blank,
    is_value,
    is_word,
    spell,
    trim,
)
from ._names import clean, is_time_name, key
from ._units import is_known_unit

HEAD = 500  # rows in which the header is looked for

_SAMPLE = 20  # rows that show what each column holds
_LONGEST_UNIT = 12  # letters, for one that we do not know
_BRACKETED = re.compile(r".*\[(.+)\]|[^()]*\(([^()]+)\)")
_TOTAL = re.compile(
    r"((grand |sub)?totals?|summe?|gesamt|average|avg|mean|median|min(imum)?|max(imum)?|count"
    r"|std\.? ?(dev)?)\W*",
    re.IGNORECASE,
)


Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    """The row of names, if any, the header's rows below it, and where the data starts."""

    names: Row
    below: Sequence[Row]
    start: int


@dataclass(frozen=True)
class _Shape:
    """What the rows of data look like.

    Attributes:
        labels: The columns that hold words.
        lead: The column that tells data from header: the time stamps, or else the first numbers.
        counts: Whether the lead has a new value in each row, as a time or a row's number has.
        width: How many columns are in use.
    """

    labels: Set[int]
    lead: int | None
    is_stamped: bool
    counts: bool
    width: int

    def tally(self, row: Row) -> tuple[int, int]:
        """Count the words and the values in the columns that hold values."""
        cells = [cell for c, cell in enumerate(row) if c not in self.labels]
        return sum(map(is_word, cells)), sum(map(is_value, cells))

    def is_data(self, row: Row) -> bool:
        """Whether a row starts as data does. Settings, units and descriptions do not."""
        lead = row[self.lead] if self.lead is not None and self.lead < len(row) else ""
        words, values = self.tally(row)
        if is_value(lead):
            return not self.is_stamped or bool(STAMP.fullmatch(lead))
        if self.is_stamped or is_word(lead):
            return False
        return values > 0 or not (words or (len(row) > 1 and set(row) - {""} == {"-"}))


def find_layout(rows: Sequence[Row], wanted: Set[str], missing: Set[str]) -> Layout:
    """Find the header among the leading rows.

    The names are in the row with most of the wanted ones, or else with most words. The data begins
    at the first row below it that starts as the later rows do.
    """
    filled = [at for at, row in enumerate(rows) if any(row)]
    sample = _sample([rows[at] for at in filled], wanted)
    shape = _shape(sample, missing)
    tags = [{key(row[c]) if c < len(row) else "" for row in sample} for c in shape.labels]
    if any(wanted & cells and "" not in cells for cells in tags):
        wanted = set()  # they are the tags of a long export, which a title may list too

    head, run = [], 0
    for at in filled:  # down to the first three rows in succession that are plainly data
        head.append(at)
        words, values = shape.tally(rows[at])
        run = run + 1 if values and not words and shape.is_data(rows[at]) else 0
        if run == 3:
            break

    def hits(at: int) -> int:
        row = _uncommented(rows[at])
        if not shape.is_data(row):  # numbers are names only if every column has a name
            is_whole = sum(map(bool, row)) >= shape.width and shape.tally(row)[0]
            return len(wanted & {key(cell) for cell in row if is_whole or not is_value(cell)})
        if shape.is_stamped and shape.tally(row)[1] > 1:
            return 0
        return len(
            wanted & {key(c) for n, c in enumerate(row) if n not in shape.labels and is_word(c)}
        )

    def is_wordy(at: int) -> bool:
        words, values = shape.tally(rows[at])
        is_stamped_data = shape.is_stamped and shape.is_data(rows[at])
        is_wide = 2 * sum(map(bool, rows[at])) > shape.width
        return words >= max(values, 1) and is_wide and not is_stamped_data

    def names_time(row: Row) -> bool:
        return sum(map(is_word, row)) >= shape.width and any(map(is_time_name, row))

    if named := [at for at in head if hits(at) and shape.tally(rows[at])[0]]:
        header = max(named, key=lambda at: (hits(at), sum(map(bool, rows[at])), -at))
    elif wordy := [at for at in head if is_wordy(at)]:
        header = max(wordy, key=lambda at: (names_time(rows[at]), sum(map(is_word, rows[at]))))
    else:
        return Layout((), (), next((at for at in head if shape.is_data(rows[at])), 0))

    below = []
    for at in (at for at in head if at > header and shape.lead is not None):
        if shape.is_data(_without(missing, rows[at])):
            break
        below.append(at)
    # Numbers after a word are settings only in a short header, and if the word cannot be a label.
    if not shape.counts or len(below) > _SAMPLE:
        while below and shape.tally(rows[below[-1]])[1] >= max(shape.tally(rows[below[-1]])[0], 1):
            below.pop()
    return Layout(_uncommented(rows[header]), [rows[at] for at in below], max([header, *below]) + 1)


def _sample(rows: Sequence[Row], wanted: Set[str]) -> Sequence[Row]:
    """Return rows that are surely data: late ones, below the likeliest row of names."""
    texts = [at for at, row in enumerate(rows[:-1]) if not any(map(is_value, row))]

    def rank(at: int) -> tuple[int, int]:
        return len(wanted & set(map(key, rows[at]))), sum(map(is_word, rows[at]))

    names = max(texts, key=rank, default=None)
    rest = rows if names is None or not rank(names)[0] else rows[names + 1 :]
    return rest[len(rest) // 2 :][-_SAMPLE:]


def _shape(sample: Sequence[Row], missing: Set[str]) -> _Shape:
    width = max(map(len, sample), default=0)
    columns = [[row[c] for row in sample if c < len(row)] for c in range(width)]
    used = sum(map(any, columns))
    columns = [_without(missing, cells) for cells in columns]
    counts = [sum(map(is_value, cells)) for cells in columns]
    labels = {c for c, cells in enumerate(columns) if sum(map(is_word, cells)) > counts[c]}
    numeric = [c for c, count in enumerate(counts) if count and c not in labels]
    stamped = [
        c
        for c in numeric
        if 2 * sum(bool(cell and STAMP.fullmatch(cell)) for cell in columns[c]) > len(sample)
    ]
    lead = next(iter(stamped or numeric), None)
    leads = [] if lead is None else columns[lead]
    is_counter = bool(stamped) or (all(map(is_value, leads)) and len(set(leads)) == len(leads))
    return _Shape(labels if any(counts) else set(), lead, bool(stamped), is_counter, used)


def _without(missing: Set[str], cells: Row) -> list[str]:
    return ["" if is_word(cell) and key(cell) in missing else cell for cell in cells]


def make_table(
    source: str, layout: Layout, cells: pd.DataFrame, *, separator: str | None, keep_empty: bool
) -> Table:
    """Name the columns of the rows below a header, and drop what is not data."""
    names = [*layout.names, *[""] * cells.shape[1]][: cells.shape[1]]
    numbered = [clean(name) or str(c + 1) for c, name in enumerate(names)]
    table = Table(source, numbered, cells, _units(layout), separator)
    table.headings = {
        c: [row[c] for row in layout.below if c < len(row)] for c in range(len(names))
    }
    if settings := [row for row in layout.below if any(map(is_value, row))]:
        start = ", ".join(cell for cell in settings[0] if cell)[:60]
        table.notes.append(
            f"Took {len(settings)} row(s) with numbers for part of the header, such as {start!r}."
        )
    void = [
        c for c, name in enumerate(names) if not name and len(_empty_rows(cells[[c]])) == len(cells)
    ]
    table.cells = cells.drop(columns=void)
    _drop_footer(table)
    _drop_empty_rows(table, keep_empty)
    return table


def _uncommented(row: Row) -> list[str]:
    return [re.sub(r"^[#%]\s+(?=\S)", "", row[0]), *row[1:]]


def _units(layout: Layout) -> dict[int, str]:
    """Return the units in the row below the names that looks most like a row of units."""
    rows = [
        {
            c: unit
            for c, (name, cell) in enumerate(zip(layout.names, row, strict=False))
            if (unit := _unit(cell, name))
        }
        for row in layout.below
    ]
    best = max(rows, key=lambda units: sum(map(is_known_unit, units.values())), default={})
    if any(map(is_known_unit, best.values())):
        return best
    brief = (r for r in rows if all(len(u) <= _LONGEST_UNIT and " " not in u for u in r.values()))
    return next(filter(None, brief), {})


def _unit(cell: str, name: str) -> str:
    """Return the unit that a cell may state. A number, a rule or the name again is none."""
    if found := _BRACKETED.fullmatch(cell):
        inner = found[1] or found[2]
        if cell[0] in "[(" or (is_known_unit(inner) and not is_known_unit(cell)):
            cell = inner
    repeats = key(cell) == key(name) or (len(name) > 3 and key(name) in key(cell))
    is_none = is_value(cell) or not cell.strip("-=_:") or (repeats and not is_known_unit(cell))
    return "" if is_none else clean(cell)


def _empty_rows(cells: pd.DataFrame) -> np.ndarray:
    rows = np.arange(len(cells))
    for column in cells.columns:
        text = as_raw_text(cells[column] if len(rows) == len(cells) else cells[column].iloc[rows])
        maybe = np.flatnonzero(~ends_in_digit(text))
        rows = rows[maybe[is_blank(trim(text.take(maybe)))]]
        if not len(rows):
            break
    return rows


def _drop_empty_rows(table: Table, keep_inner: bool) -> None:
    cells = table.cells
    empty = _empty_rows(cells)
    if cells.shape[1] == 1 and table.separator:  # "" is how programs write a lone empty cell
        empty = empty[(cells.iloc[empty, 0] != "").fillna(True).to_numpy(bool)]
    if not len(empty):
        return
    keep = np.ones(len(cells), bool)
    keep[empty] = False
    within = np.maximum.accumulate(keep) & np.maximum.accumulate(keep[::-1])[::-1]
    inner = np.flatnonzero(within & ~keep)
    double_spaced = len(inner) > 2 and not (keep[1:] & keep[:-1]).any()
    if keep_inner:
        keep = within
    elif len(inner) and not double_spaced:
        if cells.shape[1] == 1:
            raise ValueError(
                f"{table.source}, {table.line(inner[0])} is empty, and with one column that may be "
                f"an unmeasured sample. If it is, give {option('missing', '')}; if not, delete it."
            )
        table.notes.append(
            f"Skipped {len(inner):,} empty row(s), the first at {table.line(inner[0])}; "
            f"if they are unmeasured samples with no time, give {option('missing', '')}."
        )
    table.cells = cells[keep]


def _drop_footer(table: Table) -> None:
    """Drop closing rows that are a total or a remark."""
    tail = [[spell(cell) for cell in row] for row in table.cells.iloc[-30:].to_numpy(object)]
    footer = None
    for at in range(len(tail) - 1, 0, -1):
        row = tail[at]
        if not any(row):
            continue
        column, first = next((c, cell) for c, cell in enumerate(row) if cell)
        remark = len(row) > 1 and is_word(first) and not any(row[1:])
        usual = sum(other[column] == first for other in tail) > 1
        if usual or not (remark or _TOTAL.fullmatch(first)):
            break
        footer = at - len(tail)
    if footer:
        table.notes.append(f"Skipped the totals or remarks from {table.line(footer)} on.")
        table.cells = table.cells.iloc[:footer]
