"""Turning time columns into numbers."""

import contextlib
import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._advice import option
from .._options import DateOrder, TableFormat
from ._cells import MONTH, STAMP, Table, as_raw_text, as_text, is_blank, trim
from ._numbers import NumberReader
from ._units import as_time_unit, time_unit_in

SECOND = 1e6  # dates are held as microseconds since 1970, which floats count exactly
DAY = 86400 * SECOND
# The steps at which people log.
ROUND_SECONDS = (
    *(1, 2, 5, 10, 15, 20, 30),
    *(60 * minutes for minutes in (1, 2, 5, 10, 15, 20, 30)),
    *(3600 * hours for hours in (1, 2, 3, 4, 6, 8, 12, 24, 168)),
)

_PARTS = (
    r"(?i)^(?P<day>.*?)[ ,T_]*(?:(?P<h>\d+):(?P<m>\d\d)(?::(?P<s>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?$"
)
_COMPACT = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_SERIAL_1970 = 25569  # a spreadsheet's number for 1 January 1970
_SERIAL_2100 = 73051
_LEAP_YEAR = 2004  # stamps with no year are put in it, or in 2001 if they have no 29 February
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
        is_time_of_day: Whether the times start again at midnight, which ``wall`` has undone.
    """

    wall: np.ndarray
    dated: bool = False
    offset: np.ndarray | None = None
    order: DateOrder | None = None
    is_time_of_day: bool = False

    @property
    def unit(self) -> float:
        """How much of ``wall`` makes one unit of sample time."""
        return SECOND if self.dated else 1.0

    def runs_back(self, rows: np.ndarray) -> bool:
        """Whether some rows are mostly newest first."""
        return bool(np.sign(np.diff(self.wall[rows])).sum() < 0)

    def typed(self, times: np.ndarray) -> np.ndarray:
        """Return times as a batch holds them."""
        return np.rint(times).astype(np.int64).astype("datetime64[us]") if self.dated else times


def looks_like_stamps(cells: pd.Series) -> bool:
    """Whether a column starts with dates or times of day."""
    if cells.dtype.kind in "biufmM":
        return cells.dtype.kind in "mM"
    if any(isinstance(cell, timedelta) for cell in cells.iloc[:20]):
        return True
    head = [cell for cell in as_text(cells.iloc[:20]).to_pylist() if cell]
    return 2 * sum(bool(STAMP.fullmatch(cell)) for cell in head) > len(head)


def stated_time_unit(table: Table, column: int) -> str | None:
    """Return the unit of time in a column's row of units or at the end of its name."""
    return as_time_unit(table.units.get(column, "")) or time_unit_in(table.names[column])


def read_clock(table: Table, columns: list[int], options: TableFormat) -> Clock:
    """Read one time column, or a column of dates and one of times of day."""
    clocks = [_read_column(table, column, options) for column in columns]
    for column, clock in zip(columns, clocks, strict=True):
        if not np.isfinite(clock.wall).all():
            problem = "leaves the row without a time; fill it in, or delete the row."
            raise table.fault(np.isfinite(clock.wall).argmin(), column, problem)
    if len(clocks) == 1:
        (clock,) = clocks
        if not clock.dated and _is_time_of_day(table, columns[0]) and clock.wall.max() < 86400:
            return Clock(np.unwrap(clock.wall, period=86400), is_time_of_day=True)
        return clock
    dated = [clock.dated for clock in clocks]
    if sorted(dated) != [False, True] or not _is_time_of_day(table, columns[dated.index(False)]):
        raise ValueError(
            f"{option('time')} takes one column, or a column of dates and one of times of day."
        )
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
    if not looks_like_stamps(cells) or any(isinstance(c, timedelta) for c in cells.iloc[:20]):
        try:
            values = NumberReader(table, options.decimal).read(table.alone(column))
        except ValueError as error:
            raise ValueError(re.sub("is not a number;.*", _NOT_A_TIME, str(error))) from None
        is_plain = not looks_like_stamps(cells) and stated_time_unit(table, column) is None
        if is_plain and _are_serial_dates(values):
            table.notes.append(f"Took {table.names[column]!r} for a spreadsheet's serial dates.")
            return Clock(np.rint((values - _SERIAL_1970) * 86400) * SECOND, True)
        return _from_numbers(values)
    text = as_raw_text(cells)
    with contextlib.suppress(pa.ArrowInvalid):
        text[:1].cast(pa.timestamp("us"))  # Arrow is slow to fail on many cells
        return Clock(_microseconds(text.cast(pa.timestamp("us")).to_pandas()), True)
    # In a long export each time comes once for every tag, and need only be read once.
    encoded = text.dictionary_encode(null_encoding="encode")
    which = np.asarray(encoded.indices)
    clock = _from_stamps(table, column, trim(encoded.dictionary), which, options.date_order)
    offset = None if clock.offset is None else clock.offset[which]
    return replace(clock, wall=clock.wall[which], offset=offset)


