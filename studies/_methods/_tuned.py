"""The `tuned` protocol: a search for each family, and one average over them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from esn_core import Family
from studies._evaluation._kind import Kind
from studies._search._declaration import Score, Search
from studies._search._outcome import Outcome
from studies._search._runner import Runner
from studies._search.samplers._settings import CMAES, GA, TPE
from studies._search.workers._worker import one_thread

from ._candidate import (
    EVALUATION_VERSION,
    PENALTY,
    SCORE_NAME,
    Candidate,
    HeldOut,
    held_out,
    trial_score,
)
from ._choices import Choices
from ._method import Fitted, Method
from ._setup import Setup
from ._space import Space, checked_value, split_choices
from .average._final import final_model
from .reservoirs import _defaults as reservoirs
from .reservoirs._leaders import leading_reservoirs
from .reservoirs._objective import Objective, ReadoutCandidate
from .reservoirs._objective import score as reservoir_score
from .reservoirs._starts import with_best_starts
from .trained import _defaults as trained
from .trained._leaders import leading_networks
from .trained._objective import TrainedObjective
from .trained._objective import score as trained_score

_FEWEST_TRAINED_TRIALS = 2
_FEEDBACK = (
    "In this log a controller passes an output's noise on to an input. A network would learn the "
    "controller's inverse from it, so only a linear model is fitted, one step ahead."
)


class Offer(NamedTuple):
    """The candidates that the searches led to, with notes on those and their studies' names."""

    pool: Sequence[HeldOut]
    notes: Sequence[str]
    studies: dict[str, str]


