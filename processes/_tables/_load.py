"""Opening a source, whichever of the formats it is in."""

import io
import os
import zipfile
from collections.abc import Set
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ._cells import Table, spell
from ._format import MAX_BYTES, MAX_COLUMNS, MAX_ROWS, TableFormat, check_size
from ._layout import HEAD, find_layout, make_table
from ._names import clean, key
from ._text import read_text

Source = str | os.PathLike[str] | pd.DataFrame


def load(
    source: Source, name: str, wanted: Set[str], options: TableFormat, *, keep_empty: bool
) -> Table:
    """Return a source's table. A file's first bytes tell its format, since suffixes often lie."""
    if isinstance(source, pd.DataFrame):
        table = _from_frame(source, name)
    else:
        path = Path(source)
        if path.is_dir() or not path.exists():
            problem = "is a folder" if path.is_dir() else "does not exist"
            raise FileNotFoundError(f"{name} {problem}; give the path of a table.")
        check_size(name, path.stat().st_size, MAX_BYTES, "bytes")
        raw = path.read_bytes()
        if raw.startswith(b"PAR1") and b"\0" in raw:
            table = _from_frame(_read_parquet(raw, name), name)
        elif raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            rows = _read_sheet(raw, name, wanted, options.sheet)
            layout = find_layout([list(map(spell, row)) for row in rows[:HEAD]], wanted)
            cells = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object)
            body = cells.iloc[layout.start :]
            table = make_table(name, layout, body, separator=None, keep_empty=keep_empty)
        else:
            table = read_text(raw, name, wanted, options, keep_empty)
    if table.cells.empty:
        raise ValueError(f"{name} has no data rows; check that it was saved whole.")
    _check_shape(name, *table.cells.shape)
    return table


def _check_shape(name: str, rows: int, columns: int) -> None:
    check_size(name, rows, MAX_ROWS, "rows")
    check_size(name, columns, MAX_COLUMNS, "columns")


def _from_frame(frame: pd.DataFrame, name: str) -> Table:
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex):
        frame = frame.rename_axis(str(frame.index.name or "time"))
    levels = [level for level in frame.index.names if level not in (None, *frame.columns)]
    frame = frame.reset_index(levels) if levels else frame
    labels = [label if isinstance(label, tuple) else (label,) for label in frame.columns]
    names = [clean(" ".join(map(spell, label))) or str(c + 1) for c, label in enumerate(labels)]
    cells = frame.set_axis(range(len(names)), axis=1).set_axis(range(1, len(frame) + 1))
    return Table(name, names, cells)


def _read_parquet(raw: bytes, name: str) -> pd.DataFrame:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(raw))
        _check_shape(name, file.metadata.num_rows, file.metadata.num_columns)
        return file.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{name} is a damaged Parquet file ({error}); export it again.") from None


def _read_sheet(raw: bytes, name: str, wanted: Set[str], sheet: str | None) -> list[list]:
    """Return the rows of the sheet that was named, or else of the only one with those columns."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if raw.startswith(b"PK"):
            unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(raw)).infolist())
            check_size(name, unpacked, MAX_BYTES, "bytes when unpacked")
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        chosen = titles = book.sheet_names
        if sheet is not None:
            chosen = [title for title in titles if key(title) == key(str(sheet))]
            chosen = chosen or [title for n, title in enumerate(titles, 1) if str(n) == str(sheet)]
        sheets = [book.get_sheet_by_name(title, load_merged_cells=False) for title in chosen]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"{name} is no readable workbook ({error}); save it as CSV.") from None
    heads = [found.to_python(nrows=HEAD) for found in sheets]
    hits = [
        len(wanted & {key(cell) for row in head for cell in row if isinstance(cell, str)})
        if head
        else -1
        for head in heads
    ]
    if not sheets or hits.count(max(hits)) > 1:
        listed = ", ".join(map(repr, titles))
        raise ValueError(f"{name} has the sheets {listed}; choose one of them with --sheet.")
    return sheets[hits.index(max(hits))].to_python(skip_empty_area=False)
