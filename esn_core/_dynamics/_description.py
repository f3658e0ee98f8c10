"""What `Model.describe` gives back, and its form as text."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Curve:
    """An output at rest over one input's range, with the other inputs at the operating point.

    Attributes:
        input: Values from the lowest in the log to the highest.
        output: The steady state at each, or an integrating output's change per unit of time.
            None where there is none.
        gain: The curve's slope at each.
        seen: Whether each point lies within what the model has seen.
    """

    input: Sequence[float]
    output: Sequence[float | None]
    gain: Sequence[float | None]
    seen: Sequence[bool]


@dataclass(frozen=True, kw_only=True)
class Response:
    """How an output answers a small step in an input. A number that does not exist is None.

    Attributes:
        gain: The output's lasting change for a unit of the input.
        slope: In place of the gain, for an integrating output: its change per unit of time. The
            times and the overshoot are then those of its rate.
        time_constant, dead_time: Of the first-order lag with dead time that reaches 5 % and 63 %
            of the change when the model does.
        overshoot: As a share of the lasting change.
        spread: For each of these numbers, the lowest and highest among the members.
        supported: Whether the log can vouch for the numbers. If not, `doubts` says why.
    """

    gain: float | None = None
    slope: float | None = None
    time_constant: float | None = None
    dead_time: float | None = None
    overshoot: float | None = None
    spread: Mapping[str, tuple[float, float]]
    curve: Curve
    supported: bool
    doubts: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Description:
    """A model's gains and times at an operating point, in the data's units. Print it to read it.

    Attributes:
        at: The inputs.
        steady_state: The outputs there, or None for one that has none.
        integrating: The outputs that have a slope in place of a gain.
        sample_time: The time between rows; 1 if the log has no time.
        time_unit: That of all times: "rows" if the log has no time, None if it names no unit.
        responses: By output, and then by input.
    """

    at: Mapping[str, float]
    steady_state: Mapping[str, float | None]
    integrating: Sequence[str]
    units: Mapping[str, str]
    sample_time: float
    time_unit: str | None
    responses: Mapping[str, Mapping[str, Response]]
    notes: Sequence[str]

    def to_dict(self) -> dict[str, Any]:
        """What ``esn describe --json`` prints."""
        return asdict(self)

    @property
    def per_time(self) -> str:
        """The time unit, as it reads after "per"."""
        return "row" if self.time_unit == "rows" else self.time_unit or "time unit"

    @property
    def doubts(self) -> list[str]:
        """Each doubt once, numbered as the tables refer to it."""
        return [f"[{number}] {doubt}" for doubt, number in self._marks.items()]

    @property
    def _marks(self) -> dict[str, int]:
        found = (d for row in self.responses.values() for one in row.values() for d in one.doubts)
        return {doubt: number for number, doubt in enumerate(dict.fromkeys(found), 1)}

    def quantity(self, name: str, value: float) -> str:
        return f"{name} = {value:.5g} {self.units.get(name, '')}".rstrip()

    def heading(self, output: str) -> str:
        """An output, and where it rests."""
        if (level := self.steady_state[output]) is not None:
            return f"{self.quantity(output, level)} at rest"
        return f"{output} {'integrates' if output in self.integrating else 'does not settle'}"

    @property
    def key(self) -> str:
        """How to read the tables."""
        return _KEY

    def table(self, output: str) -> list[list[str]]:
        """The cells of an output's table, below a row of headings."""
        size = "slope" if output in self.integrating else "gain"
        unit = f" ({self.time_unit})" if self.time_unit else ""
        times = [name + unit for name in ("time constant", "dead time")]
        rows = [["input", size, "unit", *times, "overshoot", f"{size} along the range", "doubts"]]
        marks = self._marks
        for name, one in self.responses[output].items():
            gains = one.curve.gain
            along = [gains[len(gains) * sixth // 6] for sixth in (1, 3, 5)] if gains else []
            rows.append(
                [
                    name,
                    _with_spread(one, size),
                    self._gain_unit(output, name),
                    _with_spread(one, "time_constant", self.sample_time),
                    _with_spread(one, "dead_time", self.sample_time),
                    "-" if one.overshoot is None else f"{one.overshoot:.0%}",
                    ", ".join(map(_number, along)) or "-",
                    " ".join(f"[{marks[doubt]}]" for doubt in one.doubts),
                ]
            )
        filled = [any(column[1:]) for column in zip(*rows, strict=True)]
        return [[cell for cell, kept in zip(row, filled, strict=True) if kept] for row in rows]

    def _gain_unit(self, output: str, name: str) -> str:
        above, below = self.units.get(output), self.units.get(name)
        unit = f"{above or 'unit'} per {below or 'unit'}" if above or below else ""
        if output in self.integrating:
            unit = f"{unit or 'unit per unit'} per {self.per_time}"
        return unit

    def __str__(self) -> str:
        lines = ["At " + ", ".join(self.quantity(*pair) for pair in self.at.items())]
        for output in self.responses:
            rows = self.table(output)
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            lines += ["", self.heading(output)]
            lines += ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, "", _KEY, *self.doubts, *self.notes])


_KEY = (
    "In brackets: the lowest and highest among the members, if they differ. Along the range: "
    "at low, middle and high values of the input."
)


def _number(value: float | None) -> str:
    return "-" if value is None else f"{float(f'{value:.3g}') + 0.0:g}"


def _with_spread(response: Response, name: str, row: float | None = None) -> str:
    """A number with its spread. A time is rounded to a tenth of a `row`."""
    if (value := getattr(response, name)) is None:
        return "-"
    values = [value, *response.spread.get(name, (value, value))]
    middle, low, high = (_number(round(v / row, 1) * row if row else v) for v in values)
    return middle if low == high == middle else f"{middle} ({low} to {high})"
