"""One process's dealings with a stored study, which other processes may be running too.

A write first reads what is new, in the same transaction, so each slot is stored exactly once.
Claims only save work: they tell others which slots are being evaluated, and lapse unless renewed.
"""

import json
import time
import uuid
from collections.abc import Callable, Iterable
from typing import Any

import sqlalchemy as sa

from studies._search._declaration import Search
from studies._search._schedule import Schedule

from . import _tables as tables
from ._database import PATIENCE
from ._storage import PROGRESS_ATTR, Storage
from ._trial_rows import Cursor

CLAIM_SECONDS = 2.5

_claims, _attrs, _studies = tables.claims.c, tables.study_attrs.c, tables.studies.c
_IS_PROGRESS = (_attrs.study_id == sa.bindparam("study"), _attrs["key"] == PROGRESS_ATTR)
_READ_PROGRESS = (
    sa.select(_attrs.value_json)
    .where(*_IS_PROGRESS, _studies.study_id == _attrs.study_id)
    .where(_studies.study_name == sa.bindparam("name"))
    .with_for_update()  # Optuna takes the same lock on the study before it adds a trial
)
_WRITE_PROGRESS = sa.update(tables.study_attrs).where(*_IS_PROGRESS)
_DROP_CLAIMS = sa.delete(tables.claims).where(
    (_claims.study_id == sa.bindparam("study")) & (_claims.owner == sa.bindparam("me"))
    | (sa.func.abs(_claims.renewed - sa.bindparam("now")) > CLAIM_SECONDS)
)
_READ_CLAIMS = sa.select(_claims.slots).where(_claims.study_id == sa.bindparam("study"))
_WRITE_CLAIM = sa.insert(tables.claims)


class Ledger:
    """Keeps a schedule and its stored study in step.

    Attributes:
        shared: Whether another process was running the study at the last exchange.
        claimed: The slots that other processes were evaluating then.
        exchanged: When that was, on the monotonic clock; zero before the first.
        seconds: The study's stored search time.
        unbooked_seconds: Search time to add to it at the next exchange.
    """

    def __init__(self, storage: Storage, search: Search, schedule: Schedule) -> None:
        self._database, self._search, self._schedule = storage.database, search, schedule
        self._owner = uuid.uuid4().hex
        self.shared = False
        self.claimed: set[int] = set()
        self.exchanged = self.seconds = self.unbooked_seconds = 0.0
        study = storage.find(search.study_name) or storage.create(search, self._progress(0.0))
        self._study_id, self._name, self.seconds = study.id, study.name, study.progress["seconds"]
        self._rows = storage.trial_rows(study)
        with self._database.read() as connection:
            trials, self._cursor = self._rows.read(connection, Cursor())
        for trial in trials:
            schedule.add(trial)

    def exchange(
        self, claim: Callable[[], Iterable[int]] | None, patience: float = PATIENCE
    ) -> None:
        """Read others' new trials and claims, and write our own, in one transaction.

        Args:
            claim: Called once the others' claims are known, and returns our slots. None leaves
                the study.
            patience: How many seconds to wait for another writer.
        """
        schedule, study = self._schedule, {"study": self._study_id}
        with self._database.write(patience) as connection:
            if not self.exchanged:
                tables.claims.create(connection, checkfirst=True)
            progress = connection.scalar(_READ_PROGRESS, study | {"name": self._name})
            if progress is None:
                raise ValueError(f"The study {self._name} was deleted or renamed; run it again.")
            theirs, cursor = self._rows.read(connection, self._cursor)
            for trial in theirs:
                schedule.add(trial)
            stored = {trial.index for trial in theirs}
            schedule.unwritten = [t for t in schedule.unwritten if t.index not in stored]
            if schedule.unwritten:
                cursor = self._rows.write(connection, cursor, schedule.unwritten)
            now = self._database.now(connection)
            self._trade_claims(connection, claim, now)
            self._book_time(json.loads(progress), now)
            text = json.dumps(self._progress(now))
            connection.execute(_WRITE_PROGRESS, study | {"value_json": text})
        # In this order, an interruption at any point leaves nothing to be written twice.
        schedule.unwritten = []
        self._cursor, self.exchanged = cursor, time.monotonic()

    def _trade_claims(
        self, connection: sa.Connection, claim: Callable[[], Iterable[int]] | None, now: float
    ) -> None:
        study = {"study": self._study_id}
        connection.execute(_DROP_CLAIMS, study | {"me": self._owner, "now": now})
        others = connection.scalars(_READ_CLAIMS, study).all()
        self.shared = bool(others)
        self.claimed = {index for slots in others for index in json.loads(slots)}
        if claim:
            row = {"study_id": self._study_id, "owner": self._owner, "renewed": now}
            connection.execute(_WRITE_CLAIM, row | {"slots": json.dumps(list(claim()))})

    def _book_time(self, progress: dict[str, Any], now: float) -> None:
        """Add our time, but not for a stretch that another process has already counted."""
        uncounted = max(now - progress["updated"], 0.0) if self.shared else self.unbooked_seconds
        self.seconds = progress["seconds"] + min(self.unbooked_seconds, uncounted)
        self.unbooked_seconds = 0.0

    def _progress(self, now: float) -> dict[str, Any]:
        schedule = self._schedule
        return {
            "metric": self._search.metric,
            "trials": len(schedule.trials),
            "budget": max(schedule.budget, len(schedule.trials)),
            "best": schedule.best.value if schedule.best else None,
            "complete": schedule.complete,
            "seconds": self.seconds,
            "updated": now,
        }
