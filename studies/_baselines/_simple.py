"""The baselines that need no search, as studies of one evaluation."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._experiment import Experiment
from .._runner._outcome import Outcome
from .._runner._runner import Runner
from .._search import Score, Search
from .._tuning._choices import Choices
from .._tuning._defaults import base_settings, default_space
from .._tuning._folds import Folds
from .._tuning._method import Fitted, Method
from .._tuning._naive import Mean
from .._tuning._objective import (
    EVALUATION_VERSION,
    Candidate,
    Objective,
    held_out_predictions,
    score_of,
)
from .._tuning._setup import Setup, fit_member
from .._tuning._tuned import PENALTY, SCORE_NAME


def fixed(experiment: Experiment, protocol: str, choices: Choices) -> Method:
    """One network, with the settings that the `tuned` search would begin at."""
    setup = experiment.setup(choices.seed)
    space = default_space(setup.folds, setup.survey)
    params = {**space.fixed, **space.starts[0]}
    objective = Objective(setup.folds, base_settings(setup.survey, choices.seed), {})
    network = Candidate(objective.settings(params))
    data = (setup.folds, network)
    search = baseline_search(setup, "fixed", protocol, choices, score=_held_out, data=data)

    def finish(runner: Runner, outcome: Outcome) -> Fitted:
        shares = np.ones((1, setup.seen.n_outputs))
        model = setup.model([fit_member(setup.seen, network)], shares, setup.seen.scaling)
        return Fitted(model, model)

    return Method("fixed", protocol, setup, search, finish, params)


def linear(experiment: Experiment, protocol: str, choices: Choices) -> Method:
    """The best linear ARX model of each output, as the survey found it."""
    setup = experiment.setup(choices.seed)
    data = (setup.folds, Candidate(setup.survey.best))
    search = baseline_search(setup, "linear", protocol, choices, score=_held_out, data=data)
    kept = ("input_lags", "output_lags", "direct_ridge", "smoothing")
    params = {name: getattr(setup.survey.best, name) for name in kept}
    fitted = Fitted(setup.linear, setup.linear)
    return Method("linear", protocol, setup, search, lambda runner, outcome: fitted, params)


def mean(experiment: Experiment, protocol: str, choices: Choices) -> Method:
    """The mean of the seen outputs, or their mean trajectory."""
    setup = experiment.setup(choices.seed)
    predictor = Mean.of(setup.task)
    data = (setup.folds, predictor)
    search = baseline_search(setup, "mean", protocol, choices, score=_seen, data=data)
    return Method("mean", protocol, setup, search, lambda runner, outcome: Fitted(predictor))


def baseline_search(
    setup: Setup, name: str, protocol: str, choices: Choices, **search: Any
) -> Search:
    """A search that is scored as the networks' are. By default it is one evaluation."""
    return Search(
        f"{setup.name}-{name}",
        seed=choices.seed,
        definition=setup.definition(protocol),
        version=EVALUATION_VERSION,
        metric=SCORE_NAME,
        penalty=PENALTY,
        **{"space": {}, "trials": 1, **search},
    )


def _held_out(data: tuple[Folds, Candidate], params: Mapping[str, Any]) -> Score:
    return score_of(data[0], held_out_predictions(*data))


def _seen(data: tuple[Folds, Mean], params: Mapping[str, Any]) -> Score:
    folds, predictor = data
    return score_of(folds, folds.predictions(lambda fold: predictor))
