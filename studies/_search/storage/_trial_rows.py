"""Trials in Optuna's tables: in bulk where we know the schema, else through Optuna itself."""

from __future__ import annotations

import base64
import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
import optuna
import sqlalchemy as sa
from optuna.distributions import (
    BaseDistribution,
    FloatDistribution,
    distribution_to_json,
    json_to_distribution,
)

from studies._search._outcome import Trial
from studies._search.samplers._coordinates import CHROMOSOME, Coordinates
from studies._search.samplers._settings import CMAES

from . import _tables as tables

# Makes Optuna's storage work inside a transaction of ours.
OptunaWithin = Callable[[sa.Connection], AbstractContextManager[optuna.storages.RDBStorage]]
_SHOWN_GENES = 3
_SHOWN_GENE_LIMIT = 10.0


class Cursor(NamedTuple):
    """How far a study has been read: the last trial's id, and how many trials that makes."""

    last_id: int = -1
    seen: int = 0


class TrialRows:
    """Reads and writes one study's trials through Optuna's API, in the caller's transaction."""

    def __init__(self, within: OptunaWithin, study_id: int, record: Mapping[str, Any]) -> None:
        self._within, self._study_id = within, study_id
        self._space = {name: json_to_distribution(json.dumps(d)) for name, d in record["space"]}
        self._genes = record["genes"]
        sampler, dimensions = record["sampler"], Coordinates(self._space, self._genes).dimensions
        self._islands = len(sampler.get("starts", ())) or 1
        self._size = CMAES(sampler["population"]).size(dimensions) if self._islands > 1 else 1
        # The dashboard needs a parameter, and hundreds of genes would bring it to a halt.
        gene = FloatDistribution(-_SHOWN_GENE_LIMIT, _SHOWN_GENE_LIMIT)
        shown: dict[str, BaseDistribution] = {
            f"{CHROMOSOME}[{index}]": gene for index in range(min(self._genes, _SHOWN_GENES))
        }
        if self._genes:
            shown[f"{CHROMOSOME} rms"] = FloatDistribution(0, _SHOWN_GENE_LIMIT)
        elif not self._space:
            shown["fixed"] = FloatDistribution(0, 0)
        self._shown = list(shown)
        self._distributions = self._space | shown

    def _params(self, trial: Trial) -> dict[str, Any]:
        shown = [0.0]
        if self._genes:
            genes = trial.params[CHROMOSOME]
            summary = np.append(genes[:_SHOWN_GENES], np.sqrt(np.mean(genes**2)))
            shown = summary.clip(-_SHOWN_GENE_LIMIT, _SHOWN_GENE_LIMIT).tolist()
        params = {name: trial.params[name] for name in self._space}
        return params | dict(zip(self._shown, shown, strict=False))

    def _attrs(self, trial: Trial) -> dict[str, Any]:
        attrs: dict[str, Any] = {
            "slot": trial.index,
            "generation": trial.generation,
            "diverged": trial.diverged,
        }
        if trial.metrics:
            attrs["metrics"] = trial.metrics
        if self._genes:  # inside a mapping, because the dashboard sends every string in full
            genes = trial.params[CHROMOSOME].astype("<f8").tobytes()
            attrs[CHROMOSOME] = {"float64": base64.b64encode(genes).decode()}
        return attrs

    def _trial(
        self, params: Mapping[str, Any], attrs: Mapping[str, Any], value: float, *times: datetime
    ) -> Trial:
        params = {name: params[name] for name in self._space}
        if self._genes:
            genes = base64.b64decode(attrs[CHROMOSOME]["float64"])
            params[CHROMOSOME] = np.frombuffer(genes, "<f8").astype(np.float64)
        started, finished = times
        return Trial(
            index=attrs["slot"],
            generation=attrs["generation"],
            island=attrs["slot"] // self._size % self._islands,
            params=params,
            value=value,
            metrics=attrs.get("metrics", {}),
            diverged=attrs["diverged"],
            seconds=(finished - started).total_seconds(),
            finished=finished,
        )

    def read(self, connection: sa.Connection, cursor: Cursor) -> tuple[list[Trial], Cursor]:
        """Return the trials after the cursor that have a slot, and the new cursor."""
        with self._within(connection) as database:
            count = database.get_n_trials(self._study_id)
            find = database.get_trial_id_from_study_id_trial_number
            new = [database.get_trial(find(self._study_id, n)) for n in range(cursor.seen, count)]
        trials = [
            self._trial(
                t.params,
                t.user_attrs,
                t.values[0],
                *(time.astimezone(UTC) for time in (t.datetime_start, t.datetime_complete) if time),
            )
            for t in new
            if "slot" in t.user_attrs and t.state == optuna.trial.TrialState.COMPLETE
        ]
        return trials, Cursor(seen=count)

    def write(self, connection: sa.Connection, cursor: Cursor, trials: Sequence[Trial]) -> Cursor:
        """Append trials to a study that was just read up to the cursor; return the new cursor."""
        with self._within(connection) as database:
            for trial in trials:
                frozen = optuna.trial.create_trial(
                    params=self._params(trial),
                    distributions=self._distributions,
                    value=trial.value,
                    user_attrs=self._attrs(trial),
                )
                frozen.datetime_start, frozen.datetime_complete = _started(trial), trial.finished
                database.create_new_trial(self._study_id, frozen)  # all that `add_trial` does
        return Cursor(seen=cursor.seen + len(trials))


