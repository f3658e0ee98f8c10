"""What a trial evaluates. Workers import this, so it must stay light."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from esn_core import Model, Settings, TrainingSet, committee
from studies._methods._setup import fit_member
from studies._methods.evolution._objective import candidate

from ._forecasts import Forecasts


@dataclass(frozen=True, eq=False)
class Problem:
    """The train and selection rows of a chaotic series, and the settings that networks share.

    Attributes:
        guarded: Whether the score also charges a network for blowing up after step 84.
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


def forecast_score(problem: Problem, params: Mapping[str, Any]) -> float:
    """log10 NRMSE84 on the selection starting points."""
    model, selection = problem.fit(params), problem.selection
    error = selection.log_nrmse84(model)
    return float(np.maximum(error, selection.log_instability(model))) if problem.guarded else error
