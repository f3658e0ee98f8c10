"""A table as it was saved, and what its cells look like."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# What programs write in place of an empty cell.
BLANKS = frozenset(("", "-", "--", "---", "–", "—", ".", "nan", "-nan", "nat", "null", "none")) | {
    "na",
    "n/a",
    "n.a.",
    "<na>",
    "#n/a",
    "#na",
    "#nv",
}
# Those, and what historians, loggers and spreadsheets write where a measurement failed.
MARKERS = BLANKS | frozenset(
    (  # noqa: SIM905
        "?|missing|no data|nodata|inf|-inf|+inf|infinity|-infinity|bad|bad input|bad value|bad data"
        "|bad quality|error|err|invalid|i/o timeout|comm fail|calc failed|scan off|shutdown"
        "|intf shut|pt created|no sample|no result|not connect|configure|out of serv|over range"
        "|under range|offline|#value!|#wert!|#div/0!|#num!|#ref!|#name?|#null!|1.#qnan|-1.#ind"
        "|1.#inf|-1.#inf"
    ).split("|")
)
BAD = np.inf  # a failed measurement, which ends a hold; an empty cell is NaN, and does not
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
NUMBER = re.compile(r"[-+−]?[.,]?\d+(?:[.,'’\xa0\u202f]\d+)*\.?(?:[ed][-+−]?\d+)?", re.IGNORECASE)
STAMP = re.compile(
    rf"(?:\d{{1,4}}[-./]\d\d?[-./]\d{{1,4}}|\d{{4}}[-/]\d\d|(?:\d\d?[-. ]*)?{MONTH}[- ]\d{{1,4}}"
    rf"(?:,? \d{{4}})?|\d\d?[-. ]+{MONTH}|\d\d?[-./]\d\d?\.?(?= +\d+:))?"  # or with no year
    r"(?:(?:^|,?[ T_]+)\d+:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?"
    r"(?: ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?))?)?",
    re.IGNORECASE,
)


@dataclass(eq=False)
class Table:
    """The data rows of one source, not yet interpreted.

    Attributes:
        source: What messages call it.
        cells: Columns labelled by position, indexed by the row numbers that the user sees.
        headings: All that stands above a column, from its name down.
        uncomputed: The first row, as the user sees it, in which a column has a bare formula.
        separator: What parts the cells, if they come from a text file.
        notes: What the user should be told. Each stage of reading adds to it.
    """

    source: str
    names: list[str]
    cells: pd.DataFrame
    units: dict[int, str] = field(default_factory=dict)
    separator: str | None = None
    notes: list[str] = field(default_factory=list)
    headings: dict[int, list[str]] = field(default_factory=dict)
    uncomputed: dict[int, int] = field(default_factory=dict)

    @property
    def columns(self) -> list[int]:
        """The positions of the columns that have a name or a value."""
        return [int(column) for column in self.cells.columns]

    def title(self, columns: Sequence[int]) -> str:
        """Return the names of some columns, as a user would list them."""
        return ",".join(self.names[column] for column in columns)

    def alone(self, column: int) -> "Table":
        """Return a table of just one column, with notes of its own."""
        cells = self.cells[column].to_frame(0)
        return Table(self.source, [self.names[column]], cells, separator=self.separator)

    def check_computed(self, columns: Sequence[int]) -> None:
        """Refuse columns with formulas whose values the workbook does not hold."""
        for column in sorted(self.uncomputed.keys() & set(columns)):
            raise ValueError(
                f"{self.source}, row {self.uncomputed[column]}, column {self.names[column]!r} has "
                "a formula with no stored value; open the workbook in a spreadsheet, and save it."
            )

    def line(self, row: int | np.integer) -> str:
        """Name the row at a position, as an editor or a spreadsheet numbers it."""
        return f"{'line' if self.separator else 'row'} {self.cells.index[int(row)]}"

    def fault(self, row: int | np.integer, column: int, problem: str) -> ValueError:
        """Return the error for one cell, whose text is followed by ``problem``."""
        cell = spell(self.cells[column].iloc[int(row)])[:60]
        place = f"{self.source}, {self.line(row)}, column {self.names[column]!r}"
        return ValueError(f"{place}: {cell!r} {problem}")


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or a time of day."""
    return bool(cell and (NUMBER.fullmatch(cell) or STAMP.fullmatch(cell)))


def is_word(cell: str) -> bool:
    """Whether a cell is text that stands neither for a value nor for the lack of one."""
    return cell.lower() not in MARKERS and not is_value(cell)


def spell(cell: object) -> str:
    """Return any cell as text."""
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float):
        return "" if np.isnan(cell) else repr(float(cell)).removesuffix(".0")
    return "" if cell is None or cell is pd.NA or cell is pd.NaT else str(cell).strip()


def as_raw_text(cells: pd.Series) -> pa.Array:
    """Return a column as text, which may hold nulls and padding."""
    if cells.dtype == object or not pd.api.types.is_string_dtype(cells.dtype):
        return pa.array([spell(cell) for cell in cells.tolist()], pa.string())
    text = pa.array(cells).cast(pa.string())
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def trim(text: pa.Array) -> pa.Array:
    """Return text without padding or nulls."""
    return pc.utf8_trim(text.fill_null(""), ' \t\r\n"\xa0\u3000')


def as_text(cells: pd.Series) -> pa.Array:
    """Return a column as trimmed text, with no nulls."""
    return trim(as_raw_text(cells))


def distinct(cells: pd.Series) -> tuple[list[str], np.ndarray]:
    """Return a column's different cells as text, and each row's position among them."""
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    return as_text(pd.Series(values)).to_pylist(), codes


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """Return which cells match the pattern from end to end."""
    return np.asarray(pc.match_substring_regex(text, f"^(?:{pattern})$", ignore_case=True))


def is_blank(text: pa.Array) -> np.ndarray:
    """Return which cells are empty."""
    return np.asarray(pc.equal(text, ""))


def bounds(text: pa.Array) -> np.ndarray:
    """Return where in the array's data buffer each cell starts, and where the last one ends."""
    return np.frombuffer(text.buffers()[1], np.int32)[text.offset :][: len(text) + 1]


def ends_in_digit(text: pa.Array) -> np.ndarray:
    """Return which cells end in a digit. Arrow's own string functions are ten times slower."""
    edges = bounds(text)
    filled = edges[1:] > edges[:-1]
    if not filled.any():
        return filled
    last = np.frombuffer(text.buffers()[2], np.uint8).take(edges[1:] - 1)
    return filled & (last >= ord("0")) & (last <= ord("9")) & np.asarray(text.is_valid())
