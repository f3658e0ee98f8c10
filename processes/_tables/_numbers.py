"""Turning cells into numbers, correctly rounded."""

import contextlib
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ._cells import MARKERS, Table, as_text, matches

_GROUPING = r" '’\x{a0}\x{202f}"
_SPELLING = {
    mark: rf"[-+]?(?:(?:\d+|[1-9]\d?\d?(?:[{other}{_GROUPING}]\d{{3}})+)(?:[{mark}]\d*)?"
    rf"|[{mark}]\d+)(?:e[-+]?\d+)?"
    for mark, other in (".,", ",.")
}
_SWITCHES = {"true": "1", "false": "0", "on": "1", "off": "0"}


class NumberReader:
    """Reads the columns of one table, which share a decimal mark and markers for holes."""

    def __init__(self, table: Table, decimal: str | None, missing: Sequence[str] = ()) -> None:
        self.table = table
        self.decimal = decimal
        self.markers = pa.array(sorted(MARKERS | {value.strip().lower() for value in missing}))
        self.sentinels = []
        for value in missing:
            with contextlib.suppress(ValueError):
                self.sentinels.append(float(value.replace(",", ".")))

    def read(self, column: int) -> np.ndarray:
        """Return a column's values, NaN where unmeasured."""
        cells = self.table.cells[column]
        if isinstance(cells.dtype, pd.CategoricalDtype):
            cells = cells.astype(object)
        if cells.dtype.kind in "biuf":
            values = cells.to_numpy(float, na_value=np.nan, copy=True)
        elif cells.dtype == object:  # a true number is not subject to any decimal mark
            typed = np.array([isinstance(cell, Real | Decimal) for cell in cells], bool)
            values = self._parse(as_text(cells.where(~typed, "")), column)
            values[typed] = cells[typed].to_numpy(float)
        else:
            values = self._parse(as_text(cells), column)
        narrow = np.float32 if cells.dtype == np.float32 else float
        marked = np.isinf(values) | np.isin(values, np.array(self.sentinels, narrow))
        self._report(column, [f"{value:g}" for value in np.unique(values[marked])], marked.sum())
        values[marked] = np.nan
        return values

    def _parse(self, text: pa.Array, column: int) -> np.ndarray:
        if (self.decimal or self._table_marks) in (".", "") and self.table.separator != ";":
            with contextlib.suppress(pa.ArrowInvalid):
                return _cast(pc.if_else(pc.equal(text, ""), None, text))
        text = self._without_markers(text, column)
        mark = self.decimal or self._find_mark(text, column)
        odd = ~matches(text, _SPELLING[mark] + "|nan")
        if odd.any():
            row = odd.argmax()
            if matches(text[row : row + 1], "|".join(_SPELLING.values()))[0]:
                problem = f"does not fit the decimal mark {mark!r}; correct it, or give --decimal."
            else:
                problem = "is not a number; correct it, or give it to --missing if it marks a hole."
            raise self.table.fault(row, column, problem)
        text = pc.replace_substring(text, "," if mark == "." else ".", "")
        text = pc.replace_substring(text, ",", ".")
        try:
            return _cast(text)
        except pa.ArrowInvalid:
            return _cast(pc.replace_substring_regex(text, f"[{_GROUPING}]", ""))

    def _without_markers(self, text: pa.Array, column: int) -> pa.Array:
        """Return the cells with "nan" for markers, and unusual digits and signs made plain."""
        odd = pc.invert(pc.match_substring_regex(text, r"^-?[\d.,]*\d(?:[eE][-+]?\d+)?$"))
        cells = text.filter(odd).dictionary_encode()
        words = cells.dictionary
        marked = np.asarray(pc.is_in(pc.utf8_lower(words), self.markers))
        named = marked & ~matches(words, "|nan")
        self._report(
            column, words.filter(named).to_pylist(), named[np.asarray(cells.indices)].sum()
        )
        plain = [
            "nan" if hole else _plain(word)
            for word, hole in zip(words.to_pylist(), marked, strict=True)
        ]
        return pc.replace_with_mask(text, odd, pa.array(plain, pa.string()).take(cells.indices))

    def _find_mark(self, text: pa.Array, column: int) -> str:
        """Go by the column's own cells, and where these allow either mark, by the table's."""
        if marks := _marks(text[:1000]) or _marks(text):
            return marks[0]
        commas, points = (matches(text, rf"[-+]?[\d ]+[{mark}]\d+") for mark in ",.")
        if len(self._table_marks) == 1 or not (commas.any() or points.any()):
            return self._table_marks[:1] or "."
        # 987 beside 1.234, and never 1.23, is how a file with semicolons groups thousands.
        grouped = self.table.separator == ";" and matches(text, r"-?\d{2,3}").any()
        if commas.any() or grouped or self._table_marks:
            problem = "may have a decimal mark or a thousands mark; give --decimal . or --decimal ,"
            raise self.table.fault((commas | points).argmax(), column, problem)
        return "."

    @cached_property
    def _table_marks(self) -> str:
        if not self.table.separator:
            return ""
        head = self.table.cells.iloc[:200, :200]
        return _marks(pa.concat_arrays([as_text(head[column]) for column in head.columns]))

    def _report(self, column: int, markers: list[str], count: int) -> None:
        if count:
            listed = ", ".join(map(repr, markers[:5]))
            name = self.table.names[column]
            self.table.notes.append(f"{name!r}: took {count:,} cell(s) of {listed} as unmeasured.")


def _marks(text: pa.Array) -> str:
    """Return the decimal marks that some cell cannot be read without, the commoner first."""
    point, comma = (matches(text, _SPELLING[mark]) for mark in ".,")
    votes = {".": (point & ~comma).sum(), ",": (comma & ~point).sum()}
    return "".join(sorted((mark for mark in votes if votes[mark]), key=lambda mark: -votes[mark]))


def _plain(word: str) -> str:
    word = word.lower()
    return _SWITCHES.get(word) or word.replace("−", "-").replace("d", "e")  # Fortran writes 1d3


def _cast(text: pa.Array) -> np.ndarray:
    return text.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