@dataclass(frozen=True, eq=False)
class Tuning:
    """The studies of the chosen families. The first holds the result, and has `choices.trials`."""

    setup: Setup
    choices: Choices

    @classmethod
    def of(cls, setup: Setup, choices: Choices) -> "Tuning":
        """`integrate` bears on the survey too, and so on the linear members."""
        if "integrate" in choices.set:
            integrate = bool(checked_value("integrate", choices.set["integrate"]))
            setup = Setup.of(setup.name, replace(setup.task, dead_time=0), integrate)
        return cls(setup, choices)

    @cached_property
    def families(self) -> tuple[Family, ...]:
        if self.setup.task.under_feedback:
            if "linear" not in self.choices.families:
                raise ValueError(f"{_FEEDBACK} Allow the linear family.")
            return ("linear",)
        obstacle = self.setup.untrainable
        found = tuple(f for f in self.choices.families if f != "trained" or not obstacle)
        if not found:
            raise ValueError(f"Trained networks {obstacle}; choose another family.")
        return found

    @cached_property
    def spaces(self) -> dict[Family, Space]:
        setup, found = self.setup, dict[Family, Space]()
        if "reservoir" in self.families:
            found["reservoir"] = reservoirs.default_space(setup.folds, setup.survey)
        if "trained" in self.families:
            base = setup.trained_base(self.choices.seed)
            found["trained"] = trained.trained_space(setup.trained_folds, setup.survey, base)
        found = found or {
            "linear": Space({}, {"integrate": int(any(setup.survey.best.integrating))})
        }
        changed = split_choices(list(found.values()), self.choices.set, self.choices.range)
        return dict(zip(found, changed, strict=True))

    @cached_property
    def effort(self) -> float:
        """The budget, over the default one."""
        usual = trained.TRIALS
        if "reservoir" in self.families:
            usual = reservoirs.default_trials(self.setup.folds)
        return (self.choices.trials or usual) / usual

    @cached_property
    def searches(self) -> dict[Family, Search]:
        setup, survey, choices = self.setup, self.setup.survey, self.choices
        limits = survey.least_delays, choices.max_weights
        found: dict[Family, Search] = {}
        data: Any
        if space := self.spaces.get("reservoir"):
            data = Objective(
                setup.folds, reservoirs.base_settings(survey, choices.seed), space.fixed, *limits
            )
            trials = choices.trials or reservoirs.default_trials(setup.folds)
            with one_thread():
                space = with_best_starts(space, data, choices.seed)
            cmaes = CMAES(reservoirs.POPULATION, reservoirs.STEP, space.starts)
            found["reservoir"] = self._search("reservoir", reservoir_score, data, trials, cmaes)
        if space := self.spaces.get("trained"):
            data = TrainedObjective(
                setup.trained_folds, setup.trained_base(choices.seed), space.fixed, *limits
            )
            trials = max(
                round(trained.TRIALS * self.effort), _FEWEST_TRAINED_TRIALS if found else 1
            )
            cmaes = CMAES(trained.POPULATION, trained.STEP, space.starts)
            found["trained"] = self._search("trained", trained_score, data, trials, cmaes)
        if "linear" in self.spaces:
            data = setup.folds, ReadoutCandidate(survey.best)
            found["linear"] = self._search("linear", _only_score, data, 1, CMAES())
        return found

    def method(self, runner: Runner) -> Method:
        """Run the studies side by side if there are several, and declare the first."""
        (family, first), *others = self.searches.items()
        earlier = runner.run_all(self.searches.values())[1:] if others else []

        def finish(runner: Runner, outcome: Outcome) -> Fitted:
            return self.finish(runner, self.offer(runner, [outcome, *earlier]))

        fixed = self.spaces[family].fixed
        return Method(self.choices.sampler_name, "tuned", self.setup, first, finish, fixed, earlier)

    def offer(self, runner: Runner, outcomes: Sequence[Outcome]) -> Offer:
        """Make the candidates for the model, from an outcome for each search."""
        setup, found = self.setup, dict(zip(self.searches, outcomes, strict=True))
        folds = setup.final_folds
        pool, notes = list[HeldOut](), list[str]()
        if outcome := found.get("trained"):
            search, units = self.searches["trained"], self.spaces["trained"].ranges.get("units")
            done = 1.0 if outcome.complete else len(outcome.trials) / search.trials  # a timeout
            most_units = int(units.high) if units else 0
            pool += leading_networks(
                runner, folds, search.data, outcome, self.effort * done, most_units
            )
        if outcome := found.get("reservoir"):
            space, objective = self.spaces["reservoir"], self.searches["reservoir"].data
            may_grow = "n_units" not in {**self.choices.set, **self.choices.range}
            pool += leading_reservoirs(runner, folds, objective, outcome, pool, may_grow=may_grow)
            if may_grow and folds.kind is not Kind.SERIES:  # so its bound holds nothing back
                space = space.changed({"n_units": 0}, {})
            notes = space.on_bounds(outcome.best.params) if outcome.best else []
        if setup.task.under_feedback:
            notes.append(_FEEDBACK)
        if "linear" in self.families or not pool:
            pool += setup.linear_candidates(runner)
        return Offer(pool, notes, {family: one.name for family, one in found.items()})

    def finish(self, runner: Runner, offer: Offer, extra: Sequence[Candidate] = ()) -> Fitted:
        """Make the model from those candidates, and any further ones."""
        further = filter(None, runner.map(held_out, self.setup.final_folds, extra))
        fitted = final_model(runner, self.setup, [*further, *offer.pool], self.choices.max_weights)
        details = replace(fitted.details, studies=offer.studies)
        return replace(fitted, details=details, notes=[*fitted.notes, *offer.notes])

    def _search(
        self, family: Family, score: Callable[..., Score], data: Any, trials: int, cmaes: CMAES
    ) -> Search:
        setup, choices, space = self.setup, self.choices, self.spaces[family]
        first, sampler = family == next(iter(self.spaces)), choices.sampler
        if not (first or isinstance(sampler, str)):  # a user's own sampler serves one study
            sampler = cmaes
        else:
            started = {"cmaes": cmaes, "ga": GA(starts=cmaes.starts), "tpe": TPE(cmaes.starts)}
            sampler = started.get(choices.sampler_name, sampler)
        model: dict[str, Any] = {
            "families": list(self.families),
            "max_weights": choices.max_weights,
        }
        if first and len(self.spaces) > 1:  # its result depends on the other study too
            model["beside"] = [one.to_json() for one in list(self.spaces.values())[1:]]
        return Search(
            setup.name if family == "reservoir" else f"{setup.name}-{family}",
            space=space.ranges,
            score=score,
            data=data,
            trials=trials,
            sampler=sampler,
            seed=choices.seed,
            definition=setup.definition("tuned", space.fixed) | model,
            data_id=setup.data_id,
            version=EVALUATION_VERSION,
            metric=SCORE_NAME,
            penalty=PENALTY,
        )


def _only_score(data: tuple[Any, Candidate], params: dict[str, Any]) -> Score:
    return trial_score(*data)
