"""A search space as the samplers see it: the unit cube, followed by unbounded genes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

Params = dict[str, Any]
Vector = NDArray[np.float64]
CHROMOSOME = "chromosome"


class Axis:
    """One distribution laid over [0, 1]. Each discrete value owns an interval.

    Attributes:
        choices: A categorical parameter's values, otherwise None.
        cell: The width of a discrete value's interval on a linear axis, otherwise zero.
    """

    def __init__(self, distribution: BaseDistribution) -> None:
        self.distribution = distribution
        self.choices = None
        if isinstance(distribution, CategoricalDistribution):
            self.choices = distribution.choices
            distribution = IntDistribution(0, len(self.choices) - 1)
        assert isinstance(distribution, FloatDistribution | IntDistribution)
        self._low, self._high, self._step = distribution.low, distribution.high, distribution.step
        self._log = distribution.log
        margin = (self._step or 0) / 2
        self._origin = self._warp(self._low - margin)
        self._width = self._warp(self._high + margin) - self._origin
        self.cell = self._step / self._width if self._step and not self._log else 0.0

    def _warp(self, number: float) -> float:
        return math.log(number) if self._log else number

    def _nearest(self, number: float) -> Any:
        number = min(max(number, self._low), self._high)
        if self._step is None:
            return float(number)
        return min(self._low + round((number - self._low) / self._step) * self._step, self._high)

    def decode(self, position: float) -> Any:
        """Return the value at a position; beyond the ends, the nearest one."""
        warped = self._origin + min(max(float(position), 0.0), 1.0) * self._width
        number = self._nearest(math.exp(warped) if self._log else warped)
        return number if self.choices is None else self.choices[number]

    def encode(self, value: Any) -> float:
        """Return the position of a value."""
        return (self._warp(self.distribution.to_internal_repr(value)) - self._origin) / self._width

    def clip(self, value: Any) -> Any:
        """Return the allowed value that is nearest to this one."""
        if self.choices is None:
            return self._nearest(value)
        return self.choices[int(self.distribution.to_internal_repr(value))]


class Coordinates:
    """Maps parameters to vectors, with a coordinate per varying parameter and then per gene."""

    def __init__(self, distributions: Mapping[str, BaseDistribution], genes: int = 0) -> None:
        self.distributions = dict(distributions)
        self.genes = genes
        self._all = {name: Axis(d) for name, d in distributions.items()}
        self.axes = {name: a for name, a in self._all.items() if not a.distribution.single()}
        self.dimensions = len(self.axes) + genes
        self._centre = {name: axis.decode(0.5) for name, axis in self._all.items()}

    def decode(self, vector: Vector) -> Params:
        """Return the parameters at a vector."""
        params = dict(self._centre)
        for (name, axis), position in zip(self.axes.items(), vector, strict=False):
            params[name] = axis.decode(position)
        if self.genes:
            params[CHROMOSOME] = vector[len(self.axes) :].copy()
        return params

    def encode(self, params: Mapping[str, Any]) -> Vector:
        """Return the vector of some parameters."""
        positions = [axis.encode(params[name]) for name, axis in self.axes.items()]
        return np.concatenate([positions, params[CHROMOSOME] if self.genes else []])

    def draw(self, rng: np.random.Generator) -> Params:
        """Return uniformly random parameters, with standard normal genes."""
        return self.decode(
            np.concatenate([rng.random(len(self.axes)), rng.standard_normal(self.genes)])
        )

    def complete(self, point: Mapping[str, Any]) -> Params:
        """Clip a point into the space, taking the centre for what it leaves out."""
        names = [*self._all, *[CHROMOSOME] * bool(self.genes)]
        if unknown := [name for name in point if name not in names]:
            raise ValueError(f"There is no parameter {unknown[0]!r}; the space has {names}.")
        params = self._centre | {n: a.clip(point[n]) for n, a in self._all.items() if n in point}
        if self.genes:
            params[CHROMOSOME] = np.array(point.get(CHROMOSOME, np.zeros(self.genes)), dtype=float)
            if params[CHROMOSOME].shape != (self.genes,):
                raise ValueError(f"A chromosome must be a row of {self.genes} numbers.")
        return params

    def key(self, params: Mapping[str, Any]) -> bytes:
        """Return something hashable that is equal for equal parameters."""
        numbers = [axis.distribution.to_internal_repr(params[n]) for n, axis in self.axes.items()]
        return np.array(numbers).tobytes() + (params[CHROMOSOME].tobytes() if self.genes else b"")
