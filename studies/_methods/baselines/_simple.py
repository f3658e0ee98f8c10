"""The baselines that need next to no search, as studies."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from optuna.distributions import IntDistribution

from studies._evaluation._folds import Folds
from studies._evaluation._naive import Mean
from studies._methods._candidate import (
    EVALUATION_VERSION,
    PENALTY,
    SCORE_NAME,
    Candidate,
    score_of,
    trial_score,
)
from studies._methods._choices import Choices
from studies._methods._experiment import Experiment
from studies._methods._method import Fitted, Method
from studies._methods._setup import Setup
from studies._methods.reservoirs._defaults import base_settings, default_space
from studies._methods.reservoirs._objective import Objective, ReadoutCandidate
from studies._search._declaration import Score, Search
from studies._search._outcome import Outcome
from studies._search._runner import Runner
from studies._search.samplers._settings import Points

_CAUTION = 1e4  # times a start's ridges


def fixed(experiment: Experiment, protocol: str, choices: Choices) -> Method:
    """One network: the best of the few that the `tuned` search would begin at.

    Each is also tried with larger ridges. A search can back away from an unstable start, and
    one network cannot.
    """
    setup = experiment.setup(choices.seed)
    space = default_space(setup.folds, setup.survey)
    objective = Objective(setup.folds, base_settings(setup.survey, choices.seed), space.fixed)
    starts = [
        {**start, **{name: factor * start[name] for name in ("ridge", "direct_ridge")}}
        for factor in (1, _CAUTION)
        for start in space.starts
    ]
    networks = [ReadoutCandidate(objective.settings(start)) for start in starts]
    search = _choice(setup, "fixed", protocol, choices, networks)

    def finish(runner: Runner, outcome: Outcome) -> Fitted:
        best, shares = outcome.ranked[0].params["candidate"], np.ones((1, setup.seen.n_outputs))
        model = setup.model([networks[best].fit(setup.seen)[0]], shares, setup.seen.scaling)
        return Fitted(model, model, best_params={**space.fixed, **starts[best]})

    return Method("fixed", protocol, setup, search, finish)


def linear(experiment: Experiment, protocol: str, choices: Choices) -> Method:
    """The best linear model of each output: ARX, or state-space."""
    setup = experiment.setup(choices.seed)
    search = _choice(setup, "linear", protocol, choices, [ReadoutCandidate(setup.survey.best)])
    kept = ("input_lags", "output_lags", "direct_ridge", "smoothing")
    params = {name: getattr(setup.survey.best, name) for name in kept}

    def finish(runner: Runner, outcome: Outcome) -> Fitted:
        return Fitted(model := setup.linear(runner), model)

    return Method("linear", protocol, setup, search, finish, params)


def mean(experiment: Experiment, protocol: str, choices: Choices) -> Method:
    """The mean of the seen outputs, or their mean trajectory."""
    setup = experiment.setup(choices.seed)
    predictor = Mean.of(setup.task)
    data = (setup.folds, predictor)
    search = baseline_search(setup, "mean", protocol, choices, _seen, data, [{}])
    return Method("mean", protocol, setup, search, lambda runner, outcome: Fitted(predictor))


def baseline_search(
    setup: Setup,
    name: str,
    protocol: str,
    choices: Choices,
    score: Callable[[Any, dict[str, Any]], Score],
    data: Any,
    points: Sequence[Mapping[str, int]],
) -> Search:
    """A search through given points, in order, which is scored as the `tuned` networks are."""
    values = {key: [point[key] for point in points] for key in points[0]}
    return Search(
        f"{setup.name}-{name}",
        space={key: IntDistribution(min(found), max(found)) for key, found in values.items()},
        score=score,
        data=data,
        trials=min(choices.trials or len(points), len(points)),
        sampler=Points(points),
        seed=choices.seed,
        definition=setup.definition(protocol, {}),
        data_id=setup.data_id,
        version=EVALUATION_VERSION,
        metric=SCORE_NAME,
        penalty=PENALTY,
    )


def _choice(
    setup: Setup, name: str, protocol: str, choices: Choices, candidates: Sequence[Candidate]
) -> Search:
    points = [{"candidate": index} for index in range(len(candidates))]
    data = (setup.folds, candidates)
    return baseline_search(setup, name, protocol, choices, _held_out, data, points)


def _held_out(data: tuple[Folds, Sequence[Candidate]], params: Mapping[str, Any]) -> Score:
    folds, candidates = data
    return trial_score(folds, candidates[params["candidate"]])


def _seen(data: tuple[Folds, Mean], params: Mapping[str, Any]) -> Score:
    folds, predictor = data
    return score_of(folds, folds.predictions_by(predictor))
