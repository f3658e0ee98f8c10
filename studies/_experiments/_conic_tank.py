"""The second case study of the CMA-ES-ESN paper."""

import processes

from .._experiment import Experiment
from .._tuning._task import Plan, Task

DECLARED = (
    Experiment(
        "conic-tank",
        "Simulate the level in a conic tank from its noisy inflow",
        lambda seed: Task(processes.simulate("conic-tank", seed=seed), Plan(unseen=1 / 3)),
    ),
)
