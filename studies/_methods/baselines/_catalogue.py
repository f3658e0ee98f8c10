"""The baselines that any experiment can be compared with, each as a study."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

from studies._methods._choices import Choices
from studies._methods._experiment import Experiment
from studies._methods._method import Method

from ._lstm import INSTALL
from ._neural import tuned_neural
from ._polynomial_study import polynomial
from ._simple import fixed, linear, mean

# Declares the study of an experiment, under the protocol that is named.
Baseline = Callable[[Experiment, str, Choices], Method]
BASELINES: dict[str, Baseline] = {
    "fixed": fixed,
    "linear": linear,
    "mean": mean,
    "polynomial": polynomial,
    "fnn": partial(tuned_neural, "fnn"),
    "lstm": partial(tuned_neural, "lstm"),
}


def unavailable(method: str) -> str | None:
    """Why a method cannot run here, if it cannot."""
    return INSTALL if method == "lstm" and not all(map(find_spec, ("jax", "optax"))) else None
