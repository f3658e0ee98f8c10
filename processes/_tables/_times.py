"""Turning time columns into numbers."""

import contextlib
import re
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ._cells import MONTH, STAMP, Table, as_raw_text, as_text, is_blank, trim
from ._format import DateOrder, TableFormat
from ._numbers import NumberReader

SECOND = 1e6  # dates are held as microseconds since 1970, which floats count exactly
DAY = 86400 * SECOND

_PARTS = (
    r"(?i)^(?P<day>.*?)[ ,T_]*(?:(?P<h>\d+):(?P<m>\d\d)(?::(?P<s>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?$"
)
_COMPACT = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_NOT_A_TIME = "is not a time; write numbers, or dates such as 2024-01-31 14:05:00."


class AmbiguousDatesError(ValueError):
    """The day, month and year can be read in more than one order."""


@dataclass(frozen=True, eq=False)
class Clock:
    """The time of each row.

    Attributes:
        wall: As written: in microseconds for dates, else in the column's unit or in seconds.
        dated: Whether the times are dates.
        offset: How far ``wall`` is ahead of UTC, if the file says.
        order: The order of day, month and year that the dates were read in.
    """

    wall: np.ndarray
    dated: bool = False
    offset: np.ndarray | None = None
    order: DateOrder | None = None

    @property
    def unit(self) -> float:
        """How much of ``wall`` makes one unit of sample time."""
        return SECOND if self.dated else 1.0

    def typed(self, times: np.ndarray) -> np.ndarray:
        """Return times as a batch holds them."""
        return np.rint(times).astype(np.int64).astype("datetime64[us]") if self.dated else times


def looks_like_stamps(cells: pd.Series) -> bool:
    """Whether a column starts with dates or times of day."""
    if cells.dtype.kind in "biufmM":
        return cells.dtype.kind in "mM"
    head = [cell for cell in as_text(cells.iloc[:20]).to_pylist() if cell]
    return 2 * sum(bool(STAMP.fullmatch(cell)) for cell in head) > len(head)


def read_clock(table: Table, columns: list[int], options: TableFormat) -> Clock:
    """Read one time column, or a column of dates and one of times of day."""
    clocks = [_read_column(table, column, options) for column in columns]
    for column, clock in zip(columns, clocks, strict=True):
        if np.isnan(clock.wall).any():
            problem = "leaves the row without a time; fill it in, or delete the row."
            raise table.fault(np.isnan(clock.wall).argmax(), column, problem)
    if len(clocks) == 1:
        (clock,) = clocks
        if not clock.dated and _is_time_of_day(table, columns[0]) and clock.wall.max() < 86400:
            return Clock(np.unwrap(clock.wall, period=86400))  # past midnight
        return clock
    dated = [clock.dated for clock in clocks]
    if sorted(dated) != [False, True] or not _is_time_of_day(table, columns[dated.index(False)]):
        raise ValueError("--time takes one column, or a column of dates and one of times of day.")
    days, hours = clocks[dated.index(True)], clocks[dated.index(False)]
    return Clock(days.wall + np.rint(hours.wall * SECOND), True, order=days.order)


def _is_time_of_day(table: Table, column: int) -> bool:
    return ":" in as_text(table.cells[column].iloc[:1])[0].as_py()


def _read_column(table: Table, column: int, options: TableFormat) -> Clock:
    cells = table.cells[column]
    if cells.dtype.kind == "M" and not isinstance(cells.dtype, pd.ArrowDtype):
        wall = _microseconds(cells.dt.tz_localize(None))
        offset = wall - _microseconds(cells.dt.tz_convert(None)) if cells.dt.tz else None
        return Clock(wall, True, offset)
    if not looks_like_stamps(cells) or cells.dtype.kind == "m":
        try:
            return _from_numbers(NumberReader(table, options.decimal).read(column))
        except ValueError as error:
            raise ValueError(re.sub("is not a number;.*", _NOT_A_TIME, str(error))) from None
    text = as_raw_text(cells)
    with contextlib.suppress(pa.ArrowInvalid):
        text[:1].cast(pa.timestamp("us"))  # Arrow is slow to fail on many cells
        return Clock(_microseconds(text.cast(pa.timestamp("us")).to_pandas()), True)
    return _from_stamps(table, column, trim(text), options.date_order)


def _microseconds(stamps: pd.Series) -> np.ndarray:
    return np.where(stamps.isna(), np.nan, stamps.to_numpy("datetime64[us]").astype(np.int64))


