"""What a trial evaluates. Workers import this, so it must stay light."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from esn_core import Model, Settings, TrainingSet, committee, encoded_reservoir, random_reservoir
from studies._evaluation._folds import Folds
from studies._methods._setup import fit_member
from studies._methods.reservoirs._objective import Candidate, held_out_predictions, score_of
from studies._papers.evoesn._forecasts import Forecasts
from studies._search._declaration import Score

CHROMOSOME = "chromosome"


def candidate(base: Settings, params: Mapping[str, Any]) -> Candidate:
    """The network of a trial. A chromosome gives new weights to the links of the random one."""
    settings = replace(base, **scalars(params))
    if CHROMOSOME not in params:
        return Candidate(settings)
    pattern = random_reservoir(settings.n_units, settings.in_degree, settings.seed)
    return Candidate(settings, encoded_reservoir(pattern, params[CHROMOSOME]))


def scalars(params: Mapping[str, Any]) -> dict[str, Any]:
    """A trial's parameters without its chromosome."""
    return {name: value for name, value in params.items() if name != CHROMOSOME}


@dataclass(frozen=True, eq=False)
class Problem:
    """The train and selection rows of a chaotic series, and the settings that networks share.

    Attributes:
        guarded: Whether the fitness also charges a network for blowing up after step 84.
        members: With more than one, a trial is that many networks, fed their average output.
    """

    train: TrainingSet
    selection: Forecasts
    base: Settings
    guarded: bool = False
    members: int = 1

    def fit(self, params: Mapping[str, Any]) -> Model:
        network = candidate(self.base, params)
        if self.members > 1:
            member = committee(network.settings, self.train, self.members)
        else:
            member = fit_member(self.train, network)
        return Model.of(member, self.train.scaling)


def forecast_fitness(problem: Problem, params: Mapping[str, Any]) -> float:
    """log10 NRMSE84 on the selection starting points."""
    model, selection = problem.fit(params), problem.selection
    error = selection.log_nrmse84(model)
    return float(np.maximum(error, selection.log_instability(model))) if problem.guarded else error


def held_out_fitness(data: tuple[Folds, Settings], params: Mapping[str, Any]) -> Score:
    """The score that tuning gives a network of a user's table."""
    folds, base = data
    return score_of(folds, held_out_predictions(folds, candidate(base, params)))
