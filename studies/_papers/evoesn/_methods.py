"""The studies of an EvoESN experiment: evolution, its controls and its baselines."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from esn_core import Model
from studies._evaluation._calibration import calibration_folds, with_intervals
from studies._methods._candidate import EVALUATION_VERSION
from studies._methods._choices import Choices
from studies._methods._experiment import Experiment
from studies._methods._method import Fitted, Method
from studies._methods._setup import Setup
from studies._methods._space import Space
from studies._methods.evolution._objective import scalars
from studies._methods.evolution._settings import NOT_KEPT, PAPER_GA, TUNED_GA
from studies._papers._choices import FITNESS, take_fitness
from studies._results._summary import Details, Evolution
from studies._search._declaration import Search
from studies._search._outcome import Outcome
from studies._search._runner import Runner
from studies._search.samplers._settings import CMAES

from ._forecasts import unlimited
from ._objective import ForecastObjective, authors_score, forecast_score
from ._series import ChaoticSeries

PAPER_TRIALS = 30 * 30
COMMITTEE, REFINEMENTS = 4, 1
_PENALTY = 2.0
# By the name that `--set fitness=` takes: what the search minimises, and its label.
_READINGS = {
    "nrmse84": (forecast_score, "log10 NRMSE84"),
    "authors": (authors_score, "log10 NMSE of one run"),
}


def declare(
    step: Callable[["Studies", Runner, Experiment, Choices], Method],
    series: ChaoticSeries,
    protocol: str,
    runner: Runner,
    experiment: Experiment,
    choices: Choices,
) -> Method:
    """Call a public method of `Studies`. Only under `paper` can the fitness be chosen."""
    if protocol != "paper":
        return step(Studies(series, protocol), runner, experiment, choices)
    fitness, choices = take_fitness(choices, list(_READINGS))
    return step(Studies(series, protocol, fitness), runner, experiment, choices)


@dataclass(frozen=True)
class Studies:
    """Declares the studies of a series under a protocol."""

    series: ChaoticSeries
    protocol: str
    fitness: str = "nrmse84"

    def evolved(self, runner: Runner, experiment: Experiment, choices: Choices) -> Method:
        """EvoESN: a search over chromosomes, by the GA unless another sampler is chosen."""
        name = choices.sampler_name if choices.sampler else "ga"
        ga = PAPER_GA if self.protocol == "paper" else TUNED_GA
        samplers = {"ga": ga, "cmaes": CMAES(ga.population), "random": "random"}
        if name not in samplers:
            raise ValueError(f"{name} cannot search a chromosome; choose ga, cmaes or random.")
        genes = choices.coefficients or self.series.coefficients
        _check_length(genes, self._space(choices))
        search = {"genes": genes, "sampler": samplers[name], "trials": self._trials(choices)}
        return self._after_tuning(runner, experiment, choices, name, f"c{genes}", **search)

    def fixed(self, runner: Runner, experiment: Experiment, choices: Choices) -> Method:
        """The plain feedback ESN: the protocol's network with its random weights."""
        return self._after_tuning(runner, experiment, choices, "fixed", "fixed", trials=1)

    def refined(self, runner: Runner, experiment: Experiment, choices: Choices) -> Method:
        """ESN-FB II: plain networks, fitted again on their own predictions, fed their average."""
        return self._after_tuning(runner, experiment, choices, "refined", "refined", trials=1)

    def scalar(self, runner: Runner, experiment: Experiment, choices: Choices) -> Method:
        """Scalar parameters alone, tuned with all the trials that `evolved` has."""
        space, trials = self.series.tuned, self._trials(choices)
        if self.protocol == "paper":  # the authors' network, from their values on
            given = self.series.paper.fixed
            fixed = {name: value for name, value in given.items() if name not in space.ranges}
            space = Space(space.ranges, fixed, [{name: given[name] for name in space.ranges}])
        else:
            trials += self._tuning_trials(choices)
        return self._tuning(experiment, choices, space.changed(choices.set, choices.range), trials)

    def _space(self, choices: Choices) -> Space:
        space = self.series.paper if self.protocol == "paper" else self.series.tuned
        return space.changed(choices.set, choices.range)

    def _trials(self, choices: Choices) -> int:
        if self.protocol == "paper":
            return min(choices.trials or PAPER_TRIALS, PAPER_TRIALS)
        return choices.trials or self.series.trials[1]

    def _tuning_trials(self, choices: Choices) -> int:
        """Never above the default, so that a larger --trials extends the evolution."""
        return min(choices.trials or self.series.trials[0], self.series.trials[0])

    def _tuning(
        self, experiment: Experiment, choices: Choices, space: Space, trials: int
    ) -> Method:
        setup = experiment.setup(choices.seed)
        objective = self.series.objective(setup.task, space, choices.seed)
        sampler = CMAES(population=10, step=0.08, starts=space.starts)
        search = self._search(setup, "scalar", objective, space, sampler=sampler, trials=trials)
        return self._method("scalar", setup, search, space)

    def _after_tuning(
        self,
        runner: Runner,
        experiment: Experiment,
        choices: Choices,
        name: str,
        label: str,
        **options: Any,
    ) -> Method:
        """A study of the protocol's network. `tuned` has to find that first."""
        setup, space, earlier = experiment.setup(choices.seed), self._space(choices), None
        if self.protocol == "tuned":
            first = self._tuning(experiment, choices, space, self._tuning_trials(choices))
            earlier = runner.run(first.search)
            if not earlier.complete:  # the time ran out
                return first
            space = Space({}, {**space.fixed, **earlier.ranked[0].params})
        elif space.ranges and "genes" not in options:
            raise ValueError(
                f"{name} searches nothing; omit `range=...`, or leave it out of `methods=...`."
            )
        if name == "refined":
            refinements = space.fixed["refinements"] or REFINEMENTS
            space = replace(space, fixed={**space.fixed, "refinements": refinements})
        objective = self.series.objective(setup.task, space, choices.seed)
        objective = replace(objective, members=COMMITTEE if name == "refined" else 1)
        search = self._search(setup, label, objective, space, **options)
        return self._method(name, setup, search, space, earlier)

    def _search(
        self, setup: Setup, label: str, objective: ForecastObjective, space: Space, **options: Any
    ) -> Search:
        score, metric = _READINGS[self.fitness]
        return Search(
            f"{setup.name}-{self.protocol}-{label}",
            space=space.ranges,
            score=score,
            data=replace(objective, guarded=self.protocol == "tuned"),
            seed=objective.base.seed,
            definition=setup.definition(self.protocol, {**space.fixed, FITNESS: self.fitness}),
            data_id=setup.data_id,
            version=EVALUATION_VERSION,
            metric=metric,
            penalty=_PENALTY,
            **options,
        )

    def _method(
        self, name: str, setup: Setup, search: Search, space: Space, earlier: Outcome | None = None
    ) -> Method:
        def finish(runner: Runner, outcome: Outcome) -> Fitted:
            objective, best, notes = search.data, outcome.ranked[0], []
            evolution = None
            if search.genes:
                rival = earlier.ranked[0] if earlier else None
                kept = rival is None or best.loss < rival.loss
                evolution = Evolution(coefficients=search.genes, kept=kept)
                if rival is not None and not kept:
                    best, notes = rival, [NOT_KEPT]
            model = _with_intervals(setup, objective.fit(best.params))
            selection = objective.selection.metrics(model, setup.task.dataset.outputs)
            details = Details(selection=selection, evolution=evolution)
            return Fitted(model, model, details, notes, {**space.fixed, **scalars(best.params)})

        stages = [earlier] if earlier else []
        return Method(name, self.protocol, setup, search, finish, space.fixed, stages)


def _check_length(genes: int, space: Space) -> None:
    """Refuse a chromosome that is too long for the smallest network, before any search."""
    units, links = (
        space.fixed[name] if name in space.fixed else space.ranges[name].low
        for name in ("n_units", "in_degree")
    )
    if genes > (size := units * min(links, units)):
        raise ValueError(
            f"{genes} coefficients are more than the reservoir's {size} links; "
            "lower `coefficients=...`, or raise n_units."
        )


def _with_intervals(setup: Setup, model: Model) -> Model:
    """Add intervals from the runs on the selection rows, of which a cold one may diverge."""
    folds = calibration_folds(setup.folds)
    predictions = folds.predictions_by(unlimited(model))
    if predictions is None:
        return model
    limits = model.members[0].limits[0] * model.scaling.spread + model.scaling.centre
    return with_intervals(model, folds, [np.clip(predictions, *limits)], model.shares)