def _from_numbers(values: np.ndarray) -> Clock:
    """Take numbers as they are, unless all are dates written as 20240131."""
    digits = len(f"{values[0]:.0f}")
    years = values / 10.0 ** (digits - 4)
    if digits in _COMPACT and ((years > 1900) & (years < 2100) & (values % 1 == 0)).all():
        text = pd.Series(values.astype(np.int64)).astype(str)
        wall = _microseconds(pd.to_datetime(text, format=_COMPACT[digits], errors="coerce"))
        if not np.isnan(wall).any():
            return Clock(wall, True)
    return Clock(values)


def _from_stamps(table: Table, column: int, text: pa.Array, order: DateOrder | None) -> Clock:
    parts = pc.extract_regex(text, _PARTS)

    def number(name: str) -> np.ndarray:
        digits = pc.replace_substring(parts.field(name), ",", ".")
        return np.asarray(pc.utf8_lpad(digits, 1, "0").cast(pa.float64()))

    hours, half = number("h"), pc.utf8_lower(parts.field("half"))
    hours = np.where(is_blank(half), hours, hours % 12 + 12 * np.asarray(pc.equal(half, "pm")))
    seconds = hours * 3600 + number("m") * 60 + number("s")
    days = parts.field("day").dictionary_encode()
    spellings, codes = days.dictionary.to_pylist(), np.asarray(days.indices)
    if spellings == [""]:
        return Clock(np.where(is_blank(text), np.nan, seconds))

    readings = {
        o: np.array([_parse_day(day, o) for day in spellings]) for o in _orders(spellings, order)
    }
    order = min(readings, key=lambda o: np.isnan(readings[o]).sum())
    midnights = readings[order]
    if np.isnan(midnights).any():
        raise table.fault(np.isnan(midnights)[codes].argmax(), column, _NOT_A_TIME)
    rivals = [
        o
        for o, other in readings.items()
        if np.isfinite(other).all() and (other != midnights).any()
    ]
    if rivals:
        row = (readings[rivals[0]] != midnights)[codes].argmax()
        choices = " or ".join(f"--date-order {o}" for o in (order, *rivals))
        raise AmbiguousDatesError(*table.fault(row, column, f"is ambiguous; give {choices}.").args)
    zones = parts.field("zone").dictionary_encode()
    names = zones.dictionary.to_pylist()
    offset = np.array([_offset(name) for name in names])[np.asarray(zones.indices)]
    wall = midnights[codes] + np.rint(seconds * SECOND)
    return Clock(wall, True, offset if any(names) else None, order)


def _orders(days: list[str], order: DateOrder | None) -> list[DateOrder]:
    """Return the orders in which people write dates that look like these."""
    if order:
        return [order]
    orders: list[DateOrder] = ["dmy"] if "." in days[0] else ["dmy", "mdy"]
    starts_vary = len({day[:2] for day in days}) > len({day[-2:] for day in days})
    return orders if starts_vary or re.search("[a-zA-Z]", days[0]) else [*orders, "ymd"]


def _parse_day(text: str, order: str) -> float:
    """Return a date's midnight, or NaN. The order counts only where the text leaves it open."""
    fields = re.findall(r"\d+", text)
    name = re.search(MONTH, text, re.IGNORECASE)
    if re.search(r"[^-\d./, ]", text.replace(name[0], "") if name else text):
        return np.nan
    if fields and len(fields[0]) == 4:
        order = "ymd"
    elif fields and len(fields[-1]) == 4 and order == "ymd":
        order = "dmy" if name else ""
    if name:
        order = order.replace("m", "")
    if len(fields) == len(order) - 1:
        order = order.replace("d", "")
    if len(fields) != len(order) or "y" not in order:
        return np.nan
    given = dict(zip(order, map(int, fields), strict=True))
    year = given["y"] + (0 if given["y"] > 99 else 2000 if given["y"] < 69 else 1900)
    month = (
        "janfebmaraprmayjunjulaugsepoctnovdec".find(name[0][:3].lower()) // 3 + 1
        if name
        else given["m"]
    )
    try:
        return (datetime(year, month, given.get("d", 1)) - datetime(1970, 1, 1)).days * DAY
    except (ValueError, OverflowError):
        return np.nan


def _offset(zone: str) -> float:
    minutes = int(zone[1:3]) * 60 + int(zone[3:].lstrip(":") or 0) if zone[1:2].isdigit() else 0
    return (-60 if zone.startswith("-") else 60) * minutes * SECOND
