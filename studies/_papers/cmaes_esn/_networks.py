"""The paper's echo state networks: optimised, drawn at random, and unoptimised."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from esn_core import Model
from studies._evaluation._calibration import with_intervals
from studies._methods._candidate import EVALUATION_VERSION
from studies._methods._choices import Choices
from studies._methods._experiment import Experiment
from studies._methods._method import Fitted, Method
from studies._methods._space import Space
from studies._papers._choices import FITNESS, take_fitness
from studies._results._summary import Details
from studies._search._declaration import Search
from studies._search._outcome import Outcome
from studies._search._runner import Runner
from studies._search.samplers._settings import CMAES, GA

from ._case_study import CaseStudy, choose_ridge
from ._objective import (
    DIVERGED,
    NETWORK,
    READINGS,
    SELECTION,
    TRAIN,
    PaperObjective,
    selection_score,
    train_score,
)

GENERATIONS, PATIENCE, DRAWS = 500, 40, 50
_CMAES = CMAES(population=7, step=0.2, restart=False)
_GA = GA(population=10, selection="roulette", crossover=0.6, mutation=0.03, elites=1)
# Section 4: each sampler's settings, the trials in its generation, and the most that it may have.
_SEARCHES: dict[str, tuple[Any, int, int]] = {
    "cmaes": (_CMAES, 7, 7 * GENERATIONS),
    "ga": (_GA, 10, 10 * GENERATIONS),
    "random": ("random", DRAWS, DRAWS),
}
_UNOPTIMISED = {"n_units": 400, "leak_rate": 0.9, "spectral_radius": 0.9, "in_degree": 40}


def searched(case: CaseStudy, runner: Runner, experiment: Experiment, choices: Choices) -> Method:
    """Steps 1 to 5 of section 2.3, by CMA-ES or the GA; or the best of 50 random networks."""
    name = choices.sampler_name
    if name not in _SEARCHES:
        raise ValueError(f"The paper has no sampler {name}; choose from {', '.join(_SEARCHES)}.")
    if choices.coefficients is not None:
        raise ValueError(
            "This paper evolves no weights; omit `coefficients=...`, or `protocol='paper'`."
        )
    sampler, population, budget = _SEARCHES[name]
    fitness, choices = take_fitness(choices, READINGS)
    if name == "random":  # drawn networks are chosen on the selection rows under either reading
        fitness = "selection"
    whole = experiment.setup(choices.seed)
    setup = case.split(whole)
    ridge = choose_ridge(case, whole, choices.seed)
    shared = {"ridge": ridge, "in_degree": NETWORK.in_degree, "bias_scale": NETWORK.bias_scale}
    space = Space(case.ranges, shared).changed(choices.set, choices.range)
    objective = case.objective(setup.task, choices.seed)
    objective = replace(objective, base=replace(objective.base, **space.fixed))
    fixed = {**space.fixed, FITNESS: fitness}
    search = Search(
        f"{setup.name}-paper",
        space=space.ranges,
        score=train_score if fitness == "train" else selection_score,
        data=objective,
        trials=min(choices.trials or budget, budget),
        sampler=sampler,
        seed=choices.seed,
        definition=setup.definition("paper", fixed),
        data_id=setup.data_id,
        version=EVALUATION_VERSION,
        metric=TRAIN if fitness == "train" else SELECTION,
        patience=PATIENCE if name == "cmaes" else None,
        penalty=DIVERGED,
    )

    def finish(runner: Runner, outcome: Outcome) -> Fitted:
        last = outcome.trials[-population:]
        chosen = min(last, key=lambda trial: (trial.metrics[SELECTION], trial.loss))
        model = _with_intervals(objective, objective.fit(chosen.params))
        model = replace(model, inputs=setup.task.dataset.inputs, outputs=setup.task.dataset.outputs)
        details = Details(selection_score=chosen.metrics[SELECTION])
        return Fitted(model, model, details, best_params={**space.fixed, **chosen.params})

    return Method(name, "paper", setup, search, finish, space.fixed)


def unoptimised(
    case: CaseStudy, runner: Runner, experiment: Experiment, choices: Choices
) -> Method:
    """The network of section 4.3.1. Its density of 0.1 is 40 links a unit."""
    return _single(case, runner, experiment, choices, "fixed", _UNOPTIMISED)


def drawn(case: CaseStudy, runner: Runner, experiment: Experiment, choices: Choices) -> Method:
    """The second unoptimised network of Table 6: one random point of the space."""
    size, leak, radius = np.random.default_rng(choices.seed).random(3).tolist()
    n_units = case.least_units + int(size * (1001 - case.least_units))
    point = {"n_units": n_units, "leak_rate": leak, "spectral_radius": 1.5 * radius}
    return _single(case, runner, experiment, choices, "drawn", point)


def _single(
    case: CaseStudy,
    runner: Runner,
    experiment: Experiment,
    choices: Choices,
    name: str,
    point: Mapping[str, float],
) -> Method:
    if choices.range:
        raise ValueError(
            f"{name} searches nothing; omit `range=...`, or leave it out of `methods=...`."
        )
    given = replace(choices, sampler="random", set={**point, **choices.set})
    method = searched(case, runner, experiment, given)
    search = replace(method.search, name=f"{method.search.name}-{name}", trials=1)
    return replace(method, name=name, search=search)


def _with_intervals(objective: PaperObjective, model: Model) -> Model:
    """Add intervals from the errors on the selection rows, unless the model diverges there."""
    predictions = objective.selection.predictions_by(model)
    if predictions is None:
        return model
    return with_intervals(model, objective.selection, [predictions], model.shares)
