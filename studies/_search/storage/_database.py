"""Connections and transactions on SQLite or PostgreSQL, with their faults put into words."""

import sqlite3
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from studies._search.workers import _signals

PATIENCE = 60.0  # seconds to wait for another writer
_SQLITE_WAIT = 0.2  # SQLite cannot be interrupted while it waits, so it waits in short spells
_WRITE_LOCK = 0x65736E  # the key of our advisory lock on PostgreSQL
_SQLITE_FAULTS = {
    sqlite3.SQLITE_BUSY: "is locked by another program; close that and run again",
    sqlite3.SQLITE_READONLY: "is read-only; make it and its folder writable, or use other storage",
    sqlite3.SQLITE_IOERR: "cannot be read or written; check that the disk has space, and run again",
    sqlite3.SQLITE_CORRUPT: "is damaged; restore a copy, or use other storage",
    sqlite3.SQLITE_FULL: "is on a full disk; free some space and run again to resume",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check that its folder exists and is writable",
    sqlite3.SQLITE_NOTADB: "is not a database; give another file as storage",
}


def _parse(location: str | Path) -> sa.URL:
    """Read a path or a URL. No message repeats the URL, since it may hold a password."""
    if isinstance(location, Path) or "://" not in location:
        return sa.URL.create("sqlite", database=str(Path(location).expanduser().resolve()))
    try:
        url = sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if url and url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return _parse(Path(str(url.database)))
    if not url or url.get_backend_name() not in ("postgres", "postgresql"):
        raise ValueError(
            "Storage must be a file's path, or a URL like postgresql://user:password@host/database."
        )
    if "@" in f"{url.host}{url.database}{list(url.query)}":
        raise ValueError("The storage URL has more than one @; write it as %40 in a password.")
    url = url if "+" in url.drivername else url.set(drivername="postgresql+psycopg")
    return url.set(query={"connect_timeout": "10", **url.query})


def _sqlite_code(error: BaseException) -> int:
    return getattr(getattr(error, "orig", None), "sqlite_errorcode", 0) & 0xFF


class Database:
    """One database. Nothing is opened or created before it is needed.

    Attributes:
        url: With its password.
        path: The SQLite file, or None for a server.
        label: Names the database to users, without its password.
    """

    def __init__(self, location: str | Path) -> None:
        self.url = _parse(location)
        self.path = Path(str(self.url.database)) if self.url.drivername == "sqlite" else None
        public = self.url.set(drivername="postgresql", query={})
        self.label = str(self.path or public.render_as_string(hide_password=True))

    @cached_property
    def _writer(self) -> sa.Engine:
        engine = self._make_engine(pool_pre_ping=not self.path)
        weakref.finalize(self, engine.dispose)
        return engine

    @cached_property
    def _reader(self) -> sa.Engine:
        return self._make_engine(poolclass=sa.NullPool)  # so that a reader holds nothing open

    def _make_engine(self, **options: Any) -> sa.Engine:
        if self.path:  # with no isolation level, we begin transactions ourselves
            options["connect_args"] = {"timeout": _SQLITE_WAIT, "isolation_level": None}
        try:
            return sa.create_engine(self.url, **options)
        except (ImportError, sa.exc.NoSuchModuleError):
            raise ValueError(
                "PostgreSQL storage needs a driver: pip install 'esn-studies[cluster]'."
            ) from None

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a database's errors, also from inside Optuna's, into one-line OSErrors."""
        try:
            yield
        except Exception as error:
            cause = error if isinstance(error, sa.exc.DBAPIError) else error.__cause__
            if not isinstance(cause, sa.exc.DBAPIError):
                raise
            raise OSError(f"The storage {self.label} {self._fault(cause)}.") from None

    def _fault(self, error: sa.exc.DBAPIError) -> str:
        if fault := _SQLITE_FAULTS.get(_sqlite_code(error)):
            return fault
        reason = str(error.orig).strip().partition("\n")[0]
        for password in (self.url.password, self.url.query.get("password")):
            reason = reason.replace(str(password), "***") if password else reason
        advice = "use other storage" if self.path else "check the server and the URL"
        return f"cannot be used ({reason}); {advice}, and run again to resume"

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Give a connection that sees one state of the database."""
        with self.explained(), self._reader.connect() as connection:
            if self.path:
                connection.exec_driver_sql("BEGIN")
                _when_free(lambda: connection.exec_driver_sql("PRAGMA schema_version").all())
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self, patience: float = PATIENCE) -> Iterator[sa.Connection]:
        """Give a connection in a transaction during which none of our other processes writes."""
        # An interrupted SQLite statement would keep the lock, and block our last write.
        shield = _signals.deferred() if self.path else nullcontext()
        with shield, self.explained(), self._writer.connect() as connection:
            if self.path:
                _when_free(lambda: _begin_sqlite(connection), patience)
            else:
                connection.exec_driver_sql(
                    f"SET LOCAL lock_timeout = {int(patience * 1000)};"
                    # A client that falls asleep must not keep the lock.
                    f"SET LOCAL idle_in_transaction_session_timeout = {int(PATIENCE * 500)};"
                    f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
                )
            yield connection
            connection.commit()

    def compact(self) -> None:
        """Rewrite an SQLite file, in whose free pages and log deleted data could still be read."""
        if self.path:
            with _signals.deferred(), self.explained(), self._writer.connect() as connection:
                _when_free(lambda: connection.exec_driver_sql("VACUUM"))
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()

    def now(self, connection: sa.Connection) -> float:
        """Return the time in seconds, by a clock that all users of the database share."""
        if self.path:
            return time.time()
        query = "SELECT extract(epoch FROM clock_timestamp())"
        return float(connection.exec_driver_sql(query).scalar_one())

    def close(self) -> None:
        """Close the connections, which folds SQLite's write-ahead log back into its file."""
        if "_writer" in vars(self):
            self._writer.dispose()


def _begin_sqlite(connection: sa.Connection) -> None:
    if "configured" not in connection.info:
        connection.exec_driver_sql("PRAGMA journal_mode=WAL").all()  # readers never block us
        connection.exec_driver_sql("PRAGMA synchronous=NORMAL")
        connection.info["configured"] = True
    connection.exec_driver_sql("BEGIN IMMEDIATE")


def _when_free(action: Callable[[], object], patience: float = PATIENCE) -> None:
    deadline = time.monotonic() + patience
    while True:
        try:
            action()
            return
        except sa.exc.OperationalError as error:
            if _sqlite_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            _signals.check()
            time.sleep(0.005)
