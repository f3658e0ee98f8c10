"""What a sensor answers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._mixture import Mixture
from .._run import Run
from .._types import Array


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """One row's outputs by name, made before its measurements were used, and reasons for doubt.

    Attributes:
        values: NaN if an input is `missing`, or the run `diverged`.
        low, high: The 90 % interval, or NaN for a model that has none.
        held: The inputs that had no value, and kept their last one.
        missing: The inputs that have had no value for too long.
        rejected: The outputs whose measurement in this row was not believed.
        extrapolated: Whether the row lies outside what the model has seen.
        restarted: Whether an earlier run had broken off, so that a new one began with this row.
    """

    values: dict[str, float]
    low: dict[str, float]
    high: dict[str, float]
    held: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()
    extrapolated: bool = False
    diverged: bool = False
    restarted: bool = False

    @property
    def flags(self) -> tuple[str, ...]:
        """The names of the attributes that give reason for doubt; none if all is well."""
        names = ("held", "missing", "rejected", "extrapolated", "diverged", "restarted")
        return tuple(name for name in names if getattr(self, name))


class Estimates(NamedTuple):
    """The same for many rows, as arrays: (rows, outputs) for the first four, else (rows,)."""

    values: Array
    low: Array
    high: Array
    rejected: np.ndarray
    extrapolated: np.ndarray
    diverged: np.ndarray

    @classmethod
    def blank(cls, rows: int, n_outputs: int) -> "Estimates":
        values, low, high = np.full((3, rows, n_outputs), np.nan)
        return cls(values, low, high, np.zeros(values.shape, bool), *np.zeros((2, rows), bool))

    @classmethod
    def of(cls, run: Run, model: Mixture) -> "Estimates":
        """A run's rows, left blank from where it diverged."""
        found, good = cls.blank(len(run.outputs), model.n_outputs), slice(run.diverged)
        shape = found.values.shape
        found.values[good] = run.outputs.reshape(shape)[good]
        if model.intervals is not None:
            found.low[good] = run.low.reshape(shape)[good]
            found.high[good] = run.high.reshape(shape)[good]
        found.extrapolated[:], found.diverged[:] = run.extrapolated, np.isnan(found.values[:, 0])
        return found
