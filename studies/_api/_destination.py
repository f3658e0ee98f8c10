"""Where a command may write. Needs no SQLAlchemy, so that `esn predict` starts fast."""

import os
from collections.abc import Iterable
from pathlib import Path

import processes

PathLike = str | os.PathLike[str]
DEFAULT_DATABASE = "optuna.db"
_SQLITE_HEADER = b"SQLite format 3\0"
_COMPANIONS = ("-wal", "-shm", "-journal")  # of a database's file; they hold its latest changes


def check_destination(
    path: PathLike, inputs: Iterable[PathLike] = (), database: PathLike | None = None
) -> None:
    """Refuse a path that cannot be written, or would replace an input or part of any database.

    Args:
        path: What is to be written.
        inputs: The files that are read.
        database: The one in use, which need not exist yet.
    """
    target, reserved = (
        Path(os.path.realpath(path)),
        [DEFAULT_DATABASE, database or DEFAULT_DATABASE],
    )
    for suffix in ("", *_COMPANIONS):
        owner = Path(str(target).removesuffix(suffix))
        if owner in (Path(os.path.realpath(name)) for name in reserved) or _is_database(owner):
            raise ValueError(
                f"Writing {path} would overwrite the studies or other data in the database "
                f"{owner.name}; change --out."
            )
    processes.check_destination(path, inputs)


def _is_database(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
