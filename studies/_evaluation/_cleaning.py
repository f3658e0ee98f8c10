"""Taking bad rows out of a dataset before anything is fitted or scored, and saying which."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from esn_core import Indices, Scaling
from processes import Batch, Dataset

from ._ends import measured_span, running_span
from ._provenance import repeated
from ._spikes import bridged, find_spikes

_LISTED = 6  # stretches of rows in a note
_WAY_OUT = "`keep_outliers=True`"


class Cleaned(NamedTuple):
    """A dataset, and a sentence for each kind of change to it."""

    dataset: Dataset
    notes: list[str]


def listed(rows: Indices) -> str:
    """Positions in a table as its data rows, counted from 1.

    >>> listed(np.array([6, 0, 1, 2]))
    'rows 1-3, 7'
    """
    rows = np.sort(rows) + 1
    spans = np.split(rows, np.flatnonzero(np.diff(rows) > 1)[:_LISTED] + 1)
    words = [f"{span[0]}-{span[-1]}" if len(span) > 1 else str(span[0]) for span in spans]
    if len(words) > _LISTED:
        words[-1] = "..."
    return ("rows " if len(rows) > 1 else "row ") + ", ".join(words)


def without_spikes(dataset: Dataset, seen: Scaling | None = None) -> Cleaned:
    """Take spikes in outputs for unmeasured, and bridge those in inputs.

    Args:
        seen: A model's scaling. Within the range that it has seen, an input is no spike, and nor
            are an output's last values, which may as well be the start of a change.
    """
    batches, n_inputs = dataset.batches, len(dataset.inputs)
    table = np.concatenate([np.hstack([batch.inputs, batch.outputs]) for batch in batches])
    firsts = np.cumsum([0, *map(len, batches[:-1])])
    bad = find_spikes(table, n_inputs, firsts)
    if seen is not None:
        good = np.where(bad | np.isnan(table), -1, np.arange(len(table))[:, None])
        followed = np.arange(len(table))[:, None] < good.max(axis=0)
        followed[:, :n_inputs] = False
        bad &= followed | (table < seen.low) | (table > seen.high)
    if not bad.any():
        return Cleaned(dataset, [])
    rows, notes = np.concatenate([batch.rows for batch in batches]), []
    for column, name in enumerate((*dataset.inputs, *dataset.outputs)):
        if len(values := table[bad[:, column], column]):
            count = "1 spike" if len(values) == 1 else f"{len(values)} spikes"
            extreme = values[np.abs(values - np.nanmedian(table[:, column])).argmax()]
            fate = "bridged" if column < n_inputs else "taken as unmeasured"
            notes.append(
                f"{name!r} has {count}, reaching {extreme:.6g}, in {listed(rows[bad[:, column]])}: "
                f"{fate}. If that is wrong, fit with {_WAY_OUT}."
            )
    cleaned = []
    for batch, cells in zip(batches, np.split(bad, firsts[1:]), strict=True):
        of_inputs, of_outputs = np.hsplit(cells, [n_inputs])
        outputs = np.where(of_outputs, np.nan, batch.outputs)
        cleaned.append(replace(batch, inputs=bridged(batch.inputs, of_inputs), outputs=outputs))
    return Cleaned(replace(dataset, batches=tuple(cleaned)), notes)


def without_ends(dataset: Dataset, *, transients: bool) -> Cleaned:
    """Leave out the ends of a plant's log that have no measurement.

    Args:
        transients: Whether to leave out a start-up or a shutdown that is measured, too.
    """
    if not dataset.inputs or dataset.batch_column:  # a batch's ends are part of its recipe
        return Cleaned(dataset, [])
    useful = [batch for batch in dataset.batches if not np.isnan(batch.outputs).all()]
    measured = [_cut(batch, measured_span(batch.outputs)) for batch in useful or dataset.batches]
    running = measured
    if transients:
        tables = (np.hstack([batch.inputs, batch.outputs]) for batch in measured)
        spans = (running_span(table, len(dataset.inputs)) for table in tables)
        running = list(map(_cut, measured, spans))
    notes = []
    if len(rows := _lost(dataset.batches, measured)):
        notes.append(f"Left out {listed(rows)}, at an end of the log with no measured output.")
    if len(rows := _lost(measured, running)):
        notes.append(
            f"Left out {listed(rows)} as a start-up or shutdown, far outside the rest of the log. "
            f"To model that too, give {_WAY_OUT}."
        )
    return Cleaned(replace(dataset, batches=tuple(running)), notes)


def without_repeats(dataset: Dataset) -> Cleaned:
    """Count rows once that several files or batches hold. The longest one keeps them."""
    batches = dataset.batches
    order = np.argsort([-len(batch) for batch in batches], kind="stable").tolist()
    repeats = dict(zip(order, repeated([batches[index] for index in order]), strict=True))
    kept = []
    for index, batch in enumerate(batches):
        edges = np.flatnonzero(np.diff(~repeats[index], prepend=False, append=False))
        for begin, end in edges.reshape(-1, 2).tolist():
            kept.append(replace(_cut(batch, slice(begin, end)), resumed=batch.resumed or begin > 0))
    if not len(rows := _lost(batches, kept)):
        return Cleaned(dataset, [])
    note = f"Left out {listed(rows)}, which repeat those of another file or batch."
    return Cleaned(replace(dataset, batches=tuple(kept)), [note])


def _cut(batch: Batch, span: slice) -> Batch:
    time = None if batch.time is None else batch.time[span]
    inputs, outputs, rows = batch.inputs[span], batch.outputs[span], batch.rows[span]
    return replace(batch, inputs=inputs, outputs=outputs, rows=rows, time=time)


def _lost(before: Sequence[Batch], after: Sequence[Batch]) -> Indices:
    old, new = (np.concatenate([batch.rows for batch in group]) for group in (before, after))
    return old[:0] if len(old) == len(new) else np.setdiff1d(old, new)
