"""The third case study of the CMA-ES-ESN paper, and one in which the inputs differ by batch."""

import processes
from studies._evaluation._task import Plan, Task
from studies._methods._experiment import Published
from studies._papers.cmaes_esn._case_study import CaseStudy
from studies._papers.cmaes_esn._declaration import case_study

_CASE = CaseStudy(selection=0.1, scaling="range", least_units=100, feedback=False)
_TABLES_4_6_7 = {
    "cmaes": Published({"penicillin": 0.05548, "biomass": 0.005841}, 1270),
    "ga": Published({"penicillin": 0.1247, "biomass": 0.0176}, 2312),
    "fixed": Published({"penicillin": 0.6840, "biomass": 0.1047}),
    "drawn": Published({"penicillin": 1.5149, "biomass": 0.2499}),
    "lstm": Published({"penicillin": 0.7921, "biomass": 0.1582}, 1460),
    "fnn": Published({"penicillin": 267.63, "biomass": 4.428}),
}

DECLARED = (
    case_study(
        "penicillin",
        "Simulate a penicillin batch, from nine others with the same recipe",
        lambda seed: Task(processes.simulate("penicillin", seed=seed), Plan(unseen=0.1)),
        _CASE,
        _TABLES_4_6_7,
    ),
    case_study(
        "penicillin-varied",
        "Simulate 40 penicillin batches, from 40 others, each with its own recipe",
        lambda seed: Task(processes.simulate("penicillin-varied", seed=seed), Plan(unseen=0.5)),
        _CASE,
        {},
    ),
)
