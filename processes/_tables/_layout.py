"""Telling a sheet's data from the titles, names, units, empty rows and totals around it."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ._cells import Table, as_raw_text, ends_in_digit, is_blank, is_value, is_word, spell, trim
from ._names import clean, key

HEAD = 500  # rows in which the header is looked for

_FREE_NUMBER = re.compile(r"(^|\s)[-+]?[\d.,]*\d(\s|$)")
_TOTAL = re.compile(
    r"((grand |sub)?totals?|summe?|gesamt|average|avg|mean|median|min(imum)?|max(imum)?|count"
    r"|std\.? ?(dev)?)\W*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    """The cells of the rows of names and units, if any, and the position of the first data row."""

    names: Sequence[str]
    units: Sequence[str]
    start: int


def find_layout(rows: Sequence[Sequence[str]], wanted: Set[str]) -> Layout:
    """Find the header among the leading rows. Among candidates, the wanted names decide."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    sample = [rows[at] for at in filled[len(filled) // 2 :][-20:]]
    width = max((len(row) for row in sample), default=0)
    columns = [[row[c] for row in sample if c < len(row)] for c in range(width)]
    labels = {c for c, cs in enumerate(columns) if sum(map(is_word, cs)) > sum(map(is_value, cs))}
    if not any(is_value(cell) for row in sample for cell in row):
        labels = set()

    def tally(at: int) -> tuple[int, int]:
        cells = [cell for c, cell in enumerate(rows[at]) if c not in labels]
        return sum(map(is_word, cells)), sum(map(is_value, cells))

    counts: dict[int, tuple[int, int]] = {}
    run = 0
    for at in filled:  # down to the first three rows in succession that are plainly data
        words, values = counts[at] = tally(at)
        run = run + 1 if values and not words else 0
        if run == 3:
            break

    def hits(at: int) -> int:
        names = {key(cell) for cell in _uncommented(rows[at]) if not is_value(cell)}
        return len(names & wanted)

    used = sum(any(cells) for cells in columns)
    named = [at for at in counts if counts[at][0] and hits(at)]
    wordy = [
        at
        for at, (words, values) in counts.items()
        if words >= max(values, 1) and 2 * sum(map(bool, rows[at])) > used
    ]
    if named:
        header = max(named, key=lambda at: (hits(at), sum(map(bool, rows[at])), -at))
    elif wordy:
        header = max(wordy, key=lambda at: sum(map(is_word, rows[at])))
    else:
        data = (
            at for at, (words, values) in counts.items() if values > words or not (words or labels)
        )
        return Layout((), (), next(data, 0))

    below = []  # units, descriptions, rules
    for at in (at for at in counts if at > header):
        dashes = len(rows[at]) > 1 and set(rows[at]) - {""} == {"-"}
        wordless = not counts[at][0] and not dashes
        if wordless or any(is_value(cell) or _FREE_NUMBER.search(cell) for cell in rows[at]):
            break
        below.append(at)
    below = below if any(values for _, values in counts.values()) else []
    units = [rows[at] for at in below if "".join(rows[at]).strip("-=_:")]
    briefest = min(units, key=lambda row: max(12, *map(len, row)), default=())
    return Layout(_uncommented(rows[header]), briefest, max([header, *below]) + 1)


def make_table(
    source: str, layout: Layout, cells: pd.DataFrame, *, separator: str | None, keep_empty: bool
) -> Table:
    """Name the columns of the rows below a header, and drop what is not data."""
    names = [*layout.names, *[""] * cells.shape[1]][: cells.shape[1]]
    units = {c: unit for c, cell in enumerate(layout.units) if (unit := _bare(cell))}
    numbered = [clean(name) or str(c + 1) for c, name in enumerate(names)]
    table = Table(source, numbered, cells, units, separator)
    void = [
        c for c, name in enumerate(names) if not name and len(_empty_rows(cells[[c]])) == len(cells)
    ]
    table.cells = cells.drop(columns=void)
    _drop_footer(table)
    _drop_empty_rows(table, keep_empty)
    return table


def _uncommented(row: Sequence[str]) -> list[str]:
    return [re.sub(r"^[#%]\s+(?=\S)", "", row[0]), *row[1:]]


def _bare(unit: str) -> str:
    return clean(re.sub(r"^\[(.*)\]$|^\(([^()]*)\)$", r"\1\2", unit))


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
                'an unmeasured sample. If it is, give --missing ""; if not, delete it.'
            )
        table.notes.append(
            f"Skipped {len(inner):,} empty row(s), the first at {table.line(inner[0])}; "
            '--missing "" keeps them as unmeasured samples.'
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
