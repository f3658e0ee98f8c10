"""What a trial evaluates. Workers import this, so it must stay light."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from esn_core import Family, Member, Trained, TrainedSettings, TrainingSet
from studies._evaluation._folds import Folds
from studies._methods._candidate import HeldOut, trial_score
from studies._methods._parameters import own_seed
from studies._search._declaration import Score
from studies._search.workers._sharing import side_by_side

# Work is counted in multiplications, of which a core does about 2e10 a second. A budget in work,
# unlike one in seconds, gives the same network on every machine.
TRIAL_WORK, _REFIT_WORK = 2.5e9, 1e10
TRIAL_STEPS, _REFIT_STEPS, _FEWEST_STEPS = 40, 25, 3
_REFIT_SHARE = 0.2  # of a long training, which its refit may take if that is more
_DRAWS = 3  # of a candidate's networks, that may be members
_MOST_ROWS = 300_000  # more would teach a few hundred weights nothing new
LEVEL_DETRENDING = 0.01  # at least: the free run of an integrator's level is too hard to fit
MOST_WEIGHTS = 1500  # a step solves for them all at once


@dataclass(frozen=True, eq=False)
class TrainedCandidate:
    """A trained network, or a state-space model. Each fit carries on from the one before.

    Attributes:
        work, most_steps: What the next fit on the folds may take, together and each.
        by_fold: The networks so far, each without one fold, and the best on all rows first.
        latest: The best of them, or the later fit, from which a fit on all rows starts.
    """

    settings: TrainedSettings
    work: float = TRIAL_WORK
    most_steps: int = TRIAL_STEPS
    by_fold: Mapping[int, Trained] = field(default_factory=dict)
    latest: Trained | None = None

    @property
    def family(self) -> Family:
        return self.settings.family

    @property
    def described(self) -> Mapping[str, Any]:
        return {"n_units": self.settings.units, **vars(self.settings)}

    @property
    def converged(self) -> bool:
        return all(one.converged for one in self.by_fold.values())

    @property
    def twins(self) -> list["TrainedCandidate"]:
        """Each fold's network fell into a minimum of its own, and errs in its own way."""
        return [replace(self, latest=one) for one in list(self.by_fold.values())[1:_DRAWS]]

    def fit_folds(self, folds: Folds) -> tuple[dict[int, Member], "TrainedCandidate"]:
        data, members = folds.data, dict[int, Member]()
        steps, noises = self._steps(data, self.work / len(folds.runs), self.most_steps), None

        def train(fold: int) -> Trained:
            if (before := self.by_fold.get(fold)) is None:  # each is a fresh try at a good minimum
                settings = replace(self.settings, seed=self.settings.seed + fold)
                return Trained.on(data, settings, steps, fold, side_by_side)
            return before if before.converged else before.further(data, steps, fold)

        by_fold = dict(zip(folds.runs, side_by_side(train, folds.runs), strict=True))
        for fold, trained in by_fold.items():
            members[fold], noises = trained.member(data, without=fold, noises=noises)
        ranked = dict(sorted(by_fold.items(), key=lambda pair: pair[1].error(data)))
        return members, replace(self, by_fold=ranked, latest=next(iter(ranked.values())))

    def fit(self, data: TrainingSet) -> tuple[Member, "TrainedCandidate"]:
        if data.n_rows > _MOST_ROWS:
            data = data.last(_MOST_ROWS)
        assert self.latest is not None, "fit_folds comes first"
        work = max(_REFIT_WORK, _REFIT_SHARE * self.work)
        steps = max(min(_REFIT_STEPS, self.most_steps), round(_REFIT_SHARE * self.most_steps))
        latest = self.latest.further(data, self._steps(data, work, steps))
        return latest.member(data)[0], replace(self, by_fold={}, latest=latest)

    def widened(self, units: int) -> "TrainedCandidate":
        """Return it with that many more units, to be trained on."""
        by_fold = {fold: one.widened(units) for fold, one in self.by_fold.items()}
        settings = replace(self.settings, units=self.settings.units + units)
        return replace(self, settings=settings, by_fold=by_fold)

    def _steps(self, data: TrainingSet, work: float, most: int) -> int:
        return int(np.clip(work / self.settings.work(data.n_rows), _FEWEST_STEPS, most))


def trained_candidate(found: HeldOut) -> TrainedCandidate:
    assert isinstance(found.candidate, TrainedCandidate)
    return found.candidate


@dataclass(frozen=True, eq=False)
class TrainedObjective:
    """Folds, with the settings that a trial's parameters are laid over.

    Attributes:
        fixed: Parameters that are not searched.
        least_delays: Per input, the dead time that it keeps when `delay` is 0.
        max_weights: A network that would have more is given fewer units, and then states.
    """

    folds: Folds
    base: TrainedSettings
    fixed: Mapping[str, Any]
    least_delays: tuple[int, ...]
    max_weights: int | None = None

    @property
    def most_weights(self) -> int:
        return min(self.max_weights or MOST_WEIGHTS, MOST_WEIGHTS)

    def settings(self, params: Mapping[str, Any]) -> TrainedSettings:
        values, base = {**self.fixed, **params}, self.base
        if not values.pop("integrate", 1):
            values["integrating"] = (False,) * len(base.integrating)
        if not values.pop("delay", 1):
            values["inputs"] = tuple((k, self.least_delays[k]) for k, _ in base.inputs)
        values |= {
            name: bool(values[name]) for name in ("subspace", "accumulate") if name in values
        }
        found = replace(base, **values, seed=own_seed(base.seed, params))
        if any(found.integrating):
            found = replace(found, detrending=max(found.detrending, LEVEL_DETRENDING))
        while found.n_weights > self.most_weights and max(found.units, found.states) > 1:
            name = "units" if found.units > found.states else "states"
            found = replace(found, **{name: getattr(found, name) - 1})
        return found


def score(objective: TrainedObjective, params: Mapping[str, Any]) -> Score:
    return trial_score(objective.folds, TrainedCandidate(objective.settings(params)))
