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

from .._advice import option
from ._cells import BAD, BLANKS, MARKERS, Table, as_raw_text, bounds, ends_in_digit, matches, trim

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
        self.sentinels = []
        for value in missing:
            with contextlib.suppress(ValueError):
                self.sentinels.append(float(value.replace(",", ".")))

    def read(self, column: Table) -> np.ndarray:
        """Return the values in a table of one column: NaN where empty, `BAD` where marked.

        Threads may read columns at once.
        """
        cells = column.cells[0]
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
        marked = np.isinf(values) if cells.dtype.kind == "f" else values == -np.inf
        for sentinel in np.array(
            self.sentinels, np.float32 if cells.dtype == np.float32 else float
        ):
            marked |= values == sentinel
        if not marked.any():
            return values
        _report(column, pa.array(values[marked]))
        return np.where(marked, BAD, values)

    def _parse(self, text: pa.Array, column: Table) -> np.ndarray:
        head = trim(text[:_SAMPLE])
        if not head.equals(text[:_SAMPLE].fill_null("")):
            text = trim(text)
        mark = self.decimal or _marks(head)[:1]
        if not mark and self.table.separator != ";" and "," not in self._table_marks:
            mark = "."
        with contextlib.suppress(pa.ArrowInvalid):
            if mark:
                values, rest = _cast_plain(text, mark)
                others = trim(text.take(rest))
                if self._is_marker(others).all():
                    _report(column, others)
                    return _with_holes(values, rest, others)
        return self._parse_any(trim(text), column)

    def _parse_any(self, text: pa.Array, column: Table) -> np.ndarray:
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
                problem = f"does not fit the decimal mark {mark!r}; correct it, or give "
                problem += f"{option('decimal')}."
            else:
                problem = "is not a number; correct it, or give it to "
                problem += f"{option('missing')} if it stands for a failed measurement."
            raise column.fault(row, 0, problem)
        _report(column, original.filter(holes))
        text = pc.replace_substring_regex(text, f"[{',.'.replace(mark, '')}{_GROUPING}]", "")
        values = np.asarray(pc.replace_substring(text, ",", ".").cast(pa.float64()))
        return _with_holes(values, np.flatnonzero(holes), original.filter(holes))

    def _is_marker(self, text: pa.Array) -> np.ndarray:
        return np.asarray(pc.is_in(pc.utf8_lower(text), self.markers))

    def _find_mark(self, text: pa.Array, column: Table) -> str:
        """Go by the column's own cells, and where these allow either mark, by the table's."""
        if marks := _marks(text[:_SAMPLE]) or _marks(text):
            return marks[0]
        commas, points = (matches(text, rf"[-+]?[\d ]+[{mark}]\d+") for mark in ",.")
        if len(self._table_marks) == 1 or not (commas.any() or points.any()):
            return self._table_marks[:1] or "."
        # 987 beside 1.234, and never 1.23, is how a file with semicolons groups thousands.
        grouped = self.table.separator == ";" and matches(text, r"-?\d{2,3}").any()
        if commas.any() or grouped or self._table_marks:
            choices = f"{option('decimal', '.')} or {option('decimal', ',')}"
            problem = f"may have a decimal mark or a thousands mark; give {choices}"
            raise column.fault((commas | points).argmax(), 0, problem)
        return "."

    @cached_property
    def _table_marks(self) -> str:
        head = self.table.cells.iloc[:_SAMPLE, :100].to_numpy(object).ravel()
        return _marks(trim(pa.array([cell for cell in head if isinstance(cell, str)], pa.string())))


def _report(column: Table, holes: pa.Array) -> None:
    markers = holes.cast(pa.string())
    markers = markers.filter(~matches(markers, "|nan"))
    if len(markers):
        listed = ", ".join(map(repr, markers.unique()[:5].to_pylist()))
        note = f"took {len(markers):,} cell(s) of {listed} as unmeasured."
        column.notes.append(f"{column.names[0]!r}: {note}")


def _with_holes(values: np.ndarray, holes: np.ndarray, markers: pa.Array) -> np.ndarray:
    if len(holes):
        values = np.require(values, requirements="W")
        values[holes] = np.where(pc.is_in(pc.utf8_lower(markers), pa.array(BLANKS)), np.nan, BAD)
    return values


def _marks(text: pa.Array) -> str:
    """Return the decimal marks that some cell cannot be read without, the commoner first."""
    point, comma = (matches(text, _SPELLING[mark]) for mark in ".,")
    votes = {".": (point & ~comma).sum(), ",": (comma & ~point).sum()}
    return "".join(sorted((mark for mark in votes if votes[mark]), key=lambda mark: -votes[mark]))


def _cast_plain(text: pa.Array, mark: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells that end in a digit as numbers, and the positions of the others."""
    plain, data = ends_in_digit(text), text.buffers()[2]
    if mark == "," and plain.any():  # swapped, so that a point fails
        data = pa.py_buffer(data.to_pybytes().translate(bytes.maketrans(b",.", b".,")))
    buffers = [
        pa.py_buffer(np.packbits(plain, bitorder="little")),
        pa.py_buffer(bounds(text)),
        data,
    ]
    values = pa.Array.from_buffers(text.type, len(text), buffers).cast(pa.float64())
    return values.to_numpy(zero_copy_only=False), np.flatnonzero(~plain)
