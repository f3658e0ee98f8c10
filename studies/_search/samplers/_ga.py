"""A generational genetic algorithm, as an Optuna sampler."""

import math
import zlib
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.search_space import IntersectionSearchSpace
from optuna.trial import FrozenTrial, TrialState

from ._coordinates import CHROMOSOME, Axis, Coordinates, Params, Vector
from ._island import Island, Scored
from ._settings import GA


def selection_chances(scores: Vector, settings: GA) -> Vector:
    """Return each member's chance of being chosen as a parent; lower scores are better."""
    ordered = np.sort(scores)
    better, not_worse = (np.searchsorted(ordered, scores, side) for side in ("left", "right"))
    if settings.selection == "roulette":
        slices = np.where((scores < math.inf) | (better == 0), 1 / (1 + better), 0.0)
    else:  # The best of k draws has this score if none is better, and not all are worse.
        n, k = len(scores), settings.tournament
        slices = ((1 - better / n) ** k - (1 - not_worse / n) ** k) / (not_worse - better)
    return slices / slices.sum()


def _cross(space: Coordinates, first: Params, second: Params, rng: np.random.Generator) -> Params:
    """Take a stretch between two random cuts from the second parent."""
    low, high = sorted(rng.choice(space.dimensions + 1, size=2, replace=False))
    swapped = np.zeros(space.dimensions, dtype=bool)
    swapped[low:high] = True
    child = first | {name: second[name] for name in list(space.axes)[low:high]}
    if space.genes:
        child[CHROMOSOME] = np.where(swapped[-space.genes :], second[CHROMOSOME], first[CHROMOSOME])
    return child


def _mutate(space: Coordinates, parent: Params, settings: GA, rng: np.random.Generator) -> Params:
    child = dict(parent)
    for name, axis in space.axes.items():
        if rng.random() >= settings.mutation:
            continue
        if axis.choices is None:
            moved = axis.encode(parent[name]) + rng.normal(scale=max(settings.step, axis.cell))
            child[name] = axis.decode(1 - abs(moved % 2 - 1))  # reflected at the bounds
        else:
            child[name] = axis.decode(rng.random())
    if space.genes:
        changed = rng.random(space.genes) < settings.mutation
        child[CHROMOSOME] = parent[CHROMOSOME] + changed * rng.normal(0, settings.step, space.genes)
    return child


class GASampler(optuna.samplers.BaseSampler):
    """A genetic algorithm for any single-objective Optuna study. `GA` explains the options.

    Trial numbers 0 to ``population - 1`` are random, and each later block of that length is
    bred from the last `population` trials that completed before it. A trial's parameters depend
    only on the seed, its number and those parents, so a resumed study does not repeat itself.

    Example:
        >>> study = optuna.create_study(sampler=GASampler(seed=0))
        >>> study.optimize(lambda trial: trial.suggest_float("x", -5, 5) ** 2, n_trials=100)
        >>> study.best_value < 0.01
        True
    """

    def __init__(
        self,
        *,
        seed: int | None = None,
        population: int = GA.population,
        selection: Literal["roulette", "tournament"] = GA.selection,
        tournament: int = GA.tournament,
        crossover: float = GA.crossover,
        mutation: float = GA.mutation,
        step: float = GA.step,
        elites: int = GA.elites,
    ) -> None:
        self.settings = GA(population, selection, tournament, crossover, mutation, step, elites)
        self._seed = np.random.SeedSequence(seed).entropy
        self._search_space = IntersectionSearchSpace()

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=stream))

    def breed(self, space: Coordinates, parents: Sequence[Scored], numbers: range) -> list[Params]:
        """Return the parameters of the trials with these numbers, all of one generation."""
        if not parents:
            return [space.draw(self._rng(number)) for number in numbers]
        scores = np.array([score for _, score in parents])
        elites = np.argsort(scores, kind="stable")[: self.settings.elites]
        wheel = selection_chances(scores, self.settings).cumsum()
        children = []
        for number in numbers:
            member = number % self.settings.population
            if member < len(elites):
                children.append(parents[elites[member]][0])
                continue
            rng = self._rng(number)
            child, mate = (parents[i][0] for i in wheel.searchsorted(rng.random(2) * wheel[-1]))
            if rng.random() < self.settings.crossover:
                child = _cross(space, child, mate, rng)
            children.append(_mutate(space, child, self.settings, rng))
        return children

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        """Return the varying parameters that all completed trials share."""
        if len(study.directions) > 1:
            raise ValueError("GASampler takes one objective; for more, use Optuna's NSGAIISampler.")
        shared = self._search_space.calculate(study)
        return {name: d for name, d in shared.items() if not d.single()}

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        """Breed one child from the previous generation."""
        size = self.settings.population
        completed = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        earlier = [t for t in completed if t.number < trial.number - trial.number % size]
        sign = 1 if study.direction == optuna.study.StudyDirection.MINIMIZE else -1
        parents = [
            ({name: t.params[name] for name in search_space}, sign * t.values[0])
            for t in earlier[-size:]
            if search_space.keys() <= t.params.keys()
        ]
        if not (parents and search_space):
            return {}
        return self.breed(
            Coordinates(search_space), parents, range(trial.number, trial.number + 1)
        )[0]

    def sample_independent(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        """Draw a parameter that has no parents."""
        rng = self._rng(trial.number, zlib.crc32(param_name.encode()))
        return Axis(param_distribution).decode(rng.random())


class GaIsland(Island):
    """`GASampler`, a generation at a time."""

    def __init__(self, space: Coordinates, settings: GA, seed: int) -> None:
        self.size = settings.population
        self._space = space
        self._starts = [space.complete(start) for start in settings.starts[: self.size]]
        self._sampler = GASampler(seed=seed)
        self._sampler.settings = settings
        self._parents: Sequence[Scored] = ()

    def ask(self, generation: int) -> list[Params]:
        numbers = range(generation * self.size, (generation + 1) * self.size)
        given = self._starts if generation == 0 else []
        return [*given, *self._sampler.breed(self._space, self._parents, numbers[len(given) :])]

    def tell(self, results: Sequence[Scored]) -> None:
        self._parents = results

    def replay(self, generation: int, results: Sequence[Scored]) -> None:
        self.tell(results)
