"""Samplers that do not look at scores: random search, and given points."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._coordinates import CHROMOSOME, Coordinates, Params
from ._island import Island
from ._settings import Points


class RandomIsland(Island):
    """Independent uniform draws."""

    size = 20
    adaptive = False

    def __init__(self, space: Coordinates, seed: int) -> None:
        self._space, self._seed = space, seed

    def ask(self, generation: int) -> list[Params]:
        rng = np.random.default_rng([self._seed, generation])
        return [self._space.draw(rng) for _ in range(self.size)]


class PointsIsland(Island):
    """One generation of given points."""

    adaptive = False

    def __init__(self, space: Coordinates, settings: Points) -> None:
        self._points = [_checked(space, point) for point in settings.points]
        self.size = len(self._points)

    def ask(self, generation: int) -> list[Params]:
        return self._points


def _checked(space: Coordinates, point: Mapping[str, Any]) -> Params:
    params = space.complete(point)
    for name in [*space.axes, *[CHROMOSOME] * bool(space.genes)]:
        if name not in point:
            raise ValueError(f"A point has no value for {name!r}; give every parameter.")
    for name, distribution in space.distributions.items():
        given, kept = point.get(name, params[name]), params[name]
        if not (math.isclose(given, kept) if isinstance(kept, float) else given == kept):
            raise ValueError(f"A point has {name}={given!r}, outside {distribution}; widen that.")
    return params
