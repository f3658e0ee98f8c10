"""The second case study of the CMA-ES-ESN paper."""

import processes
from studies._evaluation._task import Plan, Task
from studies._methods._experiment import Published
from studies._papers.cmaes_esn._case_study import CaseStudy
from studies._papers.cmaes_esn._declaration import case_study

_TABLE_3 = {
    "cmaes": Published({"level": 0.0289}, 36.8),
    "ga": Published({"level": 0.0997}, 294.3),
    "random": Published({"level": 0.4179}, 4.2),
    "lstm": Published({"level": 0.4195}, 133.9),
    "fnn": Published({"level": 0.8074}, 6.7),
}

DECLARED = (
    case_study(
        "conic-tank",
        "Simulate the level in a conic tank from its noisy inflow",
        lambda seed: Task(processes.simulate("conic-tank", seed=seed), Plan(unseen=1 / 3)),
        CaseStudy(selection=1 / 3),
        _TABLE_3,
    ),
)
