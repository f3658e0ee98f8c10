"""From users' tables to one dataset."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from .._advice import option
from .._options import ReadOptions, TableFormat
from ._assemble import assemble
from ._cells import Table
from ._interpret import Part, interpret
from ._load import Source, load
from ._logs import Log, offered, read_logs
from ._modes import column_names
from ._names import find, key, possible_names, spelling, split
from ._reading import Reading
from ._request import NO_TIME, Request
from ._sections import split_sections
from ._tags import Tags, find_tags, name_after_file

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
    hold: str | Sequence[str] = (),
    no_hold: str | Sequence[str] = (),
    ignore_quality: bool = False,
    optional_outputs: bool = False,
    table_format: TableFormat | None = None,
    like: ReadOptions | None = None,
) -> Reading:
    """Read tables as people save them: text, workbooks, Parquet, MATLAB files and DataFrames.

    Args:
        sources: Paths or DataFrames, wide or long (time, tag, value). Each that has every input
            and output is at least one batch. The others are joined by time.
        inputs: Names of columns or tags, or lists of them with commas. Case and stray spaces do
            not matter, and columns without names are numbered from 1. A text input becomes an
            indicator "NAME=WORD" for each of its words but the first.
        outputs: As ``inputs``, but always numbers.
        batch: The column that labels batches.
        time: A column of numbers or dates, or "DATE,TIME" for a pair. Left as None, a column that
            plainly is the time is used; "none" takes the rows as they stand.
        missing: Further words and numbers that stand for no measurement.
        exclude: Ranges "FROM..TO" to leave out, ends included: times if ``time`` is given, else
            numbers of data rows, from 1 and counting on through the sources.
        resample: The step of a regular grid to put the rows on, such as "5min" or 0.5.
        hold: Inputs that are logged only when they change, and so keep their value until the
            next. For an input in neither this nor ``no_hold``, its records decide.
        no_hold: Inputs whose long holes are outages.
        ignore_quality: Whether to keep the values that a quality column calls bad.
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
    earlier = like or ReadOptions()
    stated = {k: v for k, v in vars(table_format or TableFormat()).items() if v is not None}
    options = replace(
        earlier,
        batch=batch or earlier.batch,
        time=time or earlier.time,
        missing=tuple(dict.fromkeys([*earlier.missing, *_strings(missing)])),
        resample=earlier.resample if resample is None else resample,
        ignore_quality=ignore_quality or earlier.ignore_quality,
        table_format=replace(earlier.table_format, **stated),
    )
    typed_inputs, typed_outputs = column_names(_strings(inputs), earlier.modes), _strings(outputs)
    wanted = possible_names([*typed_inputs, *typed_outputs])
    tables, batch_names = _load_all(sources, wanted, options)
    names = [name for table, tags in tables for name in offered(table, tags)]
    whole_inputs = list(split(names, typed_inputs))
    whole_outputs = [spelling(names, name) for name in typed_outputs]
    request = Request(
        inputs=whole_inputs,
        outputs=whole_outputs if optional_outputs else list(split(names, typed_outputs)),
        options=_with_holds(options, whole_inputs, _strings(hold), _strings(no_hold)),
        exclude=_strings(exclude),
        optional_outputs=optional_outputs,
        time_is_optional=optional_outputs or time is None,
        is_later=like is not None,
    )
    logs, modes = read_logs(tables, request)
    parts = _interpret_all(logs, batch_names, request, list(modes))
    return assemble(logs, parts, request, modes)


def _load_all(
    sources: Source | Sequence[Source], wanted: set[str], options: ReadOptions
) -> tuple[list[tuple[Table, Tags | None]], dict[str, str]]:
    """Return the tables with their tags, and what each source is called as a batch."""
    many = [sources] if isinstance(sources, _SOURCE) else list(sources)
    titles = _name_sources(many)
    taken = possible_names([options.batch or "", options.time or ""])
    missing = set(map(key, options.missing))
    tables: list[tuple[Table, Tags | None]] = []
    for source, (title, _) in zip(many, titles, strict=True):
        table = load(source, title, wanted | taken, options.table_format, missing)
        tags = find_tags(table, wanted, taken)
        if tags is None:
            name_after_file(table, wanted)
        has_one_time = options.time == NO_TIME or len(find(table.names, options.time or "")) == 1
        sections = [table] if tags or has_one_time else split_sections(table, wanted)
        tables += [(section, tags) for section in sections]
    return tables, dict(titles)


def _with_holds(
    options: ReadOptions, inputs: list[str], hold: list[str], no_hold: list[str]
) -> ReadOptions:
    """Add the holds that are given now, which overrule those of an earlier reading."""
    now = [list(split(inputs, typed)) for typed in (hold, no_hold)]
    open_inputs = [name for name in inputs if name not in now[0] + now[1]]
    held, not_held = (
        (*given, *(name for name in open_inputs if key(name) in map(key, earlier)))
        for given, earlier in zip(now, (options.hold, options.no_hold), strict=True)
    )
    return replace(options, hold=held, no_hold=not_held)


def _interpret_all(
    logs: list[Log], batch_names: dict[str, str], request: Request, modes: list[str]
) -> list[Part]:
    """Read each log that has every signal on its own, and the rest as one."""
    somewhere = {name for log in logs for name in log.signals}
    needed = [
        name
        for name in request.names
        if name in somewhere or name in request.inputs or not request.optional_outputs
    ]
    partial = [log for log in logs if len(log.signals) < len(needed)]
    for log in partial:
        if not log.signals:
            raise log.absent(needed[0])
    lacking = [n for n in needed if partial and not any(n in log.signals for log in partial)]
    for name in lacking:
        if name in request.inputs or not request.optional_outputs:
            raise partial[0].absent(name)
    if len({frozenset(log.signals) for log in partial}) == 1:  # they lack only optional outputs
        partial = []
    parts: list[Part] = []
    start = 1
    for group in [partial if log in partial else [log] for log in logs if log not in partial[1:]]:
        name = " + ".join(dict.fromkeys(batch_names[log.table.source] for log in group))
        parts.append(interpret(group, name, request, modes, start))
        start += sum(len(log.table.cells) for log in group)
        if request.options.grid is None:  # so that the later parts choose the same grid
            options = replace(request.options, grid=parts[0].dataset.sample_time)
            request = replace(request, options=options)
    for span in request.exclude:
        if span not in request.matched:
            meaning = "times" if logs[0].time else "data row numbers"
            raise ValueError(
                f"{option('exclude', span)} holds no row; give {meaning}, the earlier first."
            )
    return parts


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
