"""What a user can say about a file that does not speak for itself, and the limits on its size."""

from dataclasses import dataclass
from typing import Literal

from ._advice import option

DateOrder = Literal["dmy", "mdy", "ymd"]

MAX_BYTES = 2_000_000_000
MAX_ROWS = 10_000_000
MAX_COLUMNS = 10_000


@dataclass(frozen=True, kw_only=True)
class TableFormat:
    """Ways out of an ambiguous file. Each is worked out from the file when left as None.

    Attributes:
        decimal: The decimal mark, "." or ",".
        date_order: Whether 01/02/03 starts with the day, the month or the year.
        sheet: The name of a workbook's sheet, or its number from 1.
        encoding: The text encoding, by any name that Python knows.
    """

    decimal: Literal[".", ","] | None = None
    date_order: DateOrder | None = None
    sheet: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"{option('decimal', self.decimal)} is no decimal mark; give . or ,")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            given = option("date_order", self.date_order)
            raise ValueError(f"{given} is no order; give dmy, mdy or ymd.")


def check_size(source: str, count: float, limit: int, what: str) -> None:
    """Refuse a table that is past one of the limits."""
    if count > limit:
        raise ValueError(
            f"{source} has {count:,.0f} {what} and the limit is {limit:,}; use a part of it."
        )
