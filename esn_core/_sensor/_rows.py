"""Checks on the rows and times that a sensor is handed."""

import math
import numbers
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from .._types import Array

Row = Mapping[str, Any]
Time = float | datetime | np.datetime64 | str


def pick(row: Row, names: Sequence[str]) -> Array:
    """The named values, with NaN for one that is absent, empty or infinite.

    As in a file, case and stray spaces matter only if they tell two names apart.
    """
    _check(row)
    values = np.full(len(names), np.nan)
    for k, name in enumerate(names):
        key = name if name in row else _spelt_otherwise(name, row, names)
        if key is None or (value := row[key]) is None or type(value).__name__ == "NAType":
            continue
        try:
            values[k] = number if math.isfinite(number := float(value)) else np.nan
        except (TypeError, ValueError):
            raise ValueError(f"{name!r} is {value!r}; give a number, or None for none.") from None
    return values


def with_modes(row: Row, modes: Mapping[str, Sequence[str]]) -> Row:
    """Add the inputs "NAME=WORD" that stand for each text input's word."""
    _check(row)
    for name, words in modes.items():
        if isinstance(given := row.get(name), str) and given.strip():
            known = [word for word in words if word.casefold() == given.strip().casefold()]
            if not known:
                raise ValueError(f"{name!r} is {given!r}; the model knows {', '.join(words)}.")
            row = {**row, **{f"{name}={word}": float(word == known[0]) for word in words[1:]}}
    return row


def _check(row: Row) -> None:
    if not hasattr(row, "keys"):
        raise ValueError(f"A row maps names to values, as a dict does; this is {row!r}.")


def _spelt_otherwise(name: str, row: Row, taken: Sequence[str]) -> str | None:
    words = name.casefold().split()
    keys = row.keys()  # a pandas Series iterates over its values
    near = [key for key in keys if str(key).casefold().split() == words and key not in taken]
    return near[0] if len(near) == 1 else None


def seconds(time: Time) -> float:
    """A number as it is, and a date in seconds. A date with no zone counts as UTC."""
    if isinstance(time, str):
        time = datetime.fromisoformat(time)
    if isinstance(time, datetime):
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    if isinstance(time, np.datetime64):
        time = float((time - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if not (isinstance(time, numbers.Real) and math.isfinite(time)):
        raise ValueError(f"The time is {time!r}; give a number or a date.")
    return float(time)
