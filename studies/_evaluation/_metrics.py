"""Errors in the form in which they are stored and printed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from esn_core import Array, mse

ByOutput = Mapping[str, float | None]  # None where the number does not exist


@dataclass(frozen=True, kw_only=True)
class Errors:
    """Errors by output name, in the data's units.

    Attributes:
        nrmse: The rmse over the standard deviation.
        points: How many values were measured.
        coverage: The share of them that lie within their interval, if there are intervals.
        further: An experiment's own scores, by their name.
    """

    mse: ByOutput
    rmse: ByOutput
    nrmse: ByOutput
    points: Mapping[str, int]
    coverage: ByOutput | None = None
    further: Mapping[str, ByOutput] = field(default_factory=dict, metadata={"inline": True})

    def named(self, metric: str) -> ByOutput:
        """One of the fields, or of the further scores."""
        return self.further[metric] if metric in self.further else getattr(self, metric)


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What one output's verdict rests on, in its units. None stands for what is not known.

    Attributes:
        bias: The mean of predicted − measured over the unseen rows.
        selection_rmse: The error of the held-out free runs over the selection rows.
        independent: How many independent errors those runs are worth. If the output's own values
            are worth fewer, the geometric mean of the two counts.
        drift: The error that drift would add over another log as long as this one.
        repeated: The share of the unseen rows whose inputs repeat a stretch that was learned from.
    """

    bias: float | None
    selection_rmse: float | None
    independent: float | None
    drift: float | None
    repeated: float


def by_name(names: Sequence[str], values: Any) -> dict[str, Any]:
    """Plain numbers by name, with None for those that are not finite, since JSON has none."""
    pairs = zip(names, np.asarray(values).tolist(), strict=True)
    return {name: value if np.isfinite(value) else None for name, value in pairs}


def metrics(names: Sequence[str], predicted: Array, measured: Array) -> Errors:
    """The errors of predictions (rows, outputs) at the cells that are measured."""
    squares, points = mse(predicted, measured), (~np.isnan(measured)).sum(axis=0)
    variance = mse(np.nansum(measured, axis=0) / np.maximum(points, 1), measured)
    relative = squares / np.where(variance > 0, variance, np.nan)
    return Errors(
        mse=by_name(names, squares),
        rmse=by_name(names, squares**0.5),
        nrmse=by_name(names, relative**0.5),
        points=by_name(names, points),
    )


def coverage(names: Sequence[str], low: Array, high: Array, measured: Array) -> dict[str, Any]:
    """The share of each output's measured values that lie within their interval."""
    points = (~np.isnan(measured)).sum(axis=0)
    inside = ((low <= measured) & (measured <= high)).sum(axis=0)
    return by_name(names, inside / np.where(points, points, np.nan))
