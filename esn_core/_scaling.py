"""What a model learns about its signals before any weight is fitted."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ._compiled import compiled
from ._frozen import Frozen
from ._types import Array

LARGEST = 200.0  # of a warped value, so that the square of its sinh is finite


@dataclass(frozen=True, eq=False)
class Scaling(Frozen):
    """Per column, inputs first: scaled = (warped value − centre) / spread.

    Attributes:
        low, high: The range seen, in the data's units.
        knee: Where above 0, an output is warped to asinh(value / knee): like a logarithm far above
            the knee, and straight below it. Other columns, and all inputs, are taken as they are.
    """

    centre: Array
    spread: Array
    low: Array
    high: Array
    knee: Array

    @classmethod
    def learn(
        cls,
        table: Array,
        kind: Literal["standard", "range"] = "standard",
        knee: Array | None = None,
    ) -> "Scaling":
        """Scale to zero mean and unit variance, or to [−1, 1]. NaN cells are passed over."""
        knee = np.zeros(table.shape[1]) if knee is None else knee
        low, high, centre, spread = _statistics(table.T.astype(float, order="C"))
        least, most = low, high
        if knee.any():
            least, most, centre, spread = _statistics(_warp(table, knee).T.copy())
        if kind == "range":
            centre, spread = (most + least) / 2, (most - least) / 2
        varies = _varies(low, high)
        return cls(np.where(varies, centre, least), np.where(varies, spread, 1.0), low, high, knee)

    def extended(self, table: Array) -> "Scaling":
        """Take the ranges from a longer table, but scale alike every column that varied before."""
        new = Scaling.learn(table, knee=self.knee)
        keep = self.varies | ~new.varies
        centre, spread = np.where(keep, self.packed, new.packed)
        return Scaling(centre, spread, new.low, new.high, self.knee)

    @cached_property
    def varies(self) -> np.ndarray:
        """Whether each column changed by more than rounding."""
        return _varies(self.low, self.high)

    @cached_property
    def packed(self) -> Array:
        return np.array([self.centre, self.spread], dtype=float)

    @property
    def ends(self) -> Array:
        """Shape (2, columns): `low` and `high`, scaled."""
        return self.apply(np.array([self.low, self.high]))

    def apply(self, table: Array) -> Array:
        """Scale a table of all columns."""
        return np.ascontiguousarray((self.warp(table) - self.centre) / self.spread)

    def restore(self, scaled: Array) -> Array:
        """Undo `apply`, for all columns or for the outputs alone."""
        last = slice(len(self.centre) - scaled.shape[-1], None)
        return self.unwarp(scaled * self.spread[last] + self.centre[last])

    @cached_property
    def warps(self) -> bool:
        return bool(self.knee.any())

    def warp(self, values: Array) -> Array:
        """Warp all columns, or the outputs alone."""
        return _warp(values, self.knee[-values.shape[-1] :]) if self.warps else values

    def unwarp(self, warped: Array) -> Array:
        """Undo `warp`."""
        if not self.warps:
            return warped
        knee = self.knee[-warped.shape[-1] :]
        return np.where(knee > 0, knee * np.sinh(warped.clip(-LARGEST, LARGEST)), warped)

    def unwarp_slope(self, warped: Array) -> Array:
        """The derivative of `unwarp`."""
        knee = self.knee[-warped.shape[-1] :]
        return np.where(knee > 0, np.hypot(knee, self.unwarp(warped)), 1.0)


@compiled
def _statistics(columns: Array) -> Array:
    """Shape (4, columns): the least, greatest, mean and standard deviation, NaN cells aside."""
    found = np.zeros((4, len(columns)))
    for k in range(len(columns)):
        low, high, count = np.nan, np.nan, 0
        for value in columns[k]:
            if not np.isnan(value):
                low, high = low if low < value else value, high if high > value else value
                count += 1
        # Dividing by a power of two changes no digit, and keeps every square within range.
        unit = math.ldexp(0.5, math.frexp(max(-low, high))[1])
        mean, squares = 0.0, 0.0
        for _ in range(2):  # the second pass makes up for the rounding in the first
            total, squares = 0.0, 0.0
            for value in columns[k]:
                if not np.isnan(value):
                    gap = value / unit - mean
                    total, squares = total + gap, squares + gap * gap
            mean += total / count
        found[0, k], found[1, k] = low, high
        found[2, k], found[3, k] = mean * unit, math.sqrt(squares / count) * unit
    return found


def _warp(values: Array, knee: Array) -> Array:
    return np.where(knee > 0, np.arcsinh(values / np.where(knee > 0, knee, 1.0)), values)


def _varies(low: Array, high: Array) -> np.ndarray:
    return high - low > 1e-14 * np.abs(high)
