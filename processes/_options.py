"""How tables are read, in a form that a model file can keep."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from ._advice import option

DateOrder = Literal["dmy", "mdy", "ymd"]

_LISTS = ("missing", "hold", "no_hold")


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


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What was given to `read`, and what it settled on. Pass it as ``like`` to read a later file.

    The attributes that are not listed are the arguments of `read`.

    Attributes:
        hold: The inputs that were held until their next value, as told or as assumed.
        modes: The words of each text input. All but the first have an input "NAME=WORD".
        grid: The sample time, which is the step if a later table needs a grid.
        weekdays: Whether a row is a working day, so that Monday follows Friday.

    Example:
        >>> options = ReadOptions(missing=("-9999",), modes={"grade": ("A", "B")})
        >>> ReadOptions.from_json(options.to_json()) == options
        True
    """

    batch: str | None = None
    time: str | None = None
    missing: tuple[str, ...] = ()
    resample: str | float | None = None
    hold: tuple[str, ...] = ()
    no_hold: tuple[str, ...] = ()
    ignore_quality: bool = False
    table_format: TableFormat = field(default_factory=TableFormat)
    modes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    grid: float | None = None
    weekdays: bool = False

    def to_json(self) -> dict[str, Any]:
        """Return the options as values that `json.dumps` takes."""
        lists = {name: list(getattr(self, name)) for name in _LISTS}
        modes = {name: list(words) for name, words in self.modes.items()}
        return asdict(self) | lists | {"modes": modes}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "ReadOptions":
        """Undo `to_json`. Whatever is absent takes its default."""
        if unknown := sorted(set(stored) - {known.name for known in fields(cls)}):
            raise ValueError(f"The reading option {unknown[0]!r} is unknown; upgrade esn-studies.")
        given = dict(stored)
        given |= {name: tuple(stored.get(name, ())) for name in _LISTS}
        given["modes"] = {name: tuple(words) for name, words in stored.get("modes", {}).items()}
        given["table_format"] = TableFormat(**stored.get("table_format", {}))
        return cls(**given)
