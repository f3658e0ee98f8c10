"""NARMA-10, on which reservoirs are usually compared."""

import processes
from studies._evaluation._task import Task
from studies._methods._experiment import Experiment

DECLARED = (
    Experiment(
        "narma10",
        "Simulate the tenth-order NARMA recursion from its input",
        lambda seed: Task(processes.simulate("narma10", seed=seed)),
    ),
)
