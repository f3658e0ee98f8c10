"""The database of studies, and of the results that go with them."""

from __future__ import annotations

import json
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import sqlalchemy as sa

from studies._search._declaration import DEFINITION_FORMAT, Search, name_of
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
SOURCE_ATTR = "data"  # the files that a study with a result was fitted on
COMPARISON_KEY = "comparison"  # the one blob that belongs to no study
COMPANIONS_KEY = "companions"  # a JSON list of the other studies that a result was made from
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
    """A study's id and present name, and the two attributes that make it one of ours."""

    id: int
    name: str
    record: dict[str, Any]
    progress: dict[str, Any]

    @property
    def given_name(self) -> str:
        """The name that its search gave it, under which its results are kept."""
        return name_of(self.record)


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
        self._never_renamed: set[str] = set()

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
            from studies._search._private import optuna_tables

            metadata = optuna_tables()
        _signals.check()
        if not self._select(tables.schema, sa.select(tables.schema)):
            with self.database.write() as connection:  # all tables or none, and by one process
                metadata.create_all(connection)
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
        from studies._search._private import sessions_of

        sessions = sessions_of(self.optuna_storage)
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

    def sources(self) -> dict[str, str]:
        """By study, the files that it was fitted on, where that is known."""
        rows = self._select(tables.study_attrs, _attrs_query(SOURCE_ATTR))
        return {name: json.loads(text) for _, name, _, text in rows}

    def owners(self) -> dict[str, list[str]]:
        """By companion study, the studies that hold the results made from it, oldest first.

        Fits that differ only in what bears on their first study share a companion.
        """
        blobs = tables.blobs.c
        query = sa.select(blobs["name"], blobs["value"]).filter_by(key=COMPANIONS_KEY)
        companions = dict(map(tuple, self._select(tables.blobs, query)))
        present = {given: name for name, given in self._given_names().items()}
        owners: dict[str, list[str]] = {}
        for given, name in present.items():
            for companion in json.loads(companions.get(given, b"[]")):
                if companion in present:
                    owners.setdefault(present[companion], []).append(name)
        return owners

    def find(self, name: str) -> StoredStudy | None:
        """Return the study that has this name or was given it, if a `Runner` made one."""
        if stored := self._named(name):
            return stored
        renamed = (present for present, given in self._given_names().items() if given == name)
        return next(map(self._named, renamed), None)

    def _given_names(self) -> dict[str, str]:
        """By each study's present name, the one that its search gave it."""
        given = {}
        for _, name, _, text in self._select(tables.study_attrs, _attrs_query(RECORD_ATTR)):
            given[name] = name if name in self._never_renamed else name_of(json.loads(text))
        self._never_renamed.update(name for name in given if given[name] == name)
        return given

    def _named(self, name: str) -> StoredStudy | None:
        query = _attrs_query(RECORD_ATTR, PROGRESS_ATTR).where(tables.studies.c.study_name == name)
        rows = self._select(tables.study_attrs, query)
        attrs = {key: json.loads(text) for _, _, key, text in rows}
        if len(attrs) < 2:
            return None
        if attrs[RECORD_ATTR]["format"] > DEFINITION_FORMAT:
            raise ValueError(f"A newer release made the study {name}; upgrade esn-studies.")
        return StoredStudy(rows[0].study_id, name, attrs[RECORD_ATTR], attrs[PROGRESS_ATTR])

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

        name = self._require(name).name
        with self.database.explained():
            return optuna.load_study(study_name=name, storage=self.optuna_storage)

    def delete(self, *names: str) -> list[str]:
        """Remove studies or comparisons for good, with all that is kept for them.

        A study's companions go with it, unless the result of a remaining study was made from them.

        Returns:
            Their present names. If one is unknown, nothing is removed.
        """
        kept = {name for (name,) in self._select(tables.blobs, sa.select(tables.blobs.c["name"]))}
        found = {n: self.find(n) if n in kept else self._require(n) for n in names}
        stored = {study.id: study.name for study in found.values() if study}
        for companion, owners in self.owners().items():
            if set(owners) <= set(stored.values()):
                stored[self._require(companion).id] = companion
        others = [name for name, study in found.items() if not study]
        _ = self.optuna_storage  # opened now, because it cannot be from within a transaction
        with self.database.write() as connection, self.optuna_within(connection) as database:
            for study_id in stored:
                database.delete_study(study_id)
            if others:  # comparisons, or what was left of studies
                connection.execute(
                    sa.delete(tables.blobs).where(tables.blobs.c["name"].in_(others))
                )
        if not self.clear_leftovers():
            self.database.compact()
        return [*stored.values(), *others]

    def clear_leftovers(self) -> list[str]:
        """Remove what is kept for studies that are gone, and return their names."""
        blobs = tables.blobs.c
        query = sa.select(blobs["name"]).where(blobs["key"] != COMPARISON_KEY).distinct()

        def orphans() -> set[str]:
            names = {name for (name,) in self._select(tables.blobs, query)}
            given = self._given_names()
            return names - given.keys() - set(given.values())

        if not orphans():
            return []
        with self.database.write() as connection:
            gone = sorted(orphans())  # again, now that no study can be added meanwhile
            connection.execute(sa.delete(tables.blobs).where(blobs["name"].in_(gone)))
        self.database.compact()
        return gone

    def put(self, name: str, key: str, value: bytes) -> None:
        """Keep bytes under a study's given name and a key, until the study is deleted."""
        self.put_all(name, {key: value})

    def put_all(self, name: str, values: Mapping[str, bytes]) -> None:
        """`put` several in one transaction. They replace any earlier ones."""
        earlier = sa.delete(tables.blobs).filter_by(name=name)
        with self.database.write() as connection:
            tables.blobs.create(connection, checkfirst=True)
            connection.execute(earlier.where(tables.blobs.c["key"].in_(values)))
            rows = [{"name": name, "key": key, "value": value} for key, value in values.items()]
            connection.execute(sa.insert(tables.blobs), rows)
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
