"""From one table, or several that are joined by time, to batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._advice import option
from .._dataset import Batch, Dataset
from ._cells import BAD
from ._grid_rows import grid_rows
from ._holes import as_slice, bridge_inputs, stretches
from ._logs import Log
from ._own_rows import own_rows
from ._request import NO_TIME, Request
from ._rows import Rows
from ._sampling import IrregularError
from ._suspects import suspect_batches
from ._timeline import Timing, find_timing

_SPARSE = 1 / 3  # of its cells are empty, at least, in a column that has times of its own


@dataclass(frozen=True, eq=False)
class Part:
    """One source, or several that were joined, read. Its rows count from its own start.

    Attributes:
        measured: A row per row of ``index``, inputs then outputs, before any bridging.
    """

    source: str
    dataset: Dataset
    rows: Rows
    measured: np.ndarray
    unused: list[str]

    @property
    def index(self) -> pd.DataFrame:
        return self.rows.index


def interpret(
    logs: Sequence[Log], name: str, request: Request, modes: Sequence[str], start: int
) -> Part:
    """Read tables whose first data row is number ``start``, and call their only batch ``name``."""
    timings = []
    for log in logs:
        timings.append(find_timing(log, request, start))
        start += len(log.table.cells)
        if not log.batch:
            log.table.notes.extend(suspect_batches(log.table, log.free))
    first, timing = logs[0], timings[0]
    source = " and ".join(dict.fromkeys(log.table.source for log in logs))
    rows = _find_rows(logs, timings, request, modes)
    measured = rows.recorded
    inputs, known = bridge_inputs(
        request.inputs, rows.held, request.options.no_hold, measured, rows.runs, rows.notes
    )
    measured[measured == BAD] = np.nan
    for column, signal in zip(measured.T, request.inputs, strict=False):
        if np.isnan(column).all():
            raise ValueError(f"{source}: the input {signal!r} has no values; leave it out.")
    count, clock = len(request.inputs), rows.clock
    batches = tuple(
        Batch(
            name=name if run.label is None else run.label,
            inputs=inputs[as_slice(run.rows[span])],
            outputs=measured[as_slice(run.rows[span]), count:].copy(),
            rows=run.rows[span],
            time=clock.typed(run.times[span]) if clock and run.times is not None else None,
            resumed=span.start > 0,
        )
        for run in rows.runs
        for span in stretches(run, ~run.excluded & known[run.rows])
    )
    table = first.table
    units = {n: s.unit for log in logs for n, s in log.signals.items() if s.unit}
    dataset = Dataset(
        inputs=tuple(request.inputs),
        outputs=tuple(request.outputs),
        batches=batches,
        units=units | {table.names[c]: table.units[c] for c in timing.columns if c in table.units},
        batch_column=table.title(first.batch) or None,
        time_column=table.title(timing.columns) or None,
        sample_time=rows.step,
        time_unit=timing.unit,
    )
    unused = [n for log, t in zip(logs, timings, strict=True) for n in log.unused(t.columns)]
    return Part(source, dataset, rows, measured, unused)


def _find_rows(
    logs: Sequence[Log], timings: Sequence[Timing], request: Request, modes: Sequence[str]
) -> Rows:
    """Keep a wide table's own rows if they are regular. Anything else needs a grid."""
    log, timing = logs[0], timings[0]
    if len(logs) == 1 and log.wide is not None and request.options.resample is None:
        try:
            rows = own_rows(log, log.wide, timing, request)
        except IrregularError as error:
            if not _has_own_times(log, request):
                raise timing.explain(log.table, error) from None
        else:
            if timing.is_guessed:
                title = log.table.title(timing.columns)
                ignore = option("time", NO_TIME)
                rows.notes.insert(0, f"Took {title!r} for the time; {ignore} would ignore it.")
            return rows
    timed = []
    for log, timing in zip(logs, timings, strict=True):
        if timing.clock is None:
            need = "Joining tables with different columns" if logs[1:] else option("resample")
            raise ValueError(
                f"{'A long export' if log.tags else need} needs to know the times in "
                f"{log.table.source}; give {option('time')} their column."
            )
        timed.append((log, timing, timing.clock))
    return grid_rows(timed, request, modes)


def _has_own_times(log: Log, request: Request) -> bool:
    return any(
        request.told_to_hold(name) or _SPARSE <= np.isnan(signal.values).mean() < 1
        for name, signal in log.signals.items()
    )
