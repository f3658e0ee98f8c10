"""Putting irregular rows on a regular grid."""

import re

import numpy as np
import pandas as pd

from ._cells import Table
from ._format import MAX_ROWS, check_size
from ._timeline import Run
from ._times import Clock


def parse_step(step: str | float, in_seconds: bool) -> float:
    """Return a step in seconds, or in the unit of a time column of numbers."""
    try:
        size = float(step)
    except ValueError:
        size = np.nan
        if in_seconds and (found := re.fullmatch(r"([\d.]+) *([a-zA-Z]+)", str(step).strip())):
            units = {"ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86400, "w": 604800}
            size = pd.to_numeric(found[1], errors="coerce") * units.get(found[2].lower(), np.nan)
    if not 0 < size < np.inf:
        form = "such as 500ms, 10s, 5min, 1h or 1d" if in_seconds else "in the time column's unit"
        raise ValueError(f"--resample is {step!r}; give a positive step {form}.")
    return float(size)


def to_grid(
    table: Table, clock: Clock, runs: list[Run], values: np.ndarray, step: float
) -> tuple[list[Run], np.ndarray]:
    """Return runs over grid rows, and those rows' values.

    Each batch's grid starts at its first time. A grid row holds the mean of what was measured
    since the row before, so nothing comes from the future.
    """
    width = step * clock.unit
    timed = [(run, run.times) for run in runs if run.times is not None]
    total = sum(np.ptp(times) // width + 1 for _, times in timed)
    check_size(f"{table.source} with --resample {step:g}", total, MAX_ROWS, "rows")
    gridded, blocks, start = [], [], 0
    for run, times in timed:
        slots = np.ceil((times - times[0]) / width - 1e-4).astype(int)
        grid = np.arange(slots[-1] + 1)
        groups = pd.DataFrame(values[run.rows]).groupby(slots)
        mean, last = groups.mean().reindex(grid), groups.last().reindex(grid)
        # What is held through a hole must be the latest value, not a mean.
        before_hole = mean.isna().shift(-1, fill_value=False)
        blocks.append(mean.mask(before_hole, last).to_numpy())
        excluded = pd.Series(run.excluded, dtype=float).groupby(slots).max().reindex(grid).ffill()
        stamps, gaps = times[0] + grid * width, np.zeros(len(grid), bool)
        gridded.append(Run(run.label, start + grid, stamps, excluded.to_numpy(bool), gaps))
        start += len(grid)
    table.notes.append(f"Resampled {len(values):,} rows to {start:,}.")
    return gridded, np.concatenate(blocks)
