"""Long exports, in which each line holds a time, a tag and that tag's value."""

import re
from collections.abc import Set
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
import pandas as pd
import pyarrow as pa

from ._cells import Table, as_raw_text, as_text, distinct, is_blank, is_value, is_word
from ._names import clean, is_time_name, key, words
from ._quality import is_quality_name
from ._times import looks_like_stamps

_TAG = re.compile(
    r"(tag|variable|signal|sensor|channel|parameter|point|item|metric)(name|id)?|name"
)
_VALUE = re.compile(r"\w*(value|wert)|val|v|valeur|valor|reading|result|measurement|data")
_UNIT = re.compile(r"(eng|engineering)?units?(ofmeasure)?|uom|eu|einheit")
_AS_COMMON = 0.9  # two tags that one scanner logs, such as "T" and "t", have nearly equal counts
_SAMPLE = 50  # rows that show what a column holds


@dataclass(frozen=True, eq=False)
class Tags:
    """The columns of a long export, and each row's tag as a position in ``names``."""

    column: int
    value: int
    unit: int | None
    names: list[str]
    codes: np.ndarray

    def rows(self, tag: int) -> np.ndarray:
        """Return the rows of one tag."""
        return np.flatnonzero(self.codes == tag)


def find_tags(table: Table, wanted: Set[str], taken: Set[str]) -> Tags | None:
    """Return a table's tags if it is a long export.

    Args:
        table: Any table.
        wanted: The keys of the inputs and outputs.
        taken: The keys of the batch and time columns.
    """
    free = [column for column in table.columns if key(table.names[column]) not in taken]
    named = [column for column in free if key(table.names[column]) in wanted]
    titled = [column for column in free if _is_called(_TAG, table.names[column])]
    if named:
        for other in set(titled) - set(named):
            if key(table.names[named[0]]) == "value" and table.cells[other].nunique() > 1:
                tags = _as_tags(table, other, named[0], free).names
                raise ValueError(
                    f"{table.source} is a long export (time, tag, value), so name its tags in "
                    f"place of {table.names[named[0]]!r}: {', '.join(map(repr, tags[:20]))}."
                )
        return None
    worded = [column for column in free[:20] if all(map(is_word, _sample(table, column)[:5]))]
    holding = (
        column
        for column in dict.fromkeys([*titled, *worded])
        if wanted & set(map(key, distinct(table.cells[column])[0]))
    )
    column = next(holding, None)
    values = [c for c in free if c != column and _is_called(_VALUE, table.names[c])]
    if column is None:  # still a long export if it says so, and the error can list its tags
        return _as_tags(table, titled[0], values[0], free) if titled and values else None
    values = [c for c in values if words(table.names[c]) == ["value"]] or values
    values = values or [c for c in free if c != column and _holds_measurements(table, c)]
    if len(values) != 1:
        raise ValueError(
            f"{table.source} is a long export with its tags in column {table.names[column]!r}, "
            "but it is unclear which column holds their values; name that one 'value'."
        )
    return _as_tags(table, column, values[0], free)


def name_after_file(table: Table, wanted: Set[str]) -> None:
    """Name the column "value" of a file such as FIC101.csv after its tag, if that is wanted."""
    values = [column for column in table.columns if _is_called(_VALUE, table.names[column])]
    tag = clean(PurePath(table.source).stem)
    if len(values) == 1 and key(tag) in wanted and not wanted & set(map(key, table.names)):
        table.names[values[0]] = tag


def units_of(table: Table, tags: Tags, rows: np.ndarray) -> list[str]:
    """Return the units that a tag's rows state."""
    if tags.unit is None:
        return []
    return [unit for unit in distinct(table.cells[tags.unit].iloc[rows])[0] if unit]


def _as_tags(table: Table, column: int, value: int, free: list[int]) -> Tags:
    spellings, codes = distinct(table.cells[column])
    merged, names = pd.factorize(_usual_spellings(spellings, np.bincount(codes)))
    unit = next((c for c in free if _is_called(_UNIT, table.names[c])), None)
    for often_read in {value, unit} - {None}:  # rows are taken faster from one piece
        if isinstance(table.cells[often_read].dtype, pd.ArrowDtype) and table.separator:
            whole = pa.chunked_array([as_raw_text(table.cells[often_read])])
            table.cells[often_read] = pd.arrays.ArrowExtensionArray(whole)
    if "" in names:
        untagged = np.flatnonzero(merged[codes] == names.get_loc(""))
        if len(stray := untagged[~is_blank(as_text(table.cells[value].iloc[untagged]))]):
            raise table.fault(stray[0], value, "has no tag; write the tag on every line.")
    small = merged.astype(np.min_scalar_type(len(names)))
    return Tags(column, value, unit, list(names), small[codes])


def _usual_spellings(spellings: list[str], counts: np.ndarray) -> pd.Series:
    """Take "pv" and "PV." for a commoner "PV". One that is about as common is a tag of its own."""
    usual: dict[str, int] = {}
    names = list(map(clean, spellings))
    for at in np.argsort(-counts, kind="stable").tolist():
        commonest = usual.setdefault(key(names[at]).rstrip("."), at)
        if counts[at] < _AS_COMMON * counts[commonest]:
            names[at] = names[commonest]
    return pd.Series(names)


def _is_called(pattern: re.Pattern[str], name: str) -> bool:
    return bool(pattern.fullmatch("".join(words(name))))


def _sample(table: Table, column: int) -> list[str]:
    return as_text(table.cells[column].iloc[:_SAMPLE]).to_pylist()


def _holds_measurements(table: Table, column: int) -> bool:
    name = table.names[column]
    if is_time_name(name) or is_quality_name(name) or looks_like_stamps(table.cells[column]):
        return False
    return any(map(is_value, _sample(table, column)))
