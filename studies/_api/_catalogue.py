"""Finding the built-in experiments."""

import importlib
import pkgutil
from functools import cache

from studies import _papers
from studies._methods._experiment import Experiment


@cache
def experiments() -> dict[str, Experiment]:
    """The built-in experiments by name."""
    found = pkgutil.walk_packages(_papers.__path__, f"{_papers.__name__}.")
    modules = [importlib.import_module(entry.name) for entry in found]
    return {one.name: one for module in modules for one in getattr(module, "DECLARED", ())}


def experiment_named(name: str) -> Experiment:
    if name not in experiments():
        raise ValueError(
            f"There is no experiment {name!r}; choose from {', '.join(experiments())}."
        )
    return experiments()[name]
