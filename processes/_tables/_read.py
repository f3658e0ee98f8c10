"""From users' tables to one dataset."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from .._dataset import Batch, Dataset
from ._format import TableFormat
from ._holes import as_slice
from ._interpret import Part, Treatment, interpret
from ._load import Source, load
from ._names import Request, key
from ._options import ReadOptions
from ._reading import Column, Reading
from ._sampling import check_sample_time
from ._suspects import suspect_values

_SOURCE = (str, os.PathLike, pd.DataFrame)


def read(
    sources: Source | Sequence[Source],
    *,
    inputs: str | Sequence[str] = (),
    outputs: str | Sequence[str],
    batch: str | None = None,
    time: str | None = None,
    missing: str | float | Sequence[str | float] = (),
    exclude: str | Sequence[str] = (),
    resample: str | float | None = None,
    optional_outputs: bool = False,
    table_format: TableFormat | None = None,
    like: ReadOptions | None = None,
) -> Reading:
    """Read tables as people save them: delimited or aligned text, workbooks, Parquet, DataFrames.

    Args:
        sources: Paths or DataFrames, each at least one batch.
        inputs: Column names, or lists of them with commas. Case and stray spaces do not matter,
            and columns without names are numbered from 1.
        outputs: As ``inputs``.
        batch: The column that labels batches.
        time: A column of numbers or dates, or "DATE,TIME" for a pair. Left as None, a column that
            plainly is the time is used; "none" takes the rows as they stand.
        missing: Further words and numbers that stand for no measurement.
        exclude: Ranges "FROM..TO" to leave out, ends included: times if ``time`` is given, else
            numbers of data rows, from 1 and counting on through the sources.
        resample: The step of a regular grid to put the rows on, such as "5min" or 0.5.
        optional_outputs: Whether the outputs, ``batch`` and ``time`` may be absent. Each of
            ``outputs`` is then one whole name.
        table_format: Ways out of an ambiguous file.
        like: The ``dataset.options`` of an earlier reading. They stand in for what is not given.

    Raises:
        ValueError: If a table is ambiguous or unfit. The message names the place and the way out.
        OSError: If a file cannot be opened.

    Example:
        >>> frame = pd.DataFrame({"t": [3, 2, 1], "Flow": [6, None, 4], "level": [9, 8, 7]})
        >>> (batch,) = read(frame, inputs="flow", outputs="level", time="t").dataset.batches
        >>> batch.rows.tolist(), batch.inputs.tolist()
        ([2, 1, 0], [[4.0], [4.0], [6.0]])
    """
    many = [sources] if isinstance(sources, _SOURCE) else list(sources)
    like = like or ReadOptions()
    batch, time = batch or like.batch, time or like.time
    missing = tuple(dict.fromkeys([*like.missing, *_strings(missing)]))
    resample = like.resample if resample is None else resample
    given = {k: v for k, v in vars(table_format or TableFormat()).items() if v is not None}
    request = Request(_strings(inputs), _strings(outputs), batch, time, optional_outputs)
    options = replace(like.table_format, **given)
    treatment = Treatment(_strings(missing), _strings(exclude), resample, options)
    parts: list[Part] = []
    for source, (title, name) in zip(many, _name_sources(many), strict=True):
        table = load(source, title, request.keys(), options, keep_empty="" in treatment.missing)
        start = 1 + sum(part.length for part in parts)
        parts.append(interpret(table, name, request, treatment, start))
    for span in treatment.exclude:
        if span not in treatment.matched:
            meaning = "times" if time and parts[0].dataset.time_column else "data row numbers"
            raise ValueError(f"--exclude {span!r} holds no row; give {meaning}, the earlier first.")
    dataset = _join(parts)
    used = ReadOptions(
        batch=dataset.batch_column,
        time=time,
        missing=tuple(treatment.missing),
        resample=resample,
        table_format=options,
        grid=dataset.sample_time,
    )
    dataset = replace(dataset, options=used)
    measured = np.concatenate([p.measured for p in parts]) if parts[1:] else parts[0].measured
    columns, suspects = _summarise(dataset, measured)
    for column in columns:
        if not column.measured and not optional_outputs:
            raise ValueError(f"The output {column.name!r} has no measured values; choose another.")
    notes = [f"{p.source}: {note}" if len(parts) > 1 else note for p in parts for note in p.notes]
    return Reading(
        dataset=dataset,
        columns=tuple(columns),
        unused=tuple(dict.fromkeys(name for part in parts for name in part.unused)),
        notes=tuple(dict.fromkeys(notes + suspects)),
        index=_join_indexes([part.index for part in parts]),
    )


def _strings(given: object) -> list[str]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return [str(item) for item in given]
    return [] if given is None else [str(given)]


def _name_sources(sources: list[Source]) -> list[tuple[str, str]]:
    """Return what each source is called in messages, and as a batch."""
    if not sources:
        raise ValueError("No table was given; name a file.")
    if not all(isinstance(source, _SOURCE) for source in sources):
        raise ValueError("A table must be a path or a DataFrame; wrap arrays in a DataFrame.")
    paths = [Path(source) for source in sources if not isinstance(source, pd.DataFrame)]
    for path, count in Counter(map(os.path.realpath, paths)).items():
        if count > 1:
            raise ValueError(f"{path} is given {count} times; name each file once.")
    distinct = len({path.name for path in paths}) == len(paths)
    return [
        (f"DataFrame {number}",) * 2
        if isinstance(source, pd.DataFrame)
        else (os.fspath(source), Path(source).name if distinct else os.fspath(source))
        for number, source in enumerate(sources, 1)
    ]


def _join(parts: list[Part]) -> Dataset:
    """Join the sources' batches under the first source's names, if their steps and units agree."""
    first = parts[0].dataset
    timed = next((part.dataset for part in parts if part.dataset.sample_time), first)
    labels = Counter(name for part in parts for name in {b.name for b in part.dataset.batches})
    spelling = {key(n): n for n in (timed.time_column or "", *first.inputs, *first.outputs)}
    exact = set(spelling.values()) | {*first.inputs, *first.outputs}
    units: dict[str, str] = {}
    batches: list[Batch] = []
    offset = 0
    for part in parts:
        try:
            check_sample_time(part.dataset, timed.sample_time)
        except ValueError as error:
            raise ValueError(f"{part.source} differs from the tables before it. {error}") from None
        for name, unit in part.dataset.units.items():
            name = name if name in exact else spelling.get(key(name), name)
            if key(units.setdefault(name, unit)) != key(unit):
                raise ValueError(
                    f"{part.source} has {name!r} in {unit}, and an earlier table in "
                    f"{units[name]}; convert one of them."
                )
        for batch in part.dataset.batches:
            name = f"{part.source}: {batch.name}" if labels[batch.name] > 1 else batch.name
            batches.append(replace(batch, name=name, rows=batch.rows + offset))
        offset += len(part.index)
    if not batches:
        raise ValueError(
            "No row is left that has all inputs; check --inputs, --missing and --exclude."
        )
    return replace(
        first,
        batches=tuple(batches),
        units=units,
        time_column=timed.time_column,
        sample_time=timed.sample_time,
        time_unit=timed.time_unit,
    )


def _join_indexes(indexes: list[pd.DataFrame]) -> pd.DataFrame:
    spelling: dict[str, str] = {}
    same = [
        index.rename(columns=lambda name: spelling.setdefault(key(name), name)) for index in indexes
    ]
    return pd.concat(same, ignore_index=True)


def _summarise(dataset: Dataset, measured: np.ndarray) -> tuple[list[Column], list[str]]:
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
        notes += suspect_values(name, values, rows, known)
    return columns, notes
