"""Continuing a table's time past its last row."""

import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ._cells import STAMP, spell
from ._reading import Reading
from ._sampling import MONTH_SECONDS


def continue_time(
    reading: Reading, steps: int, *, batch: int = -1, sample_time: float | None = None
) -> pd.DataFrame:
    """Return the ``steps`` rows of ``reading.index`` that would follow one of its batches.

    The batch label is repeated, and the time goes on, spelt as in the file where possible.

    Args:
        reading: What was read.
        steps: How many rows to make.
        batch: The batch's position in the dataset.
        sample_time: The step to use if the data is too short to have one.
    """
    dataset = reading.dataset
    last = dataset.batches[batch]
    future = reading.index.iloc[np.repeat(last.rows[-1], steps)].reset_index(drop=True)
    step = dataset.sample_time or sample_time
    for name in future.columns.difference([dataset.batch_column or ""]):
        example = reading.index[name].iloc[last.rows[-1]]
        if last.time is None or step is None:
            future[name] = None
        elif last.time.dtype.kind == "M":
            dates = _next_dates(last.time, step, steps, dataset.options.weekdays)
            future[name] = _as_spelt(dates, example, last.time[-1])
        else:
            future[name] = _next_numbers(last.time[-1] + step * np.arange(1, steps + 1), example)
    return future


def _next_numbers(times: np.ndarray, example: object) -> list:
    rounded = [float(f"{time:.15g}") for time in times]
    if isinstance(example, pd.Timedelta):
        return list(pd.to_timedelta(rounded, unit="s"))
    if not isinstance(example, str):
        return rounded
    if ":" in example:
        wrap = 86400 if int(example.split(":")[0]) < 24 else np.inf
        parts = [(int(t % wrap // 3600), int(t % 3600 // 60), round(t % 60, 6)) for t in rounded]
        return [f"{h:02}:{m:02}:{'0' * (s < 10)}{s:g}" for h, m, s in parts]
    return [spell(time).replace(".", "," if "," in example else ".") for time in rounded]


def _next_dates(times: np.ndarray, step: float, steps: int, weekdays: bool) -> pd.DatetimeIndex:
    last = pd.Timestamp(times[-1])
    if weekdays:
        return pd.bdate_range(last + pd.offsets.BDay(), periods=steps, normalize=False)
    if step % MONTH_SECONDS:
        return last + pd.to_timedelta(np.rint(step * 1e6 * np.arange(1, steps + 1)), unit="us")
    months = int(step // MONTH_SECONDS)
    day = 31 if pd.DatetimeIndex(times).is_month_end.all() else last.day
    return pd.DatetimeIndex(
        [last + pd.DateOffset(months=months * k, day=day) for k in range(1, steps + 1)]
    )


def _as_spelt(dates: pd.DatetimeIndex, example: object, last: np.datetime64) -> pd.Index:
    """Write dates as ``example`` writes the time ``last``, or else in ISO 8601."""
    if isinstance(example, pd.Timestamp):
        return dates.tz_localize("UTC").tz_convert(example.tz) if example.tz else dates
    text, known = spell(example), pd.Timestamp(last)
    if (
        text[:1].isdigit() and ":" in text[:3] and STAMP.fullmatch(text)
    ):  # the second of two columns
        return dates.strftime("%H:%M:%S")
    with warnings.catch_warnings(action="ignore"):  # pandas warns when it overrules dayfirst
        forms = [guess_datetime_format(text, dayfirst=first) for first in (False, True)]
    if forms[0] and "%z" in forms[0]:
        return dates.tz_localize("UTC").tz_convert(pd.Timestamp(text).tz).astype(str)
    fitting = [form for form in forms if form and known.strftime(form) == text]
    alone = len(set(fitting)) == 1 or (fitting and fitting[0].startswith("%Y"))
    return dates.strftime(fitting[0]) if alone else dates.astype(str)
