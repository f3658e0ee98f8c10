"""How a table was read, in a form that a model file can keep."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from ._format import TableFormat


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
        if unknown := sorted(set(stored) - {option.name for option in fields(cls)}):
            raise ValueError(f"The reading option {unknown[0]!r} is unknown; upgrade esn-studies.")
        given = dict(stored)
        given |= {name: tuple(stored.get(name, ())) for name in _LISTS}
        given["modes"] = {name: tuple(words) for name, words in stored.get("modes", {}).items()}
        given["table_format"] = TableFormat(**stored.get("table_format", {}))
        return cls(**given)


_LISTS = ("missing", "hold", "no_hold")
