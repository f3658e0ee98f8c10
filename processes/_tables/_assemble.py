"""From the parts that were read to one reading."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from .._advice import option
from .._dataset import Batch, Dataset
from ._interpret import Part
from ._logs import Log
from ._modes import indicator_names, indicators
from ._names import key
from ._reading import Reading
from ._request import Request
from ._sampling import check_sample_time
from ._summary import summarise
from ._units import check_units


def assemble(
    logs: list[Log], parts: list[Part], request: Request, modes: dict[str, tuple[str, ...]]
) -> Reading:
    """Join the parts' batches, and give an account of them."""
    dataset = _join(parts)
    measured = np.concatenate([p.measured for p in parts]) if parts[1:] else parts[0].measured
    sources = {log.table.source for log in logs}
    told = [(log.table.source, note) for log in logs for note in log.table.notes]
    notes = [f"{source}: {note}" if len(sources) > 1 else note for source, note in told]
    notes += [f"{p.source}: {n}" if parts[1:] else n for p in parts for n in p.rows.notes]
    if modes:
        dataset, measured, modes = _expand_modes(dataset, measured, modes, request.is_later)
        notes += [
            f"{name!r} is text, and became an input of 0 or 1 for each mode but {words[0]!r}."
            for name, words in modes.items()
            if not request.is_later
        ]
    options = replace(
        request.options,
        batch=dataset.batch_column,
        time=request.options.time or (dataset.time_column if len(logs) == len(sources) else None),
        hold=tuple(n for n in request.inputs if any(n in part.rows.held for part in parts)),
        modes=modes,
        grid=dataset.sample_time or request.options.grid,
        weekdays=request.options.weekdays or any(part.rows.weekdays for part in parts),
    )
    dataset = replace(dataset, options=options)
    index = _join_indexes([part.index for part in parts])
    by_row = not any(log.time for log in logs) and not any(part.rows.is_grid for part in parts)
    columns, suspects = summarise(dataset, measured, index, excludes_by_row=by_row)
    for column in columns:
        if not column.measured and column.role == "output" and not request.optional_outputs:
            raise ValueError(f"The output {column.name!r} has no measured values; choose another.")
    return Reading(
        dataset=dataset,
        columns=tuple(columns),
        unused=tuple(dict.fromkeys(name for part in parts for name in part.unused)),
        notes=tuple(dict.fromkeys(notes + suspects)),
        index=index,
    )


def _expand_modes(
    dataset: Dataset, measured: np.ndarray, modes: dict[str, tuple[str, ...]], is_later: bool
) -> tuple[Dataset, np.ndarray, dict[str, tuple[str, ...]]]:
    """Turn text inputs into indicators. At first, only the modes in rows that are kept count."""
    codes, kept = {}, {}
    for name, words in modes.items():
        at = dataset.inputs.index(name)
        seen = np.unique(np.concatenate([batch.inputs[:, at] for batch in dataset.batches]))
        present = list(range(len(words))) if is_later else seen.astype(int).tolist()
        if len(present) == 1:
            raise ValueError(f"The input {name!r} is always {words[present[0]]!r}; leave it out.")
        codes[at], kept[name] = present[1:], tuple(words[code] for code in present)
    batches = tuple(replace(b, inputs=indicators(b.inputs, codes)) for b in dataset.batches)
    dataset = replace(dataset, inputs=indicator_names(dataset.inputs, kept), batches=batches)
    return dataset, indicators(measured, codes), kept


def _join(parts: list[Part]) -> Dataset:
    """Join the sources' batches under the first source's names, if their steps and units agree."""
    first = parts[0].dataset
    timed = next((part.dataset for part in parts if part.dataset.sample_time), first)
    labels = Counter(name for part in parts for name in {b.name for b in part.dataset.batches})
    units: dict[str, str] = {}
    batches: list[Batch] = []
    offset = 0
    for part in parts:
        try:
            check_units(part.dataset, units)
            check_sample_time(part.dataset, timed.sample_time, timed.time_unit)
        except ValueError as error:
            raise ValueError(f"{part.source} differs from the tables before it. {error}") from None
        units = {**part.dataset.units, **units}
        for batch in part.dataset.batches:
            name = f"{part.source}: {batch.name}" if labels[batch.name] > 1 else batch.name
            batches.append(replace(batch, name=name, rows=batch.rows + offset))
        offset += len(part.index)
    if not batches:
        listed = f"{option('inputs')}, {option('missing')} and {option('exclude')}"
        raise ValueError(f"No row is left that has all inputs; check {listed}.")
    return replace(
        first,
        batches=tuple(batches),
        units=units,
        time_column=timed.time_column,
        sample_time=timed.sample_time,
        time_unit=timed.time_unit,
    )


def _join_indexes(indexes: list[pd.DataFrame]) -> pd.DataFrame:
    spelt: dict[str, str] = {}
    same = [
        index.rename(columns=lambda name: spelt.setdefault(key(name), name)) for index in indexes
    ]
    return pd.concat(same, ignore_index=True)
