"""Opening a source, whichever of the formats it is in."""

import os
from collections.abc import Set
from pathlib import Path

import pandas as pd
import pyarrow as pa

from .._options import TableFormat
from ._cells import Table, spell
from ._limits import MAX_BYTES, MAX_COLUMNS, MAX_ROWS, check_size
from ._matlab import read_matlab
from ._names import clean
from ._text import read_text
from ._workbook import read_workbook

Source = str | os.PathLike[str] | pd.DataFrame


def load(
    source: Source, name: str, wanted: Set[str], options: TableFormat, missing: Set[str]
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
            table = read_workbook(raw, name, wanted, options.sheet, missing)
        elif b"\0" in raw[:256] and (raw.startswith(b"MATLAB") or path.suffix.lower() == ".mat"):
            table = _from_frame(read_matlab(raw, name, wanted), name)
        else:
            table = read_text(raw, name, wanted, options, missing)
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
