"""The baselines that any experiment can be compared with, each as a study."""

from collections.abc import Callable
from importlib.util import find_spec

from .._experiment import Experiment
from .._tuning._choices import Choices
from .._tuning._method import Method
from ._lstm import INSTALL
from ._simple import linear, mean

# Declares the study of an experiment, under the protocol that is named.
Baseline = Callable[[Experiment, str, Choices], Method]
BASELINES: dict[str, Baseline] = {"linear": linear, "mean": mean}


def unavailable(method: str) -> str | None:
    """Why a method cannot run here, if it cannot."""
    return INSTALL if method == "lstm" and not all(map(find_spec, ("jax", "optax"))) else None
