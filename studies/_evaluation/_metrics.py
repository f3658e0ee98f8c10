"""Errors in the form in which they are stored and printed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from esn_core import Array, mse


def by_name(names: Sequence[str], values: Any) -> dict[str, Any]:
    """Plain numbers by name, with None for those that are not finite, since JSON has none."""
    pairs = zip(names, np.asarray(values).tolist(), strict=True)
    return {name: value if np.isfinite(value) else None for name, value in pairs}


def metrics(names: Sequence[str], predicted: Array, measured: Array) -> dict[str, Any]:
    """Errors by output name, in the data's units; nrmse is rmse over the standard deviation."""
    squares, points = mse(predicted, measured), (~np.isnan(measured)).sum(axis=0)
    variance = mse(np.nansum(measured, axis=0) / np.maximum(points, 1), measured)
    relative = squares / np.where(variance > 0, variance, np.nan)
    found = {"mse": squares, "rmse": squares**0.5, "nrmse": relative**0.5, "points": points}
    return {metric: by_name(names, values) for metric, values in found.items()}


def coverage(names: Sequence[str], low: Array, high: Array, measured: Array) -> dict[str, Any]:
    """The share of each output's measured values that lie within their interval."""
    points = (~np.isnan(measured)).sum(axis=0)
    inside = ((low <= measured) & (measured <= high)).sum(axis=0)
    return by_name(names, inside / np.where(points, points, np.nan))
