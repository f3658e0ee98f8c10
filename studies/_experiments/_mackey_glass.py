"""The first case study of the CMA-ES-ESN paper."""

import processes

from .._experiment import Experiment
from .._tuning._task import Plan, Task

_PLAN = Plan(unseen=1 / 3, selection=1 / 3, single_unseen_run=True)

DECLARED = (
    Experiment(
        "mackey-glass",
        "Forecast 1000 steps of the chaotic Mackey-Glass series",
        lambda seed: Task(processes.simulate("mackey-glass", seed=seed), _PLAN),
    ),
)
