"""CMA-ES with restarts, on Optuna's `CmaEsSampler`.

It works on continuous positions in the unit cube, and learns from those, not from the rounded
integers. Once the step is smaller than an integer, rounding would look like a huge move.
"""

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import cmaes
import numpy as np
import optuna
from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.samplers import CmaEsSampler
from optuna.trial import FrozenTrial

from studies._search._private import KeepsOptimiser

from ._coordinates import Coordinates, Params, Vector
from ._island import Island, Scored
from ._optuna import MemoryStudy
from ._settings import CMAES

_GENE_RANGE = 5.0
_CONVERGED_SPREAD = 1e-6  # of each parameter's range
_COLLAPSED_SPREAD = 1e-13  # any closer and the update would divide rounding errors by the step
_FLAT_GENERATIONS = 5
_SEPARABLE_FROM = 10  # dimensions


class _UnitInterval(FloatDistribution):
    """Never changes, which spares Optuna a third of its time, spent on copying."""

    def __deepcopy__(self, memo: object) -> "_UnitInterval":
        return self


class _CubeSampler(KeepsOptimiser, CmaEsSampler):
    """Knows its space from the start, so that its first trial is not a random one."""

    cube: dict[str, BaseDistribution]

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return self.cube


class _ParameterStrategy:
    """`CmaEsSampler` in a throw-away study per generation, which keeps its cost constant."""

    def __init__(self, mean: Vector, step: float, size: int) -> None:
        self._cube: dict[str, BaseDistribution] = {
            str(axis): _UnitInterval(0, 1) for axis in range(len(mean))
        }
        self._mean = dict(zip(self._cube, mean, strict=True))
        self._step, self._size = step, size
        self._asked: list[FrozenTrial] = []
        self._told: list[FrozenTrial] = []

    def ask(self, seed: int) -> Vector:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # x0 and sigma0
            sampler = _CubeSampler(
                x0=self._mean, sigma0=self._step, popsize=self._size, n_startup_trials=0, seed=seed
            )
        sampler.cube = self._cube
        study = MemoryStudy(sampler)
        study.add_trials(self._told)
        points, self._asked = [], []
        for number in range(len(self._told), len(self._told) + self._size):
            if (point := sampler.draw(number)) is None:
                trial = study.ask()
                point = list(trial.relative_params.values())
                asked = study.tell(trial, 0.0)  # or the next ask would repeat the update
            points.append(point)
            self._asked.append(asked)
        return np.array(points)

    def tell(self, points: Vector, scores: Sequence[float]) -> None:
        self._told = [
            optuna.trial.create_trial(
                params=dict(zip(self._cube, point, strict=True)),
                distributions=self._cube,
                value=score,
                system_attrs=asked.system_attrs,  # the sampler's state, which never leaves memory
            )
            for asked, point, score in zip(self._asked, points.tolist(), scores, strict=True)
        ]


class _ChromosomeStrategy:
    """The optimiser beneath `CmaEsSampler`, used directly because genes have no bounds."""

    def __init__(self, mean: Vector, step: float, size: int, n_bounded: int) -> None:
        bounds = np.tile([-1e30, 1e30], (len(mean), 1))
        bounds[:n_bounded] = 0, 1
        kind = cmaes.SepCMA if len(mean) >= _SEPARABLE_FROM else cmaes.CMA
        self._optimiser = kind(mean.copy(), step, bounds=bounds, population_size=size)

    def ask(self, seed: int) -> Vector:
        self._optimiser.reseed_rng(seed)
        return np.array([self._optimiser.ask() for _ in range(self._optimiser.population_size)])

    def tell(self, points: Vector, scores: Sequence[float]) -> None:
        self._optimiser.tell(list(zip(points, scores, strict=True)))


class CmaesIsland(Island):
    """One CMA-ES population, which starts afresh when it has converged."""

    def __init__(
        self,
        space: Coordinates,
        settings: CMAES,
        start: Mapping[str, Any] | None,
        seed: Sequence[int],
    ) -> None:
        self.size = settings.size(space.dimensions)
        self._space, self._settings, self._start = space, settings, start
        self._rng = np.random.default_rng(seed)
        self._scale = np.repeat([1.0, _GENE_RANGE], [len(space.axes), space.genes])
        self._patience = 20 + math.ceil(30 * space.dimensions / self.size)
        self._collapsed = False
        self._begin(space.complete(start or {}))

    def _encode(self, params: Params) -> Vector:
        return self._space.encode(params) / self._scale

    def _begin(self, centre: Params) -> None:
        mean, step = self._encode(centre), self._settings.step
        mean[: len(self._space.axes)] = mean[: len(self._space.axes)].clip(0, 1)
        self._strategy = (
            _ChromosomeStrategy(mean, step, self.size, len(self._space.axes))
            if self._space.genes
            else _ParameterStrategy(mean, step, self.size)
        )
        self._best, self._stalled, self._flat = math.inf, 0, 0

    def ask(self, generation: int) -> list[Params]:
        if not self._collapsed:
            self._points = self._strategy.ask(int(self._rng.integers(2**31)))
        self._proposed = [self._space.decode(point * self._scale) for point in self._points]
        if generation == 0 and self._start is not None:
            self._proposed[0] = self._space.complete(self._start)
            self._points[0] = self._encode(self._proposed[0])
        return self._proposed

    def tell(self, results: Sequence[Scored]) -> None:
        scores = [score for _, score in results]
        evaluated = np.array([self._encode(params) for params, _ in results])
        for member, (params, _) in enumerate(results):
            # A machine with other arithmetic may have filled the slot with another point.
            if self._space.key(params) != self._space.key(self._proposed[member]):
                self._points[member] = evaluated[member]
        if self._settings.restart and self._converged(evaluated, scores):
            start = self._start or {}
            self._begin(self._space.complete({**self._space.draw(self._rng), **start}))
        elif np.ptp(self._points, axis=0).max() < _COLLAPSED_SPREAD:
            self._collapsed = True
        else:
            cube = self._points[:, : len(self._space.axes)]
            cube.clip(0, 1, out=cube)
            self._strategy.tell(self._points, scores)

    def _converged(self, points: Vector, scores: Sequence[float]) -> bool:
        """Whether the points coincide, or their scores stay equal or have stopped falling."""
        best = min(scores)
        self._flat = self._flat + 1 if math.isclose(best, max(scores), rel_tol=1e-12) else 0
        self._stalled = 0 if best < self._best else self._stalled + 1
        self._best = min(best, self._best)
        return (
            np.ptp(points, axis=0).max() < _CONVERGED_SPREAD
            or self._flat >= _FLAT_GENERATIONS
            or self._stalled >= self._patience
        )
