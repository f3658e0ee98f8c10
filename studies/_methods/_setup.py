"""What all studies of one task share: its splits, its survey, and its linear models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from esn_core import Array, Member, Model, Scaling, TrainedSettings, TrainingSet
from studies._evaluation._folds import Folds
from studies._evaluation._kind import Kind
from studies._evaluation._task import Task
from studies._search._runner import Runner
from studies._search.workers._worker import one_thread

from ._candidate import Candidate, HeldOut, held_out
from ._identity import data_id, splits
from .reservoirs._defaults import search_rows
from .reservoirs._objective import ReadoutCandidate
from .survey._survey import Survey, survey
from .trained._objective import MOST_WEIGHTS
from .trained._state_space import state_space_models

# A longer log is cut down to about this many rows, in excerpts from every fold.
_TRAINED_ROWS, _FINAL_ROWS, _SERIES_FINAL_ROWS = 6000, 20_000, 15_000
_UNCUT_ROWS = 60_000  # of a few long batches, which a network can only run from their start
# Each fold costs a trained network a training of its own, so only so many cells are scored.
_TRAINED_CELLS, _FINAL_CELLS = 12_000, 60_000


@dataclass(frozen=True, eq=False)
class Setup:
    """A named task, surveyed. All of its folds and training sets scale the signals alike.

    Attributes:
        name: The experiment's or the file's, with which its studies' names begin.
    """

    name: str
    task: Task
    survey: Survey
    _linear: list[HeldOut] = field(default_factory=list, init=False, repr=False)

    @classmethod
    def of(cls, name: str, task: Task, integrate: bool | None = None) -> "Setup":
        with one_thread():
            found = survey(task, integrate)
        if found.best.input_delays != found.least_delays:
            task = replace(task, dead_time=max(found.best.input_delays) + found.best.input_lags)
        return cls(name, task, found)

    @cached_property
    def seen(self) -> TrainingSet:
        """All train and selection rows."""
        records = self.task.records()
        whole = np.concatenate([record.table for record in records])
        return TrainingSet(
            records, self.task.n_inputs, Scaling.learn(whole, knee=self.survey.knees)
        )

    @cached_property
    def whole(self) -> TrainingSet:
        """The unseen rows too, for the model that is saved."""
        records = self.task.records(with_unseen=True)
        scaling = self.seen.scaling.extended(np.concatenate([record.table for record in records]))
        return TrainingSet(records, self.task.n_inputs, scaling)

    @cached_property
    def folds(self) -> Folds:
        """What the search of reservoirs is scored on."""
        return self._folds(search_rows(self.task))

    @cached_property
    def trained_folds(self) -> Folds:
        """What the search of trained networks is scored on."""
        folds = self._folds(self._uncut(_TRAINED_ROWS))
        return folds.fewer(_TRAINED_CELLS // folds.cells)

    @cached_property
    def final_folds(self) -> Folds:
        """What the candidates of all families are compared on."""
        if not self.task.n_inputs:
            return self._folds(_SERIES_FINAL_ROWS)
        cells = sum(int(mask.sum()) for mask in self.seen.measured)
        return self._folds(self._uncut(_FINAL_ROWS)).fewer(_FINAL_CELLS // cells)

    def trained_base(self, seed: int) -> TrainedSettings:
        """What trained networks take over from the survey."""
        best, used = self.survey.best, np.flatnonzero(self.survey.relevant).tolist()
        return TrainedSettings(
            inputs=tuple((column, best.input_delays[column]) for column in used),
            integrating=best.integrating,
            warmup=self.task.warmup,
            use_measured=self.task.plan.use_measured,
            seed=seed,
        )

    @property
    def untrainable(self) -> str | None:
        """What keeps trained networks from this task, if anything, to end a sentence on them."""
        if not self.task.n_inputs:
            return "are driven by inputs, and this is a series without any"
        if replace(self.trained_base(0), states=1, units=1).n_weights > MOST_WEIGHTS:
            return f"have at most {MOST_WEIGHTS} weights, too few for so many signals"
        return None

    def linear_candidates(self, runner: Runner) -> list[HeldOut]:
        """The survey's ARX models, one without feedback, and state-space models."""
        if not self._linear:
            tried, open_loop = list(self.survey.per_output), not self.task.under_feedback
            if open_loop:
                tried.append(replace(self.survey.best, output_lags=0))  # cannot diverge
            arx = map(ReadoutCandidate, dict.fromkeys(tried))
            found = list(filter(None, runner.map(held_out, self.final_folds, arx)))
            if self.task.n_inputs and open_loop:
                base = self.trained_base(0)
                if not self.survey.integrators_settled:  # a batch's sums take their place
                    base = replace(base, integrating=(False,) * len(base.integrating))
                found += state_space_models(runner, self.final_folds, base)
            self._linear.extend(found)
        return self._linear

    def linear(self, runner: Runner) -> Model:
        """The best linear model of each output, fitted on train and selection."""
        if not (pool := self.linear_candidates(runner)):
            return self.arx
        return self._each_output(
            [pool[k].candidate for k in np.argmin([o.errors for o in pool], 0)]
        )

    @cached_property
    def arx(self) -> Model:
        """The best ARX model of each output, likewise."""
        return self._each_output(list(map(ReadoutCandidate, self.survey.per_output)))

    def _each_output(self, best: Sequence[Candidate]) -> Model:
        distinct = list(dict.fromkeys(best))
        with one_thread():
            members = [candidate.fit(self.seen)[0] for candidate in distinct]
        shares = np.array([[float(one == other) for other in best] for one in distinct])
        return self.model(members, shares, self.seen.scaling)

    def _folds(self, most_rows: int) -> Folds:
        return replace(self.task.folds(most_rows), scaling=self.seen.scaling)

    def _uncut(self, rows: int) -> int:
        few_batches = self.task.kind is Kind.BATCH_PROCESS and not self.task.whole_batches
        return _UNCUT_ROWS if few_batches and self.seen.n_rows <= _UNCUT_ROWS else rows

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
