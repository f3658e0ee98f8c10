"""The `tuned` protocol: the best model that we can make."""

from dataclasses import replace
from typing import Any

from studies._search._declaration import Search
from studies._search._outcome import Outcome
from studies._search._runner import Runner
from studies._search.samplers._settings import CMAES, GA, TPE

from ._choices import Choices
from ._method import Fitted, Method
from ._setup import Setup
from .average._final import candidates, final_model
from .reservoirs._defaults import (
    POPULATION,
    base_settings,
    default_space,
    default_trials,
    with_more_starts,
)
from .reservoirs._objective import EVALUATION_VERSION, Objective, score

SCORE_NAME = "log10 relative MSE"
PENALTY = 3.0


def tuned(setup: Setup, choices: Choices) -> Method:
    """Search the networks' settings on blocked folds, then mix the best networks."""
    folds, survey = setup.folds, setup.survey
    space = with_more_starts(default_space(folds, survey), folds, choices.seed)
    space = space.changed(choices.set, choices.range)
    objective = Objective(folds, base_settings(survey, choices.seed), space.fixed)
    sampler: Any = {
        "cmaes": CMAES(population=POPULATION, step=0.15, starts=space.starts),
        "ga": GA(starts=space.starts),
        "tpe": TPE(starts=space.starts),
    }.get(choices.sampler_name, choices.sampler)
    search = Search(
        setup.name,
        space=space.ranges,
        score=score,
        data=objective,
        trials=choices.trials or default_trials(folds),
        sampler=sampler,
        seed=choices.seed,
        definition=setup.definition("tuned", space.fixed),
        data_id=setup.data_id,
        version=EVALUATION_VERSION,
        metric=SCORE_NAME,
        penalty=PENALTY,
    )

    def finish(runner: Runner, outcome: Outcome) -> Fitted:
        fitted = final_model(runner, setup, candidates(objective, outcome))
        notes = space.on_bounds(outcome.best.params) if outcome.best else []
        return replace(fitted, notes=[*fitted.notes, *notes])

    return Method(choices.sampler_name, "tuned", setup, search, finish, space.fixed)
