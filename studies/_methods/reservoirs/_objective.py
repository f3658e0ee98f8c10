"""What a trial evaluates. Workers import this, so it must stay light."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from esn_core import Array, Reservoir, Settings
from studies._evaluation._folds import Folds
from studies._methods._parameters import WEIGHT
from studies._search._declaration import Score

# Rises whenever the same parameters would score differently, so that old studies are not continued.
EVALUATION_VERSION = 1


@dataclass(frozen=True, eq=False)
class Objective:
    """Folds, with the settings that a trial's parameters are laid over.

    Attributes:
        fixed: Parameters that are not searched.
    """

    folds: Folds
    base: Settings
    fixed: Mapping[str, Any]

    def settings(self, params: Mapping[str, Any]) -> Settings:
        values, base = {**self.fixed, **params}, self.base
        weights = [values.pop(f"{WEIGHT}{k}", w) for k, w in enumerate(base.input_weights, 1)]
        if not values.pop("feedback", 1) or values.get("feedback_scale") == 0:
            values["output_lags"] = 0
        if not values.pop("integrate", 1):
            values["integrating"] = ()
        if not values.pop("delay", 1):
            values["input_delays"] = ()
        if not self.folds.data.from_rest:  # a few time constants of the leak
            values["settle"] = int(min(30 + 3 / max(values["leak_rate"], 1e-3), 300))
        # A reservoir of its own for each trial, so that the search cannot fit itself to one.
        values["seed"] = base.seed + zlib.crc32(
            " ".join(f"{params[k]:.6g}" for k in sorted(params)).encode()
        )
        return replace(base, **values, input_weights=tuple(weights))


def score(objective: Objective, params: Mapping[str, Any]) -> Score:
    """The mean over outputs of log10(typical squared error / variance), in held-out free runs."""
    folds = objective.folds
    return score_of(folds, folds.predictions(folds.fits(objective.settings(params))))


def score_of(folds: Folds, predictions: Array | None) -> Score:
    return Score(float(folds.errors(predictions).mean()), diverged=predictions is None)


@dataclass(frozen=True)
class Candidate:
    """A network that may join the final model."""

    settings: Settings
    reservoir: Reservoir | None = None


def held_out_predictions(folds: Folds, candidate: Candidate) -> Array | None:
    return folds.predictions(folds.fits(candidate.settings, candidate.reservoir))
