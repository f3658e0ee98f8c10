"""The database of studies, and of the results that go with them."""

from __future__ import annotations

import json
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import sqlalchemy as sa

from studies._search._declaration import DEFINITION_FORMAT, Search
from studies._search._outcome import Outcome
from studies._search.workers import _signals

from . import _tables as tables
from ._database import PATIENCE, Database

if TYPE_CHECKING:
    import optuna

    from ._trial_rows import TrialRows

DEFAULT_STORAGE = "optuna.db"
RECORD_ATTR = "esn:definition"
PROGRESS_ATTR = "esn:progress"
_OPEN_ATTEMPTS = 5


@dataclass(frozen=True)
class StudySummary:
    """How far a stored study has come.

    Attributes:
        trials: How many are done.
        budget: How many were asked for.
        best: The lowest score, or None if there is none yet.
        complete: Whether it reached its budget or its stopping rule.
        seconds: Wall time spent searching.
    """

    name: str
    metric: str
    trials: int
    budget: int
    best: float | None
    complete: bool
    seconds: float


class StoredStudy(NamedTuple):
    """A study's id, and the two attributes that make it one of ours."""

    id: int
    record: dict[str, Any]
    progress: dict[str, Any]


class Storage:
    """Studies in an SQLite file or on a PostgreSQL server. Reading never creates a file.

    Args:
        location: A path or a PostgreSQL URL; by default ``optuna.db`` in the working folder.

    Attributes:
        label: Names the database, without its password.
    """

    def __init__(self, location: str | Path | None = None) -> None:
        self.database = Database(DEFAULT_STORAGE if location is None else location)
        self.label = self.database.label

    def __repr__(self) -> str:
        return f"Storage({self.label!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections. Any later use opens them again."""
        self.database.close()

    @property
    def url(self) -> str:
        """The URL for Optuna's own tools. It holds the password, so never show it."""
        return self.database.url.render_as_string(hide_password=False)

    @cached_property
    def optuna_storage(self) -> optuna.storages.RDBStorage:
        """The database as Optuna and its dashboard take it. This creates it if need be."""
        with _signals.deferred():  # half-made mappers would stay broken, as in a notebook
            from optuna.storages._rdb.models import BaseModel

            BaseModel.registry.configure()
        _signals.check()
        if not self._select(tables.schema, sa.select(tables.schema)):
            with self.database.write() as connection:  # all tables or none, and by one process
                BaseModel.metadata.create_all(connection)
        with self.database.explained():
            for _ in range(_OPEN_ATTEMPTS):
                try:
                    return self._open_optuna()
                except sa.exc.DBAPIError:  # another process was stamping the schema's version
                    time.sleep(0.1)
            return self._open_optuna()

    def _open_optuna(self) -> optuna.storages.RDBStorage:
        from optuna.storages import RDBStorage

        options: dict[str, Any] = {"poolclass": sa.NullPool}  # an unused study holds nothing open
        if self.database.path:
            options["connect_args"] = {"timeout": PATIENCE}
        try:
            return RDBStorage(self.url, engine_kwargs=options, skip_table_creation=True)
        except RuntimeError as error:
            raise ValueError(f"The storage {self.label} cannot be used. {error}") from None

    @contextmanager
    def optuna_within(self, connection: sa.Connection) -> Iterator[optuna.storages.RDBStorage]:
        """Make Optuna's storage work inside a transaction of ours."""
        sessions = self.optuna_storage.scoped_session
        sessions.remove()
        sessions(bind=connection)
        try:
            yield self.optuna_storage
        finally:
            sessions.remove()

    def _select(self, table: sa.TableClause, query: sa.Select) -> list[Any]:
        """Return a query's rows, or none if there is no such file or table yet."""
        if self.database.path and not self.database.path.exists():
            return []
        with self.database.read() as connection:
            exists = sa.inspect(connection).has_table(table.name)
            return list(connection.execute(query)) if exists else []

    def studies(self) -> list[StudySummary]:
        """Summarise the studies that a `Runner` made, oldest first."""
        rows = self._select(tables.study_attrs, _attrs_query(PROGRESS_ATTR))
        fields = ("metric", "trials", "budget", "best", "complete", "seconds")
        return [
            StudySummary(name, *(json.loads(text)[field] for field in fields))
            for _, name, _, text in rows
        ]

    def find(self, name: str) -> StoredStudy | None:
        """Return the study of this name, if a `Runner` made one."""
        query = _attrs_query(RECORD_ATTR, PROGRESS_ATTR).where(tables.studies.c.study_name == name)
        rows = self._select(tables.study_attrs, query)
        attrs = {key: json.loads(text) for _, _, key, text in rows}
        if len(attrs) < 2:
            return None
        if attrs[RECORD_ATTR]["format"] > DEFINITION_FORMAT:
            raise ValueError(f"A newer release made the study {name}; upgrade esn-studies.")
        return StoredStudy(rows[0].study_id, attrs[RECORD_ATTR], attrs[PROGRESS_ATTR])

    def _require(self, name: str) -> StoredStudy:
        if stored := self.find(name):
            return stored
        raise ValueError(f"There is no study {name!r} in {self.label}; `esn list` shows them all.")

    def create(self, search: Search, progress: dict[str, Any]) -> StoredStudy:
        """Add a search's study with its attributes, unless another process just did."""
        import optuna

        from studies._search.samplers._optuna import quietly

        name, database = search.study_name, self.optuna_storage
        exists = sa.select(tables.studies).where(tables.studies.c.study_name == name)
        with self.database.write() as connection, self.optuna_within(connection), quietly():
            if not connection.execute(exists).first():
                study = optuna.create_study(storage=database, study_name=name)
                study.set_user_attr(RECORD_ATTR, search.record)
                study.set_user_attr(PROGRESS_ATTR, progress)
                with warnings.catch_warnings(action="ignore"):  # it is marked as experimental
                    study.set_metric_names([search.metric])
        if stored := self.find(name):
            return stored
        raise ValueError(f"Another program's study is called {name}; rename that or the search.")

    def trial_rows(self, study: StoredStudy) -> TrialRows:
        """Return the fastest way to a study's trials that is safe in this database."""
        from ._trial_rows import BulkTrialRows, TrialRows

        with self.database.read() as connection:
            revision = connection.scalar(sa.select(tables.schema.c.version_num))
        if revision == tables.TESTED_SCHEMA:
            return BulkTrialRows(self.optuna_within, study.id, study.record)
        _ = self.optuna_storage  # opened now, because it cannot be from within a transaction
        return TrialRows(self.optuna_within, study.id, study.record)

    def outcome(self, name: str) -> Outcome:
        """Read a study back, with all its trials."""
        from ._trial_rows import Cursor

        stored = self._require(name)
        rows = self.trial_rows(stored)
        with self.database.read() as connection:
            trials, _ = rows.read(connection, Cursor())
        trials.sort(key=lambda trial: trial.index)
        complete, seconds, metric = (stored.progress[k] for k in ("complete", "seconds", "metric"))
        return Outcome(name, trials, complete, seconds, stored.record, metric, self.load_study)

    def load_study(self, name: str) -> optuna.Study:
        """Return one of our studies as a plain Optuna study."""
        import optuna

        self._require(name)
        with self.database.explained():
            return optuna.load_study(study_name=name, storage=self.optuna_storage)

    def put(self, name: str, key: str, value: bytes) -> None:
        """Keep bytes under a name, such as a study's, and a key. They replace any earlier ones."""
        with self.database.write() as connection:
            tables.blobs.create(connection, checkfirst=True)
            connection.execute(sa.delete(tables.blobs).filter_by(name=name, key=key))
            connection.execute(sa.insert(tables.blobs).values(name=name, key=key, value=value))
        _signals.check()

    def get(self, name: str, key: str) -> bytes | None:
        """Return what `put` kept, or None."""
        query = sa.select(tables.blobs.c["value"]).filter_by(name=name, key=key)
        rows = self._select(tables.blobs, query)
        return rows[0][0] if rows else None

    def names(self, key: str) -> list[str]:
        """Return the names that have something under this key, sorted."""
        query = sa.select(tables.blobs.c["name"]).filter_by(key=key)
        return sorted(name for (name,) in self._select(tables.blobs, query))


def _attrs_query(*keys: str) -> sa.Select:
    studies, attrs = tables.studies.c, tables.study_attrs.c
    return (
        sa.select(studies.study_id, studies.study_name, attrs["key"], attrs.value_json)
        .where(attrs.study_id == studies.study_id, attrs["key"].in_(keys))
        .order_by(studies.study_id)
    )
