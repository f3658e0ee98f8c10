"""Finding the built-in experiments."""

import importlib
import pkgutil
from functools import cache

from studies._methods._experiment import Experiment, declared_in


@cache
def experiments() -> dict[str, Experiment]:
    """The built-in experiments by name: each paper's, and then those of none."""
    papers = importlib.import_module("studies._papers")
    inside = pkgutil.iter_modules(papers.__path__, f"{papers.__name__}.")
    packages = [*(entry.name for entry in inside if entry.ispkg), __package__]
    return {name: one for package in packages for name, one in declared_in(package).items()}


def experiment_named(experiment: Experiment | str) -> Experiment:
    """A built-in experiment by its name. A declaration stands for itself."""
    if isinstance(experiment, Experiment):
        return experiment
    if experiment not in experiments():
        raise ValueError(
            f"There is no experiment {experiment!r}; choose from {', '.join(experiments())}."
        )
    return experiments()[experiment]