def _microseconds(stamps: pd.Series) -> np.ndarray:
    return np.where(stamps.isna(), np.nan, stamps.to_numpy("datetime64[us]").astype(np.int64))


def _are_serial_dates(values: np.ndarray) -> bool:
    """Whether numbers are days since 1900: their step is round only once it is put in seconds."""
    if not ((values > _SERIAL_1970) & (values < _SERIAL_2100)).all():
        return False
    steps = np.diff(np.unique(values))
    if not len(steps):
        return False
    step = steps[abs(steps / np.quantile(steps, 0.5, method="lower") - 1) < 0.5].mean()
    is_round_in_seconds = np.isclose(step * 86400, ROUND_SECONDS, rtol=0.003).any()
    return bool(is_round_in_seconds and not np.isclose(step, round(step, 3), rtol=0.003))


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


def _from_stamps(
    table: Table, column: int, text: pa.Array, which: np.ndarray, order: DateOrder | None
) -> Clock:
    """Read a column's different cells, of which its rows hold those at the positions ``which``."""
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

    is_yearless = _lacks_year(spellings[0], has_hours=bool(parts.field("h")[0].as_py()))
    if is_yearless:
        orders: list[DateOrder] = ["dmy"] if "." in spellings[0] else ["dmy", "mdy"]
        readings = {o: _yearless_days(spellings, o) for o in ([order] if order else orders)}
    else:
        orders = _orders(spellings, order)
        readings = {o: np.array([_parse_day(day, o) for day in spellings]) for o in orders}
    order = min(readings, key=lambda o: np.isnan(readings[o]).sum())
    midnights = readings[order]
    if np.isnan(midnights).any():
        raise table.fault(np.isnan(midnights)[codes][which].argmax(), column, _NOT_A_TIME)
    rivals = [
        o
        for o, other in readings.items()
        if np.isfinite(other).all() and (other != midnights).any()
    ]
    if rivals:
        row = (readings[rivals[0]] != midnights)[codes][which].argmax()
        choices = " or ".join(option("date_order", o) for o in (order, *rivals))
        raise AmbiguousDatesError(*table.fault(row, column, f"is ambiguous; give {choices}.").args)
    if is_yearless:
        year = np.datetime64(int(midnights.min()), "us").astype("datetime64[Y]")
        table.notes.append(f"{table.names[column]!r} states no year, so it starts in {year} here.")
    zones = parts.field("zone").dictionary_encode()
    names = zones.dictionary.to_pylist()
    offset = np.array([_offset(name) for name in names])[np.asarray(zones.indices)]
    wall = midnights[codes] + np.rint(seconds * SECOND)
    return Clock(wall, True, offset if any(names) else None, order)


def _lacks_year(day: str, has_hours: bool) -> bool:
    """Whether a date is like "14 Feb", or "02/14" before a time. A bare "Feb 14" is a month."""
    fields = re.findall(rf"\d+|{MONTH}", day, re.IGNORECASE)
    if len(fields) != 2 or any(field.isdigit() and len(field) > 2 for field in fields):
        return False
    return has_hours or not fields[1].isdigit()


def _yearless_days(days: list[str], order: DateOrder) -> np.ndarray:
    """Return the midnights of dates with no year, which turns where January follows December."""
    order = "mdy" if order == "ymd" else order
    in_leap_year = np.array([_parse_day(f"{day} {_LEAP_YEAR}", order) for day in days])
    if np.isnan(in_leap_year).any():
        return in_leap_year
    jumps = np.diff(in_leap_year, prepend=in_leap_year[0]) / DAY
    is_newest_first = np.sign(jumps).sum() < 0
    turns = np.cumsum(jumps * (-1 if is_newest_first else 1) < -366 / 2)
    years = turns.max() - turns if is_newest_first else turns
    leap_days = years[in_leap_year == _parse_day(f"{_LEAP_YEAR}-02-29", "ymd")]
    first = _LEAP_YEAR - leap_days[0] if len(leap_days) else 2001
    return np.array(
        [_parse_day(f"{d} {first + y}", order) for d, y in zip(days, years, strict=True)]
    )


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
