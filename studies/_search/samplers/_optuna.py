"""TPE and users' own Optuna samplers, run on a copy of the study's whole history."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import optuna
from optuna.samplers import BaseSampler, RandomSampler, TPESampler

from ._coordinates import Coordinates, Params
from ._island import Island, Scored
from ._settings import TPE


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back the line that Optuna logs for each new study."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(max(verbosity, optuna.logging.WARNING))
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)


class MemoryStudy(optuna.Study):
    """A study that exists only to be shown to a sampler."""

    def __init__(self, sampler: BaseSampler) -> None:
        self.memory = optuna.storages.InMemoryStorage()
        self.stopped = False
        with quietly():
            self.id = self.memory.create_new_study([optuna.study.StudyDirection.MINIMIZE], "memory")
        super().__init__("memory", self.memory, sampler=sampler)

    def stop(self) -> None:
        """Note that the sampler, such as a grid, has nothing left to propose."""
        self.stopped = True


class OptunaIsland(Island):
    """Any Optuna sampler. A resumed study asks it everything again, to restore its state."""

    def __init__(self, space: Coordinates, sampler: BaseSampler, size: int) -> None:
        self.size = size
        self._space = space
        self._study = MemoryStudy(copy.deepcopy(sampler))

    def ask(self, generation: int) -> list[Params]:
        self._asked = [self._study.ask(self._space.distributions) for _ in range(self.size)]
        return [self._space.complete(trial.params) for trial in self._asked]

    def tell(self, results: Sequence[Scored]) -> None:
        memory = self._study.memory
        for trial, (params, score) in zip(self._asked, results, strict=True):
            # The history holds what was evaluated, even if the sampler now proposes otherwise.
            trial_id = memory.get_trial_id_from_study_id_trial_number(self._study.id, trial.number)
            for name, distribution in self._space.distributions.items():
                value = distribution.to_internal_repr(params[name])
                memory.set_trial_param(trial_id, name, value, distribution)
            self._study.tell(trial.number, score)
        self.exhausted = self._study.stopped


class TpeIsland(OptunaIsland):
    """TPE, seeded afresh for each batch, so that it has no state but the history."""

    def __init__(self, space: Coordinates, settings: TPE, seed: int, size: int) -> None:
        super().__init__(space, RandomSampler(), size)
        self._seed, self._starts = seed, [space.complete(start) for start in settings.starts]

    def ask(self, generation: int) -> list[Params]:
        seed = int(np.random.default_rng([self._seed, generation]).integers(2**31))
        self._study.sampler = TPESampler(seed=seed)
        given = self._starts[generation * self.size :][: self.size]
        return [*given, *super().ask(generation)[len(given) :]]

    def replay(self, generation: int, results: Sequence[Scored]) -> None:
        distributions = self._space.distributions
        self._study.add_trials(
            optuna.trial.create_trial(params=params, distributions=distributions, value=score)
            for params, score in results
        )
