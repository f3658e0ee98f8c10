"""What a search gives back."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import optuna


@dataclass(frozen=True, slots=True)
class Trial:
    """One finished evaluation.

    Attributes:
        index: Its slot in the study, from 0. Optuna's trial numbers give the order of writing.
        generation: Counted from 0.
        island: Which of CMA-ES's starts it descends from, counted from 0.
        params: What the score function was given.
        value: The score, or the search's penalty if it diverged.
        metrics: The score's further numbers.
        diverged: Whether the candidate failed.
        seconds: How long it took; zero if it repeats another trial and was not evaluated again.
        finished: When it finished, in UTC.
    """

    index: int
    generation: int
    island: int
    params: Mapping[str, Any]
    value: float
    metrics: Mapping[str, float]
    diverged: bool
    seconds: float
    finished: datetime

    @property
    def evaluated(self) -> bool:
        """Whether its score was computed, and not copied from a trial with the same parameters."""
        return bool(self.seconds)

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
        metric: The score's name.
    """

    name: str
    trials: list[Trial] = field(repr=False)
    complete: bool
    seconds: float
    record: Mapping[str, Any] = field(repr=False)
    metric: str
    load_study: Callable[[str], optuna.Study] = field(repr=False)
    _products: Mapping[int, Any] = field(default_factory=dict, repr=False)

    def first(self, count: int) -> Outcome:
        """The study cut to a budget: its first trials, with their share of the time."""
        kept, whole = self.trials[:count], sum(trial.seconds for trial in self.trials)
        share = sum(trial.seconds for trial in kept) / whole if whole else 1.0
        return replace(self, trials=kept, seconds=self.seconds * share)

    @cached_property
    def study(self) -> optuna.Study:
        """The plain Optuna study."""
        return self.load_study(self.name)

    @cached_property
    def ranked(self) -> list[Trial]:
        """The trials from best to worst, with diverged ones last and ties in slot order."""
        return sorted(self.trials, key=lambda trial: trial.loss)

    @property
    def best(self) -> Trial | None:
        """The trial with the lowest score, or None if none has finished without diverging."""
        return next((trial for trial in self.ranked if not trial.diverged), None)

    @property
    def product(self) -> Any:
        """The best trial's `Score.product`; None if it was not evaluated in this sitting."""
        return self._products.get(self.best.index) if self.best else None


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a search. The message gives the best so far and how to resume."""
