"""Splitting delimited and aligned text into cells."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Set
from itertools import islice
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from .._advice import option
from .._options import TableFormat
from ._cells import Table, as_text, is_blank, is_value, is_word
from ._layout import HEAD, find_layout, make_table
from ._limits import MAX_COLUMNS, MAX_ROWS, check_size

# In order of preference. Left to rank code pages itself, the detector garbles a short file's "°C".
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_PROBE = 1 << 16  # bytes
_ALIGNED = " "
_TOKEN = re.compile(r'"[^"]*"|\d+[-./]\d+[-./]\d+ \d+:[^ \t\r\n]+(?: [AP]M)?|[^ \t\r\n]+')


def read_text(
    raw: bytes, source: str, wanted: Set[str], options: TableFormat, missing: Set[str]
) -> Table:
    """Return the table in a text file, with every cell as text."""
    data = _as_utf8(raw, source, options.encoding)
    if len(data) > 20 * MAX_ROWS:  # a smaller file is soon split, and is checked then
        check_size(source, _count_lines(data) - HEAD, MAX_ROWS, "rows or more")
    head = list(islice(_lines(data), HEAD))
    try:
        separator = _find_separator(head, source, options.decimal)
        delimiter = separator
        if separator == _ALIGNED:
            data, delimiter = _tabulate(data, head), "\t"
            head = list(islice(_lines(data), HEAD))
        reader = _reader(head, delimiter)
        rows, ends = [], [0]
        for row in reader:
            rows.append([cell.strip() for cell in row])
            ends.append(reader.line_num)
        check_size(source, max(map(len, rows), default=0), MAX_COLUMNS, "columns")
        layout = find_layout(rows, wanted, missing)
        skipped = ends[layout.start]
        body = memoryview(data)[len("".join(head[:skipped]).encode()) :]
        width = _usual_width(rows[layout.start :])
        quoted = data.find(b'"', len(data) - len(body)) >= 0
        cells, odd = _split(body, delimiter, width, skipped + 1, quoted)
        if quoted and len(cells) + len(odd) < _count_lines(data) - skipped:
            _check_quotes(data, delimiter, source)
    except (csv.Error, pa.ArrowInvalid) as error:
        raise ValueError(f"{source} cannot be read as a table ({error}); save it as CSV.") from None
    last = skipped + len(cells) + len(odd)
    skips = {line: "a remark" for line, row in odd.items() if _is_remark(row, width)}
    if list(odd) == [last] and len(odd[last]) < width and not data.endswith((b"\n", b"\r")):
        skips.setdefault(last, "cut short")
    odd = {line: row for line, row in odd.items() if line not in skips}
    cells = _merge(cells, odd, len(layout.names) or width, source, separator)
    table = make_table(source, layout, cells, separator=separator, keep_empty="" in missing)
    for line, reason in islice(skips.items(), 1):
        others = f", and {len(skips) - 1:,} more like it" if len(skips) > 1 else ""
        table.notes.append(f"Skipped line {line}, which is {reason}{others}.")
    return table


def _as_utf8(raw: bytes, source: str, encoding: str | None) -> bytes:
    if encoding is None:
        plain_tail = np.frombuffer(raw, np.uint8)[_PROBE:].max(initial=0) < 128  # tells nothing
        probe = raw[:_PROBE] if plain_tail else raw
        fits = charset_normalizer.from_bytes(probe, cp_isolation=_ENCODINGS, threshold=10)
        encoding = min((fit.encoding for fit in fits), key=_ENCODINGS.index, default="ascii")
    try:
        data = raw if encoding == "utf_8" else raw.decode(encoding).encode()
    except (LookupError, UnicodeError) as error:
        advice = f"check {option('encoding')}"
        raise ValueError(f"{source} cannot be read as text ({error}); {advice}.") from None
    if b"\0" in data:
        raise ValueError(
            f"{source} is no text, workbook, Parquet or MATLAB file; export it as CSV. If it is "
            f"text, give {option('encoding')}."
        )
    return data.removeprefix(codecs.BOM_UTF8).rstrip(b"\x1a")


def _count_lines(data: bytes) -> int:
    return max(data.count(b"\n"), data.count(b"\r")) + (not data.endswith((b"\n", b"\r")))


def _lines(data: bytes) -> Iterable[str]:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")


def _reader(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _usual_width(rows: Iterable[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _find_separator(head: list[str], source: str, decimal: str | None) -> str:
    """Return the separator that leaves most of the text in cells that are values."""
    lines = [line for line in head if line.strip(" \t\r\n,;|")]
    sample = [line[:5000] for line in lines[-20:]]

    def score(separator: str) -> tuple[float, int]:
        if separator == _ALIGNED:  # it also finds numbers within labels, so it must win clearly
            cells = [cell for line in sample for cell in _TOKEN.findall(line)]
            weight = 0.6 if 2 * sum(map(is_value, cells)) > len(cells) else 1e-6
            return weight * _digits_in_values(cells), 0
        rows = [next(_reader([line], separator)) for line in sample]
        cells = [cell.strip() for row in rows for cell in row]
        return _digits_in_values(cells), len(cells) > len(rows) * 1.5

    separator = max(["\t", ";", "|", ",", _ALIGNED], key=score)
    titles = [line for line in lines if not re.fullmatch(r"\s*[-+]?\d+(,\d+)?\s*", line)]
    lone_commas = separator == "," and 2 * len(titles) < len(lines)
    if lone_commas and not any("," in line for line in titles) and decimal != ".":
        if not titles and decimal is None:
            raise ValueError(
                f"{source}: {lines[0].strip()!r} may be one number or two columns; "
                f"give {option('decimal', ',')} for one or {option('decimal', '.')} for two."
            )
        return "\t"
    return separator


def _digits_in_values(cells: Iterable[str]) -> int:
    return sum(sum(map(str.isdigit, cell)) for cell in cells if is_value(cell))


def _tabulate(data: bytes, head: list[str]) -> bytes:
    """Turn aligned text into tab-separated text. A line that does not fit becomes one cell."""
    lines = [line for line in head if line.strip()]
    sample = lines[len(lines) // 2 :]
    narrow = _usual_width(_TOKEN.findall(line) for line in sample)
    plain = narrow == _usual_width(line.split() for line in sample)
    out = io.BytesIO()
    for line in _lines(data):
        line = line.strip().removeprefix("# ").removeprefix("% ")
        cells = line.split() if plain and '"' not in line else _TOKEN.findall(line)
        if len(cells) != narrow:  # names may hold single spaces
            cells = re.split(r"\s{2,}|\t", line)
        joined = "\t".join(cells) if len(cells) == narrow else line.replace("\t", " ")
        out.write(f"{joined}\n".encode())
    return out.getvalue()


def _split(
    body: memoryview, delimiter: str, width: int, first: int, quoted: bool
) -> tuple[pd.DataFrame, dict[int, list[str]]]:
    """Return the rows that have the usual width, and the others, both by line number."""
    odd: dict[int, list[str]] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd[first + row.number - 1] = next(_reader([row.text], delimiter), [])
        return "skip"

    names = [str(column) for column in range(width)]

    def parse(handler: Callable[[pyarrow.csv.InvalidRow], str] | None) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(body or b"\n")),
            # Only on one thread does Arrow know the numbers of the rows that it sets aside.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=not handler),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=handler,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
                check_utf8=False,
            ),
        )

    try:
        parsed = parse(None)
    except pa.ArrowInvalid:
        parsed = parse(set_aside)
    cells = parsed.to_pandas(types_mapper=pd.ArrowDtype)
    numbers = pd.RangeIndex(first, first + len(cells) + len(odd)).difference(list(odd))
    return cells.set_axis(numbers).set_axis(range(width), axis=1), odd


def _is_remark(row: list[str], width: int) -> bool:
    words = row[0].split() if row else []
    if not words or not is_word(words[0]):
        return False
    return words[0].startswith("#") or (len(row) == 1 < width and not is_value(words[-1]))


def _check_quotes(data: bytes, delimiter: str, source: str) -> None:
    """Refuse a quote that is never closed, which would swallow the rows after it."""
    reader, line = _reader(_lines(data), delimiter, strict=True), 0
    try:
        for _ in reader:
            line = reader.line_num
    except csv.Error:
        raise ValueError(f'{source}, line {line + 1} has a stray quote ("); remove it.') from None


def _merge(
    cells: pd.DataFrame, odd: dict[int, list[str]], width: int, source: str, separator: str
) -> pd.DataFrame:
    """Bring all rows to the header's width, where it is clear what belongs in which column."""
    for line, row in odd.items():
        if separator == _ALIGNED and len(row) == 1 and row[0].strip():
            raise ValueError(
                f"{source}, line {line} does not have {width} cells, and aligned text does not say "
                "which is which; write NaN for a value that is missing, or save it as CSV."
            )
    text = pd.ArrowDtype(pa.string())
    if odd:
        check_size(source, max(map(len, odd.values())), MAX_COLUMNS, "columns")
        rest = pd.DataFrame(
            [[cell or None for cell in row] for row in odd.values()], index=list(odd), dtype=object
        )
        cells = pd.concat([cells, rest.astype(text)]).sort_index()
    for column in cells.columns[width:]:
        extra = cells.index[~is_blank(as_text(cells[column]))]
        if len(extra):
            raise ValueError(
                f"{source}, line {extra[0]} has more cells than the table's {width} columns; "
                f"name every column, and put cells that hold {separator!r} in quotes."
            )
    return cells.reindex(columns=range(width)).astype(text)
