"""The account of each column that was read."""

import numpy as np
import pandas as pd

from .._advice import option
from .._dataset import Dataset
from ._holes import as_slice
from ._reading import Column
from ._suspects import frozen_run, suspect_markers


def summarise(
    dataset: Dataset, measured: np.ndarray, index: pd.DataFrame, *, excludes_by_row: bool
) -> tuple[list[Column], list[str]]:
    """Return each column's summary, and notes on suspect values."""
    rows = np.concatenate([batch.rows for batch in dataset.batches])
    columns: list[Column] = []
    notes: list[str] = []
    table = measured[as_slice(rows)]
    for position, name in enumerate((*dataset.inputs, *dataset.outputs)):
        known = ~np.isnan(table[:, position])
        values = table[:, position] if known.all() else table[:, position][known]
        first, low, high = (values[0], values.min(), values.max()) if known.any() else [np.nan] * 3
        is_input = position < len(dataset.inputs)
        columns.append(
            Column(
                name=name,
                role="input" if is_input else "output",
                unit=dataset.units.get(name),
                first=float(first),
                min=float(low),
                max=float(high),
                measured=len(values),
                bridged=len(rows) - len(values) if is_input else 0,
            )
        )
        if run := frozen_run(values, is_input):
            ends = rows[known][list(run)]
            advice = _frozen_advice(dataset, index, ends, excludes_by_row)
            notes.append(f"{name!r} is flat at {values[run[0]]:g} {advice}.")
        notes += suspect_markers(name, values, is_input)
    return columns, notes


def _frozen_advice(dataset: Dataset, index: pd.DataFrame, ends: np.ndarray, by_row: bool) -> str:
    """Say where a flat run is, and give the range that takes out just that."""
    if by_row:
        first, last = sorted(ends + 1)
        place, span = f"in data rows {first} to {last}", f"{first}..{last}"
    else:
        times = index.drop(columns=dataset.batch_column or [])
        first, last = (" ".join(map(str, times.iloc[int(row)].tolist())) for row in ends)
        place, span = f"from {first} to {last}", f"{first}..{last}"
        time = dataset.batches[0].time
        if time is None or time.dtype.kind != "M":  # other batches may have the same times
            return f"{place}; if the sensor was frozen, empty those cells"
    return f"{place}; if the sensor was frozen, take that out with {option('exclude', span)}"
