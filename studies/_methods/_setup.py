"""What all studies of one task share: its splits, and its linear model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from esn_core import Array, Member, Model, ReservoirMember, Scaling, Training, TrainingSet
from studies._evaluation._folds import Folds
from studies._evaluation._task import Task

from ._identity import data_id, splits
from .reservoirs._defaults import search_rows
from .reservoirs._objective import Candidate
from .reservoirs._survey import Survey, survey

_SURVEY_ROWS = 8000


@dataclass(frozen=True, eq=False)
class Setup:
    """A named task, surveyed.

    Attributes:
        name: The experiment's or the file's, with which its studies' names begin.
    """

    name: str
    task: Task
    survey: Survey

    @classmethod
    def of(cls, name: str, task: Task) -> "Setup":
        with threadpool_limits(1):
            found = survey(task.folds(_SURVEY_ROWS))
        if delay := max(found.best.input_delays, default=0):
            task = replace(task, dead_time=delay + found.best.input_lags)
        return cls(name, task, found)

    @cached_property
    def folds(self) -> Folds:
        """What the search is scored on."""
        return self.task.folds(search_rows(self.task))

    @cached_property
    def seen(self) -> TrainingSet:
        """All train and selection rows."""
        return TrainingSet(self.task.records(), self.task.n_inputs)

    @cached_property
    def linear(self) -> Model:
        """The best linear model of each output, fitted on train and selection."""
        best = self.survey.per_output
        distinct = list(dict.fromkeys(best))
        with threadpool_limits(1):
            members = [fit_member(self.seen, Candidate(settings)) for settings in distinct]
        shares = np.array([[float(one == other) for other in best] for one in distinct])
        return self.model(members, shares, self.seen.scaling)

    @cached_property
    def data_id(self) -> str:
        """Stands for a search's data, all of which follows from its `definition`."""
        return data_id(self.task)

    def definition(self, protocol: str, fixed: Mapping[str, Any]) -> dict[str, Any]:
        """What defines a study beside its space, sampler, seed and evaluation version.

        Args:
            protocol: Its name.
            fixed: Each choice that bears on a score and is not searched, such as those of --set.
        """
        task = {"task": self.data_id, "splits": splits(self.task)}
        return {"protocol": protocol, "fixed": dict(fixed), **task}

    def model(self, members: Sequence[Member], shares: Array, scaling: Scaling) -> Model:
        dataset = self.task.dataset
        return Model(tuple(members), shares, scaling, dataset.inputs, dataset.outputs)


def fit_member(data: TrainingSet, candidate: Candidate) -> ReservoirMember:
    return Training(candidate.settings, data, candidate.reservoir).member()
