"""What a model learns about its signals before any weight is fitted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ._types import Array


@dataclass(frozen=True, eq=False)
class Scaling:
    """Per column, inputs first: scaled = (value − centre) / spread, and the range seen."""

    centre: Array
    spread: Array
    low: Array
    high: Array

    @classmethod
    def learn(cls, table: Array, kind: Literal["standard", "range"] = "standard") -> "Scaling":
        """Scale to zero mean and unit variance, or to [−1, 1]. NaN cells are passed over."""
        columns = np.ascontiguousarray(table.T)
        low, high = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
        if kind == "range":
            centre, spread = (high + low) / 2, (high - low) / 2
        else:
            centre = columns.sum(axis=1) / len(table)
            spread = np.sqrt(np.square(columns - centre[:, None]).sum(axis=1) / len(table))
            if np.isnan(centre.sum()):
                centre, spread = np.nanmean(columns, axis=1), np.nanstd(columns, axis=1)
        varies = _varies(low, high)
        return cls(np.where(varies, centre, low), np.where(varies, spread, 1.0), low, high)

    @cached_property
    def varies(self) -> np.ndarray:
        """Whether each column changed by more than rounding."""
        return _varies(self.low, self.high)

    @cached_property
    def packed(self) -> Array:
        return np.array([self.centre, self.spread], dtype=float)

    def apply(self, table: Array) -> Array:
        return np.ascontiguousarray((table - self.centre) / self.spread)


def _varies(low: Array, high: Array) -> np.ndarray:
    return high - low > 1e-14 * np.abs(high)
