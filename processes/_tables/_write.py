"""Writing a table, without harm to existing files or to whoever opens it in a spreadsheet."""

import os
import re
import uuid
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

PathLike = str | os.PathLike[str]

# Text that is guarded already is guarded again, so that taking one apostrophe off restores it.
_FORMULA = re.compile(r"'*(\s*[-+=@]|[\t\r])")
_NUMBER = re.compile(r"\s*[-+][\d.,]+([eE][-+]?\d+)?\s*")


def check_destination(path: PathLike, protect: Iterable[PathLike] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of the files in ``protect``."""
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise ValueError(f"{path} is a folder; give the name of a file.")
    if not target.parent.is_dir():
        raise ValueError(f"The folder of {path} does not exist; create it, or write elsewhere.")
    if target.exists():
        for kept in protect:
            if os.path.exists(kept) and target.samefile(kept):
                raise ValueError(
                    f"Writing {path} would overwrite the input {kept}; write elsewhere."
                )
        if not target.is_file():
            raise ValueError(f"{path} is not an ordinary file; write elsewhere.")
    if not all(os.access(part, os.W_OK) for part in (target.parent, target) if part.exists()):
        raise ValueError(f"{path} is not writable; change its permissions, or write elsewhere.")


def write_table(frame: pd.DataFrame, path: PathLike, *, protect: Iterable[PathLike] = ()) -> None:
    """Write the whole table or nothing: as Parquet if the path ends in .parquet, else as CSV.

    Numbers keep every bit. In CSV, text that a spreadsheet would run as a formula gets a leading
    apostrophe, which `read` takes off again. The frame's index is not written.

    Args:
        frame: The table.
        path: Where to write it. A file that is there is replaced.
        protect: Files that must not be replaced, under any spelling or link.
    """
    check_destination(path, protect)
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        if Path(path).suffix.lower() == ".parquet":
            frame.to_parquet(scratch, index=False)
        else:
            _guarded(frame).to_csv(scratch, index=False)
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def unguard(text: str) -> str:
    """Take off the apostrophe that keeps a formula as text."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _guard(cell: object) -> object:
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def _guarded(frame: pd.DataFrame) -> pd.DataFrame:
    safe = frame.rename(columns=_guard)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            cells = [_guard(cell) for cell in frame.iloc[:, position].tolist()]
            safe.isetitem(position, pd.array(cells, dtype=object))
    return safe
