"""What a trial evaluates. Workers import this, so it must stay light."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from esn_core import Array, Model, Settings, Training, mse
from studies._evaluation._folds import Folds
from studies._search._declaration import Score

# Eq 4 and 5: weights uniform in ±0.5, and a readout from the states alone. The bias is in Eq 1 but
# not in Eq 5. Without it the network is an odd function, which none of the three processes is.
NETWORK = Settings(input_scale=0.5, feedback_scale=0.5, bias_scale=0.5, intercept=False)
# Eq 21 puts the fitness on the training rows, but section 4.3.2 gives a held-out error that name.
READINGS = ("train", "selection")
TRAIN, SELECTION = "log10 train MSE", "log10 selection MSE"
SELECTION_DIVERGED = "diverged on selection"
DIVERGED = 3.0  # above any run that stays within the model's limits


@dataclass(frozen=True, eq=False)
class PaperObjective:
    """The rows that networks are fitted on and chosen on, and the settings that they share.

    Attributes:
        train: Only the training rows, with free runs over those same rows.
        selection: Free runs over the selection rows.
    """

    train: Folds
    selection: Folds
    base: Settings

    def fit(self, params: Mapping[str, Any]) -> Model:
        data = self.train.data
        return Model.of(Training(replace(self.base, **params), data).member(), data.scaling)


def scaled_mse(folds: Folds, predictions: Array | None) -> float:
    """Eq 21, over all outputs as they are scaled; infinite if the run diverged."""
    if predictions is None:
        return math.inf
    spread = folds.data.scaling.spread[folds.n_inputs :]
    return float(np.mean(mse(predictions, folds.measured) / spread**2))


def log_mse(folds: Folds, model: Model) -> Score:
    """log10 of a model's error in free run."""
    predictions = folds.predictions_by(model)
    error = min(math.log10(scaled_mse(folds, predictions)), DIVERGED)
    return Score(error, diverged=predictions is None)


def train_score(objective: PaperObjective, params: Mapping[str, Any]) -> Score:
    """The error of Eq 21. The selection error is only recorded."""
    model = objective.fit(params)
    return _with_selection(log_mse(objective.train, model), log_mse(objective.selection, model))


def selection_score(objective: PaperObjective, params: Mapping[str, Any]) -> Score:
    """The error on the rows that the paper calls testing data."""
    error = log_mse(objective.selection, objective.fit(params))
    return _with_selection(error, error)


def _with_selection(score: Score, selection: Score) -> Score:
    metrics = {SELECTION: selection.value, SELECTION_DIVERGED: selection.diverged}
    return replace(score, metrics=metrics)
