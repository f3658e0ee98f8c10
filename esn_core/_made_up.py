"""Inputs that visit a model's training range, for when its log is not at hand."""

import numpy as np

from ._mixture import Mixture
from ._types import Array


def made_up_inputs(model: Mixture, rows: int, longest: int, rng: np.random.Generator) -> Array:
    """Return random steps, shape (rows, inputs), each held for 1 to `longest` rows.

    The levels have about the mean and spread of the training rows, and stay within their range.
    """
    scaling, inputs = model.scaling, np.empty((rows, model.n_inputs))
    for k in range(model.n_inputs):
        reach = np.sqrt(3) * scaling.spread[k]  # of a uniform distribution with that spread
        low = max(scaling.centre[k] - reach, scaling.low[k])
        high = min(scaling.centre[k] + reach, scaling.high[k])
        changes = np.cumsum(rng.integers(1, longest, rows, endpoint=True))
        levels = rng.uniform(low, high, rows)
        inputs[:, k] = levels[np.searchsorted(changes, np.arange(rows), side="right")]
    return inputs
