"""What a trial evaluates. Workers import this, so it must stay light."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from esn_core import Family, Member, Reservoir, ReservoirMember, Settings, Training, TrainingSet
from studies._evaluation._folds import Folds
from studies._methods._candidate import trial_score
from studies._methods._parameters import WEIGHT, own_seed
from studies._search._declaration import Score

_LEAST_SETTLE, _MOST_SETTLE, _LEAKS = 30, 300, 3  # steps; and the leak's time constants


@dataclass(frozen=True)
class ReadoutCandidate:
    """A reservoir, or an ARX model: a recipe, whose readout a ridge solve fits afresh.

    Attributes:
        rough: As in `Training.member`, for the members of the folds.
    """

    settings: Settings
    reservoir: Reservoir | None = None
    rough: bool = False

    @property
    def family(self) -> Family:
        return self.settings.family

    @property
    def described(self) -> Mapping[str, Any]:
        return vars(self.settings)

    @property
    def twins(self) -> tuple[()]:
        return ()

    def fit_folds(self, folds: Folds) -> tuple[Mapping[int, Member], "ReadoutCandidate"]:
        return folds.members(self.settings, self.reservoir, rough=self.rough), self

    def fit(self, data: TrainingSet) -> tuple[ReservoirMember, "ReadoutCandidate"]:
        return Training(self.settings, data, self.reservoir).member(), self


@dataclass(frozen=True, eq=False)
class Objective:
    """Folds, with the settings that a trial's parameters are laid over.

    Attributes:
        fixed: Parameters that are not searched.
        least_delays: Per input, the dead time that it keeps when `delay` is 0.
        max_weights: A reservoir that would have more is given fewer units.
    """

    folds: Folds
    base: Settings
    fixed: Mapping[str, Any]
    least_delays: tuple[int, ...] = ()
    max_weights: int | None = None

    def settings(self, params: Mapping[str, Any]) -> Settings:
        values, base = {**self.fixed, **params}, self.base
        weights = [values.pop(f"{WEIGHT}{k}", w) for k, w in enumerate(base.input_weights, 1)]
        if not values.pop("feedback", 1) or values.get("feedback_scale") == 0:
            values["output_lags"] = 0
        if not values.pop("integrate", 1):
            values["integrating"] = ()
        if not values.pop("delay", 1):
            values["input_delays"] = self.least_delays
        if not self.folds.data.from_rest:
            settle = _LEAST_SETTLE + _LEAKS / max(values["leak_rate"], 1 / _MOST_SETTLE)
            values["settle"] = int(min(settle, _MOST_SETTLE))
        seed = own_seed(base.seed, params)
        return self._within_limit(replace(base, **values, input_weights=tuple(weights), seed=seed))

    def _within_limit(self, settings: Settings) -> Settings:
        if self.max_weights is None:
            return settings
        n_in, n_out = sum(map(bool, settings.input_weights)), self.folds.data.n_outputs
        signals = 1 + n_in * settings.input_lags + n_out * settings.output_lags
        room = (self.max_weights - n_out * signals) // (settings.in_degree + signals + n_out)
        return replace(settings, n_units=min(settings.n_units, max(room, 1)))


def score(objective: Objective, params: Mapping[str, Any]) -> Score:
    return trial_score(objective.folds, ReadoutCandidate(objective.settings(params), rough=True))
