"""A chaotic series of the EvoESN paper, with the networks that each protocol gives it."""

from dataclasses import dataclass, replace

import numpy as np

import processes
from esn_core import UNFITTED, Record, Scaling, Settings, TrainingSet
from studies._evaluation._task import Plan, Task
from studies._methods._space import Space

from ._forecasts import HORIZON, WARMUP, ChaoticTask
from ._objective import ForecastObjective

SELECTION_ROWS, UNSEEN_ROWS = 5000, 10_000


@dataclass(frozen=True, kw_only=True, eq=False)
class ChaoticSeries:
    """What the two experiments differ in.

    Attributes:
        train_rows: Washout included.
        centre: The network sees (x − centre) / spread.
        structure: The settings that are no parameters.
        coefficients: The default length of a chromosome.
        paper: The authors' parameters.
        tuned: The space of the first stage of `tuned`.
        trials: The default budgets of its two stages.
    """

    process: str
    train_rows: int
    centre: float
    spread: float
    structure: Settings
    coefficients: int
    paper: Space
    tuned: Space
    trials: tuple[int, int]

    def task(self, seed: int) -> Task:
        """A freshly generated series: train, selection and unseen rows, in this order."""
        rows = self.train_rows + SELECTION_ROWS + UNSEEN_ROWS
        shares = {"selection": SELECTION_ROWS / rows, "unseen": UNSEEN_ROWS / rows}
        exponent = processes.PROCESSES[self.process].lyapunov_exponent
        assert exponent is not None
        return ChaoticTask(
            processes.simulate(self.process, seed=seed, samples=rows),
            Plan(horizon=HORIZON, washout=WARMUP, **shares),  # type: ignore[arg-type]
            lyapunov_exponent=exponent,
        )

    def objective(self, task: Task, space: Space, seed: int) -> ForecastObjective:
        """What a search sees of the task, which is none of its unseen rows."""
        assert isinstance(task, ChaoticTask)
        table = task.tables[0][: self.train_rows]
        record = Record(table, np.where(np.arange(len(table)) < WARMUP, UNFITTED, 0))
        scaling = Scaling(
            *np.array([[self.centre], [self.spread], table.min(0), table.max(0), [0]])
        )
        base = replace(self.structure, seed=seed, **space.fixed)
        return ForecastObjective(TrainingSet([record], 0, scaling), task.forecasts(1), base)
