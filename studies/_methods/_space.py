"""Search spaces, and users' changes to them."""

import difflib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from optuna.distributions import FloatDistribution, IntDistribution

from esn_core import BOUNDS, TRAINED_BOUNDS, check_setting

from ._parameters import SWITCHES, WEIGHT

Range = FloatDistribution | IntDistribution


@dataclass(frozen=True)
class Space:
    """What is searched, what is held fixed, and where the search starts."""

    ranges: Mapping[str, Range]
    fixed: Mapping[str, Any] = field(default_factory=dict)
    starts: Sequence[Mapping[str, Any]] = ()

    @property
    def names(self) -> list[str]:
        return [*self.ranges, *self.fixed]

    def to_json(self) -> dict[str, Any]:
        return {**self.fixed, **{k: [one.low, one.high, one.log] for k, one in self.ranges.items()}}

    def clipped(self, point: Mapping[str, Any]) -> dict[str, Any]:
        """The nearest point in the ranges."""
        near = {k: min(max(point[k], r.low), r.high) for k, r in self.ranges.items() if k in point}
        whole = {name for name, ends in self.ranges.items() if isinstance(ends, IntDistribution)}
        return {k: round(value) if k in whole else float(value) for k, value in near.items()}

    def changed(self, values: Mapping[str, Any], ranges: Mapping[str, Sequence[Any]]) -> "Space":
        """Fix `values`, and search `ranges`, each (low, high) or (low, high, "log")."""
        _check_names(self.names, values, ranges)
        searched = {**self.ranges, **{name: _range(name, *ends) for name, ends in ranges.items()}}
        fixed = {
            **self.fixed,
            **{name: checked_value(name, value) for name, value in values.items()},
        }
        searched = {name: ends for name, ends in searched.items() if name not in values}
        starts = [{k: v for k, v in start.items() if k in searched} for start in self.starts]
        return replace(
            self,
            ranges=searched,
            fixed={name: value for name, value in fixed.items() if name not in ranges},
            starts=[start for index, start in enumerate(starts) if start not in starts[:index]],
        )

    def on_bounds(self, params: Mapping[str, Any]) -> list[str]:
        """A note for each parameter within 2 % of an end of its range that could be moved."""
        notes = []
        for name, ends in self.ranges.items():
            scale = math.log if ends.log else float
            low, high, value = scale(ends.low), scale(ends.high), scale(params[name])
            least, most = _bounds(name)
            least = 1 if name.endswith("_lags") else least  # no lags is a switch's business
            for side, end, gap, free in (
                ("lower", ends.low, value - low, ends.low > least),
                ("upper", ends.high, high - value, ends.high < most),
            ):
                if free and gap <= 0.02 * (high - low):
                    notes.append(
                        f"The best {name}, {params[name]:.3g}, is on the {side} bound of its range "
                        f"({end:g}); `range={{{name!r}: (LOW, HIGH)}}` widens it."
                    )
        return notes


def split_choices(
    spaces: Sequence[Space], values: Mapping[str, Any], ranges: Mapping[str, Sequence[Any]]
) -> list[Space]:
    """Change each space by the values and ranges of the parameters that it has."""
    _check_names([name for space in spaces for name in space.names], values, ranges)
    return [
        space.changed(
            *({k: v for k, v in given.items() if k in space.names} for given in (values, ranges))
        )
        for space in spaces
    ]


def _check_names(
    known: Sequence[str], values: Mapping[str, Any], ranges: Mapping[str, Any]
) -> None:
    for name in (*values, *ranges):
        if name not in known:
            near = difflib.get_close_matches(name, known, n=1)
            hint = f" Did you mean {near[0]}?" if near else ""
            listed = ", ".join(dict.fromkeys(known))
            raise ValueError(f"Unknown parameter {name!r}.{hint} There are: {listed}.")
        if name in values and name in ranges:
            raise ValueError(f"{name} is both set and given a range; choose one.")


def _bounds(name: str) -> tuple[float, float]:
    if name in SWITCHES:
        return 0, 1
    return (0.0, 1.0) if name.startswith(WEIGHT) else (BOUNDS | TRAINED_BOUNDS)[name]


def checked_value(name: str, given: Any) -> float:
    try:
        value: float = float(given)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a number, not {given!r}.") from None
    if isinstance(_bounds(name)[0], int) and value.is_integer():
        value = int(value)
    check_setting(name, value, _bounds(name))
    return value


def _range(name: str, *ends: Any) -> Range:
    if len(ends) < 2 or ends[2:] not in ((), ("log",)):
        raise ValueError(f"Give the range of {name} as LOW:HIGH or LOW:HIGH:log.")
    low, high, log = checked_value(name, ends[0]), checked_value(name, ends[1]), len(ends) > 2
    if low >= high:
        raise ValueError(
            f"The range of {name} must rise from LOW to HIGH; to fix it, use `set=...`."
        )
    if log and low <= 0:
        raise ValueError(f"A log range of {name} must start above 0, not at {low}.")
    if isinstance(low, int):
        return IntDistribution(low, int(high), log=log)
    return FloatDistribution(low, high, log=log)
