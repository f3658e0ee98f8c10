"""Checking a DataFrame's times against a model's. Arrays have none, and are taken as they are."""

import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._types import Array

_HEAD = 200  # rows that show the order and the step
_BACKWARDS = 0.9  # of the steps: fewer are batches that start again, or shuffled rows
_TOLERANCE = 0.1  # of the step, which covers jitter and the lengths of months
_SECONDS = {"ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_STAMP = re.compile(r"\d:\d|\d[-/.]\w+[-/.]\d")


def check_times(frame: Any, what: str, info: Mapping[str, Any]) -> None:
    """Refuse rows that are newest first, or at another step than the model's sample time.

    The times are in the model's time column, or else in an index of dates or durations.
    """
    name, index = info.get("time_column"), getattr(frame, "index", None)
    named = name is not None and name in (*getattr(frame, "columns", ()), getattr(index, "name", 0))
    if named and name in getattr(frame, "columns", ()):
        times = frame[name]
    elif named or getattr(getattr(index, "dtype", None), "kind", "O") in "Mm":
        times = index
    else:
        return
    readings, dated = _steps(times)
    if not readings:
        return
    if all(np.mean(steps < 0) >= _BACKWARDS for steps in readings):
        raise ValueError(f"The {what} are newest first; sort them by time, oldest first.")
    expected, unit = info.get("sample_time"), info.get("time_unit") or ""
    if expected and dated:  # a model of release 1 has no unit, but kept dates in seconds
        expected, unit = expected * _SECONDS.get(unit, float(named and not unit)), "s"
    found = [float(np.median(steps)) for steps in readings]
    if expected and all(abs(step / expected - 1) > _TOLERANCE for step in found):
        step, wanted = (f"{value:g} {unit}".strip() for value in (found[0], expected))
        raise ValueError(
            f"The {what} have a sample time of {step}, but the model has {wanted}; "
            "resample them to that step."
        )


def _steps(times: Any) -> tuple[list[Array], bool]:
    """The steps under each way to read the first times, and whether they are in seconds."""
    import pandas as pd

    head = pd.Series(times[:_HEAD].to_numpy() if isinstance(times, pd.Index) else times.head(_HEAD))
    if len(head := head.dropna()) < 2:
        return [], False
    if head.dtype.kind in "iuf":
        return [np.diff(head.to_numpy(float))], False
    readings = [head]
    if head.dtype.kind not in "Mm":
        if not _STAMP.search(str(head.iloc[0])):
            return [], False
        with warnings.catch_warnings(action="ignore"):  # pandas warns when it overrules dayfirst
            readings = [
                pd.to_datetime(head.astype(str), dayfirst=first, utc=True, errors="coerce")
                for first in (False, True)
            ]
    whole = (one for one in readings if one.notna().all())
    return [one.diff().dt.total_seconds().to_numpy()[1:] for one in whole], True
