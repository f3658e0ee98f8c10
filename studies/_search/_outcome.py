"""What a search gives back."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import optuna

    from .storage._storage import Storage


@dataclass(frozen=True, slots=True)
class Trial:
    """One finished evaluation.

    Attributes:
        index: Its slot in the study, from 0. Optuna's trial numbers give the order of writing.
        generation: Counted from 0.
        params: What the score function was given.
        value: The score, or the search's penalty if it diverged.
        metrics: The score's further numbers.
        diverged: Whether the candidate failed.
        seconds: How long it took; zero if it repeats another trial and was not evaluated again.
        finished: When it finished, in UTC.
    """

    index: int
    generation: int
    params: Mapping[str, Any]
    value: float
    metrics: Mapping[str, float]
    diverged: bool
    seconds: float
    finished: datetime

    @property
    def loss(self) -> float:
        """What trials are ranked by: the value, or infinity if it diverged."""
        return math.inf if self.diverged else self.value


@dataclass(frozen=True, eq=False)
class Outcome:
    """A study as far as it has come.

    Attributes:
        name: The study's name in the database.
        trials: In slot order, and cut to the budget. An incomplete study may have gaps.
        complete: Whether the search reached its budget or its stopping rule.
        seconds: Wall time spent searching, over all sittings. Studies that share a pool share
            its time. Trials beyond the budget take their share with them.
        record: What defines the study; see `Search.record`.
    """

    name: str
    trials: list[Trial] = field(repr=False)
    complete: bool
    seconds: float
    record: Mapping[str, Any] = field(repr=False)
    storage: Storage = field(repr=False)

    @cached_property
    def study(self) -> optuna.Study:
        """The plain Optuna study."""
        return self.storage.load_study(self.name)

    @cached_property
    def ranked(self) -> list[Trial]:
        """The trials from best to worst, with diverged ones last and ties in slot order."""
        return sorted(self.trials, key=lambda trial: trial.loss)

    @property
    def best(self) -> Trial | None:
        """The trial with the lowest score, or None if none has finished without diverging."""
        return next((trial for trial in self.ranked if not trial.diverged), None)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a search. The message gives the best so far and how to resume."""
