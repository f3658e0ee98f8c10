"""A case study: what the paper sets differently for each of its three processes."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np
from optuna.distributions import FloatDistribution, IntDistribution

from esn_core import Record, Scaling
from studies._evaluation._folds import Folds
from studies._evaluation._runs import ScoredRuns
from studies._evaluation._task import Plan, Task
from studies._methods._setup import Setup
from studies._methods._space import Range
from studies._methods.reservoirs._defaults import search_rows
from studies._search.workers._worker import one_thread

from ._objective import NETWORK, PaperObjective, scaled_mse

WARMUP = 100  # section 3.1; a batch process has none, as it begins at rest
_RIDGES = tuple(10.0**power for power in range(2, -11, -2))
_AS_GOOD = 1.01  # of the least error; among such ridges the largest is the safest


@dataclass(frozen=True, kw_only=True)
class CaseStudy:
    """The settings of one case study.

    Attributes:
        selection: The share of the rows or batches that the paper calls testing data.
        feedback: Whether y[t−1] is an input (Eq 34 and 36) or not (Eq 37 to 39).
        ridge: By default it is cross-validated on the training rows.
        lstm_lags: How many past outputs the LSTM reads, if there is feedback (Eq 35).
    """

    selection: float
    scaling: Literal["standard", "range"] = "standard"
    least_units: int = 1
    feedback: bool = True
    ridge: float | None = None
    lstm_lags: int = 1

    @property
    def ranges(self) -> dict[str, Range]:
        """Section 4 and Table 5."""
        return {
            "n_units": IntDistribution(self.least_units, 1000),
            "leak_rate": FloatDistribution(0.0, 1.0),
            "spectral_radius": FloatDistribution(0.0, 1.5),
        }

    def split(self, setup: Setup) -> Setup:
        """The same unseen rows, with the paper's selection rows and warm-up."""
        plan = replace(setup.task.plan, selection=self.selection)
        return replace(setup, task=replace(setup.task, plan=plan, dead_time=WARMUP))

    def objective(self, task: Task, seed: int) -> PaperObjective:
        """What networks are evaluated on, for a task that `split` gave."""
        folds = task.folds()
        train = [
            Record(record.table[:end], record.parts[:end])
            for record in folds.records
            for _, end, part in record.stretches
            if part == 0
        ]
        scaling = Scaling.learn(np.concatenate([record.table for record in train]), self.scaling)
        runs = []
        for index, record in enumerate(train):
            begin, end = max(record.stretches[-1][0], 1), len(record.table)
            runs.append(ScoredRuns(index, np.array([begin]), end - begin, end, None))
        selection = folds.with_runs(lambda run: run.whole(use_measured=False))
        return PaperObjective(
            Folds(train, task.n_inputs, {0: runs}, task.kind, scaling),
            replace(selection, scaling=scaling),
            replace(NETWORK, output_lags=int(self.feedback), seed=seed),
        )


@lru_cache(maxsize=16)
def choose_ridge(case: CaseStudy, setup: Setup, seed: int) -> float:
    """Steps 2 and 3 of section 2.3: cross-validate the network in the middle of the space."""
    if case.ridge is not None:
        return case.ridge
    task = case.split(setup).task
    objective = case.objective(task, seed)
    only_train = replace(task, plan=Plan(unseen=task.plan.unseen + case.selection))
    folds = replace(only_train.folds(search_rows(only_train)), scaling=objective.train.scaling)
    middle = replace(
        objective.base, n_units=(case.least_units + 1000) // 2, leak_rate=0.5, spectral_radius=0.75
    )

    def error(ridge: float) -> float:
        return scaled_mse(folds, folds.predictions_of(folds.members(replace(middle, ridge=ridge))))

    with one_thread():
        errors = {ridge: error(ridge) for ridge in _RIDGES}
    return next(ridge for ridge in _RIDGES if errors[ridge] <= _AS_GOOD * min(errors.values()))
