"""Turning cells into numbers, correctly rounded."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ._cells import MARKERS, Table, as_raw_text, bounds, ends_in_digit, matches, trim

_GROUPING = r" '’\x{a0}\x{202f}"
_SPELLING = {
    mark: rf"[-+]?(?:(?:\d+|[1-9]\d?\d?(?:[{other}{_GROUPING}]\d{{3}})+)(?:[{mark}]\d*)?"
    rf"|[{mark}]\d+)(?:e[-+]?\d+)?"
    for mark, other in (".,", ",.")
}
_RESPELLINGS = {"^(true|on)$": "1", "^(false|off)$": "0", "−": "-", "d": "e"}  # Fortran writes 1d3
_SAMPLE = 200  # rows


class NumberReader:
    """Reads the columns of one table, which share a decimal mark and markers for holes."""

    def __init__(self, table: Table, decimal: str | None, missing: Sequence[str] = ()) -> None:
        self.table = table
        self.decimal = decimal
        self.markers = pa.array(sorted(MARKERS | {value.strip().lower() for value in missing}))
        self.notes: dict[int, list[str]] = defaultdict(list)
        self.sentinels = []
        for value in missing:
            with contextlib.suppress(ValueError):
                self.sentinels.append(float(value.replace(",", ".")))

    def read(self, column: int) -> np.ndarray:
        """Return a column's values, NaN where unmeasured. Threads may read columns at once."""
        cells = self.table.cells[column]
        if isinstance(cells.dtype, pd.CategoricalDtype):
            cells = cells.astype(object)
        if cells.dtype.kind in "biuf":
            values = cells.to_numpy(float, na_value=np.nan)
        elif cells.dtype == object:  # a true number is not subject to any decimal mark
            typed = np.array([isinstance(cell, Real | Decimal) for cell in cells], bool)
            values = self._parse(as_raw_text(cells.where(~typed, "")), column).copy()
            values[typed] = cells[typed].to_numpy(float)
        else:
            values = self._parse(as_raw_text(cells), column)
        marked = np.isinf(values)
        for sentinel in np.array(
            self.sentinels, np.float32 if cells.dtype == np.float32 else float
        ):
            marked |= values == sentinel
        if not marked.any():
            return values
        self._report(column, pa.array(values[marked]))
        return np.where(marked, np.nan, values)

    def _parse(self, text: pa.Array, column: int) -> np.ndarray:
        head = trim(text[:_SAMPLE])
        if not head.equals(text[:_SAMPLE].fill_null("")):
            text = trim(text)
        mark = self.decimal or _marks(head)[:1]
        if not mark and self.table.separator != ";" and "," not in self._table_marks:
            mark = "."
        with contextlib.suppress(pa.ArrowInvalid):
            if mark:
                values, others = _cast_plain(text, mark)
                if self._is_marker(others).all():
                    self._report(column, others)
                    return values
        return self._parse_any(trim(text), column)

    def _parse_any(self, text: pa.Array, column: int) -> np.ndarray:
        """Read every spelling of a number, slowly, or name the first cell that is none."""
        holes, original = self._is_marker(text), text
        text = pc.utf8_lower(pc.if_else(holes, "0", text))
        for old, new in _RESPELLINGS.items():
            text = pc.replace_substring_regex(text, old, new)
        mark = self.decimal or self._find_mark(text, column)
        odd = ~matches(text, _SPELLING[mark])
        if odd.any():
            row = odd.argmax()
            if matches(text[row : row + 1], "|".join(_SPELLING.values()))[0]:
                problem = f"does not fit the decimal mark {mark!r}; correct it, or give --decimal."
            else:
                problem = "is not a number; correct it, or give it to --missing if it marks a hole."
            raise self.table.fault(row, column, problem)
        self._report(column, original.filter(holes))
        text = pc.replace_substring_regex(text, f"[{',.'.replace(mark, '')}{_GROUPING}]", "")
        return np.where(holes, np.nan, pc.replace_substring(text, ",", ".").cast(pa.float64()))

    def _is_marker(self, text: pa.Array) -> np.ndarray:
        return np.asarray(pc.is_in(pc.utf8_lower(text), self.markers))

    def _find_mark(self, text: pa.Array, column: int) -> str:
        """Go by the column's own cells, and where these allow either mark, by the table's."""
        if marks := _marks(text[:_SAMPLE]) or _marks(text):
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
        head = self.table.cells.iloc[:_SAMPLE, :100].to_numpy(object).ravel()
        return _marks(trim(pa.array([cell for cell in head if isinstance(cell, str)], pa.string())))

    def _report(self, column: int, holes: pa.Array) -> None:
        markers = holes.cast(pa.string())
        markers = markers.filter(~matches(markers, "|nan"))
        if len(markers):
            listed = ", ".join(map(repr, markers.unique()[:5].to_pylist()))
            note = f"took {len(markers):,} cell(s) of {listed} as unmeasured."
            self.notes[column] += [f"{self.table.names[column]!r}: {note}"]


def _marks(text: pa.Array) -> str:
    """Return the decimal marks that some cell cannot be read without, the commoner first."""
    point, comma = (matches(text, _SPELLING[mark]) for mark in ".,")
    votes = {".": (point & ~comma).sum(), ",": (comma & ~point).sum()}
    return "".join(sorted((mark for mark in votes if votes[mark]), key=lambda mark: -votes[mark]))


def _cast_plain(text: pa.Array, mark: str) -> tuple[np.ndarray, pa.Array]:
    """Return the cells that end in a digit as numbers, and the others as text."""
    plain, data = ends_in_digit(text), text.buffers()[2]
    if mark == "," and plain.any():  # swapped, so that a point fails
        data = pa.py_buffer(data.to_pybytes().translate(bytes.maketrans(b",.", b".,")))
    buffers = [
        pa.py_buffer(np.packbits(plain, bitorder="little")),
        pa.py_buffer(bounds(text)),
        data,
    ]
    values = pa.Array.from_buffers(text.type, len(text), buffers).cast(pa.float64())
    return values.to_numpy(zero_copy_only=False), trim(text.take(np.flatnonzero(~plain)))
