"""The scale on which each output is learned."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from esn_core import Array, Scaling, Settings
from studies._evaluation._folds import Folds

_GAIN = 0.1  # in log10 of the MSE, in the data's units
_QUANTILES = (0.1, 0.75)  # of the positive values: knees for nearly a logarithm, and a mild bend
_LEAKS = (0.1, 0.6)
_PROBE: dict[str, Any] = {  # a reservoir that is well behaved on most plants
    "n_units": 60,
    "input_scale": 0.5,
    "bias_scale": 1.0,
    "ridge": 1e-2,
    "direct_ridge": 1.0,
    "input_lags": 2,
    "output_lags": 0,
}


def with_knees(folds: Folds, knees: Array) -> Folds:
    return replace(folds, scaling=Scaling.learn(np.concatenate(folds.tables), knee=knees))


def best_knees(folds: Folds, linear: Settings, best_arx: Callable[[Folds], Settings]) -> Array:
    """Per column, the `Scaling.knee` with which an ARX model or a small reservoir predicts best.

    Only an output that piles up at zero, or spans decades, is tried with one.
    """
    data, whole = folds.data, np.concatenate(folds.tables)
    columns = data.n_inputs + np.flatnonzero(data.floored & ~np.array(linear.integrating))
    knees = np.zeros((1 + len(_QUANTILES), whole.shape[1]))
    if not (len(columns) and data.n_inputs):
        return knees[0]
    for column in columns:
        knees[1:, column] = np.quantile(whole[whole[:, column] > 0, column], _QUANTILES)
    errors = []
    for knee in knees:
        warped = with_knees(folds, knee)
        arx = best_arx(warped) if knee.any() else linear
        fits = map(warped.members, [arx, *(replace(arx, **_PROBE, leak_rate=k) for k in _LEAKS)])
        found = np.min([warped.errors(warped.predictions_of(fit)) for fit in fits], axis=0)
        errors.append(found + (_GAIN if knee.any() else 0.0))
    best = np.r_[np.zeros(data.n_inputs, dtype=int), np.argmin(errors, axis=0)]
    return knees[best, np.arange(len(best))]
