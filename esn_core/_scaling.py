"""What a model learns about its signals before any weight is fitted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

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
        columns = np.ascontiguousarray(table.T)
        low, high = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
        knee = np.zeros(len(columns)) if knee is None else knee
        least, most = low, high
        if knee.any():
            columns, (least, most) = _warp(table, knee).T, _warp(np.array([low, high]), knee)
        if kind == "range":
            centre, spread = (most + least) / 2, (most - least) / 2
        else:
            # Dividing by a power of two changes no digit, and keeps every square within range.
            unit = np.ldexp(0.5, np.frexp(np.maximum(-least, most))[1])
            columns = columns / unit[:, None]
            centre = columns.sum(axis=1) / len(table)
            spread = np.sqrt(np.square(columns - centre[:, None]).sum(axis=1) / len(table))
            if np.isnan(centre.sum()):
                centre, spread = np.nanmean(columns, axis=1), np.nanstd(columns, axis=1)
            centre, spread = centre * unit, spread * unit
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


def _warp(values: Array, knee: Array) -> Array:
    return np.where(knee > 0, np.arcsinh(values / np.where(knee > 0, knee, 1.0)), values)


def _varies(low: Array, high: Array) -> np.ndarray:
    return high - low > 1e-14 * np.abs(high)