def _started(trial: Trial) -> datetime:
    return trial.finished - timedelta(seconds=trial.seconds)


_trials = tables.trials.c
_IS_NEW = (_trials.study_id == sa.bindparam("study"), _trials.trial_id > sa.bindparam("after"))
_NEW_IDS = sa.select(_trials.trial_id).where(*_IS_NEW).order_by(_trials.trial_id)


def _of_new_trials(table: sa.TableClause, *columns: sa.ColumnClause) -> sa.Select:
    joined = tables.trials.join(table, table.c.trial_id == _trials.trial_id)
    return sa.select(_trials.trial_id, *columns).select_from(joined).where(*_IS_NEW)


_NEW_ATTRS = _of_new_trials(tables.trial_attrs, *tables.trial_attrs.c["key", "value_json"])
_NEW_PARAMS = _of_new_trials(
    tables.trial_params, *tables.trial_params.c["param_name", "param_value"]
)
_NEW_VALUES = _of_new_trials(
    tables.trial_values,
    tables.trial_values.c["value"],
    _trials.datetime_start,
    _trials.datetime_complete,
)
_INSERTS = [
    sa.insert(table)
    for table in (tables.trials, tables.trial_values, tables.trial_params, tables.trial_attrs)
]


class BulkTrialRows(TrialRows):
    """The same rows in a few statements, for the schema that we know."""

    def read(self, connection: sa.Connection, cursor: Cursor) -> tuple[list[Trial], Cursor]:
        new = {"study": self._study_id, "after": cursor.last_id}
        ids = connection.scalars(_NEW_IDS, new).all()
        if not ids:
            return [], cursor
        attrs: dict[int, dict[str, Any]] = defaultdict(dict)
        for trial_id, key, text in connection.execute(_NEW_ATTRS, new):
            attrs[trial_id][key] = json.loads(text)
        params: dict[int, dict[str, Any]] = defaultdict(dict)
        for trial_id, name, number in connection.execute(_NEW_PARAMS, new):
            if name in self._space:
                params[trial_id][name] = self._space[name].to_external_repr(number)
        trials = [
            self._trial(params[i], attrs[i], value, *(time.replace(tzinfo=UTC) for time in times))
            for i, value, *times in connection.execute(_NEW_VALUES, new)
            if "slot" in attrs[i]
        ]
        return trials, Cursor(ids[-1], cursor.seen + len(ids))

    def write(self, connection: sa.Connection, cursor: Cursor, trials: Sequence[Trial]) -> Cursor:
        heads = [
            {
                "number": number,
                "study_id": self._study_id,
                "state": "COMPLETE",
                "datetime_start": _started(trial).replace(tzinfo=None),
                "datetime_complete": trial.finished.replace(tzinfo=None),
            }
            for number, trial in enumerate(trials, cursor.seen)
        ]
        connection.execute(_INSERTS[0], heads)
        ids = connection.scalars(_NEW_IDS, {"study": self._study_id, "after": cursor.last_id}).all()
        texts = {name: distribution_to_json(d) for name, d in self._distributions.items()}
        values, params, attrs = [], [], []
        for i, trial in zip(ids, trials, strict=True):
            values += [
                {"trial_id": i, "objective": 0, "value": trial.value, "value_type": "FINITE"}
            ]
            params += [
                {
                    "trial_id": i,
                    "param_name": name,
                    "param_value": self._distributions[name].to_internal_repr(value),
                    "distribution_json": texts[name],
                }
                for name, value in self._params(trial).items()
            ]
            attrs += [
                {"trial_id": i, "key": key, "value_json": json.dumps(value)}
                for key, value in self._attrs(trial).items()
            ]
        for statement, rows in zip(_INSERTS[1:], (values, params, attrs), strict=True):
            connection.execute(statement, rows)
        return Cursor(ids[-1], cursor.seen + len(ids))
