"""The first case study of the CMA-ES-ESN paper."""

import processes
from studies._evaluation._task import Plan, Task
from studies._methods._experiment import Published
from studies._papers.cmaes_esn._case_study import CaseStudy
from studies._papers.cmaes_esn._declaration import case_study

_PLAN = Plan(unseen=1 / 3, selection=1 / 3, single_unseen_run=True)
_TABLE_2 = {
    "cmaes": Published({"x": 3.4e-7}, 162.8),
    "ga": Published({"x": 2.7e-6}, 383.1),
    "random": Published({"x": 2.5e-4}, 0.49),
    "lstm": Published({"x": 8.4e-4}, 218.2),
    "fnn": Published({"x": 0.052}, 4.5),
}

DECLARED = (
    case_study(
        "mackey-glass",
        "Forecast 1000 steps of the chaotic Mackey-Glass series",
        lambda seed: Task(processes.simulate("mackey-glass", seed=seed), _PLAN),
        CaseStudy(selection=1 / 3, ridge=1e-16, lstm_lags=2),  # γ = 1e-8, squared as in Eq 12
        _TABLE_2,
    ),
)
