"""Sheets in which each tag has a time column of its own, side by side."""

from collections.abc import Set
from dataclasses import replace

import numpy as np

from ._cells import Table, as_text, is_blank
from ._names import is_time_name, key
from ._times import looks_like_stamps

_SAMPLE = 1000  # rows


def split_sections(table: Table, wanted: Set[str]) -> list[Table]:
    """Return a table for each time column that has wanted columns after it, if the times differ."""
    starts = [c for c in table.columns if _is_time(table, c, wanted)]
    starts = [column for column in starts if column - 1 not in starts]
    if len(starts) < 2 or any(key(name) in wanted for name in table.names[: starts[0]]):
        return [table]
    ends = [*starts[1:], len(table.names)]
    spans = [range(start, end) for start, end in zip(starts, ends, strict=True)]
    spans = [span for span in spans if wanted & {key(table.names[column]) for column in span}]
    if all(table.cells[span[0]].equals(table.cells[starts[0]]) for span in spans):
        names = [
            "" if column in starts[1:] and name == table.names[starts[0]] else name
            for column, name in enumerate(table.names)
        ]
        return [replace(table, names=names, cells=table.cells.drop(columns=starts[1:]))]
    return [_section(table, span) for span in spans]


def _is_time(table: Table, column: int, wanted: Set[str]) -> bool:
    name = table.names[column]
    if key(name) in wanted or not (is_time_name(name) or name == str(column + 1)):
        return False
    cells = table.cells[column].iloc[:_SAMPLE].dropna()
    if not looks_like_stamps(cells) and table.names.count(name) == 1:
        return False
    stated = [cell for cell in as_text(cells).to_pylist() if cell]
    return 2 * len(set(stated)) > len(stated)


def _section(table: Table, span: range) -> Table:
    cells = table.cells[[column for column in table.columns if column in span]]
    filled = np.any([~is_blank(as_text(cells[column])) for column in cells.columns], axis=0)
    names = [name if column in span else "" for column, name in enumerate(table.names)]
    return replace(table, names=names, cells=cells.iloc[np.flatnonzero(filled)])
