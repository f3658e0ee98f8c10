"""What may join the final model, and how it does on rows that it was not fitted on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from esn_core import Array, Family, Member, TrainingSet
from studies._evaluation._folds import Folds
from studies._search._declaration import Score

SCORE_NAME = "log10 relative MSE"
PENALTY = 3.0  # the score that is stored for a trial that diverged
# Rises whenever the same parameters would score differently, so that old studies are not continued.
EVALUATION_VERSION = 3


class Candidate(Protocol):
    """A network that knows how to fit itself. A fit also returns what the next one starts from."""

    @property
    def family(self) -> Family: ...

    @property
    def described(self) -> Mapping[str, Any]:
        """Its settings, as JSON values for a summary."""

    def fit_folds(self, folds: Folds) -> tuple[Mapping[int, Member], "Candidate"]:
        """Fit it once without each fold that is scored."""

    @property
    def twins(self) -> Sequence["Candidate"]:
        """After `fit_folds`, other outcomes of the same settings that are worth averaging with."""

    def fit(self, data: TrainingSet) -> tuple[Member, "Candidate"]:
        """Fit it on all of `data`."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A candidate's members by the fold that each left out, and their predictions of those folds.

    Attributes:
        errors: Per output, as `Folds.errors`.
    """

    candidate: Candidate
    members: Mapping[int, Member]
    predictions: Array
    errors: Array

    @property
    def score(self) -> float:
        return float(self.errors.mean())

    @property
    def n_weights(self) -> int:
        return max(member.n_weights for member in self.members.values())


def held_out(folds: Folds, candidate: Candidate) -> HeldOut | None:
    """Fit and run a candidate on the folds. None if it diverges."""
    try:
        members, fitted = candidate.fit_folds(folds)
    except np.linalg.LinAlgError:
        return None
    if (predictions := folds.predictions_of(members)) is None:
        return None
    return HeldOut(fitted, members, predictions, folds.errors(predictions))


def trial_score(folds: Folds, candidate: Candidate) -> Score:
    """The mean over outputs of log10(typical squared error / variance), in held-out free runs."""
    if (found := held_out(folds, candidate)) is None:
        return Score(np.inf, diverged=True)
    return Score(found.score, {"weights": found.n_weights})


def score_of(folds: Folds, predictions: Array | None) -> Score:
    """The same score, for any predictions of `folds.measured`."""
    return Score(float(folds.errors(predictions).mean()), diverged=predictions is None)
