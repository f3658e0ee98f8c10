"""What a trial evaluates. Workers import this, so it must stay light."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from esn_core import Model, Settings, TrainingSet, committee
from studies._methods.evolution._objective import candidate

from ._forecasts import Forecasts


@dataclass(frozen=True, eq=False)
class ForecastObjective:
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
            member = network.fit(self.train)[0]
        return Model.of(member, self.train.scaling)


def forecast_score(objective: ForecastObjective, params: Mapping[str, Any]) -> float:
    """log10 NRMSE84 on the selection starting points."""
    model, selection = objective.fit(params), objective.selection
    error = selection.log_nrmse84(model)
    return (
        float(np.maximum(error, selection.log_instability(model))) if objective.guarded else error
    )


def authors_score(objective: ForecastObjective, params: Mapping[str, Any]) -> float:
    """What the authors' later code minimises: one run from the end of the training rows."""
    return objective.selection.log_nmse_one_run(objective.fit(params))
