"""Errors of predictions, over the measured cells."""

import numpy as np

from ._types import Array


def mse(predicted: Array, measured: Array) -> Array:
    """Return each output's mean squared error; NaN for one that was never measured.

    Both arrays have the outputs on their last axis, and `measured` is NaN where unmeasured.

    Example:
        >>> mse(np.array([[1.0], [2.0], [9.0]]), np.array([[1.0], [4.0], [np.nan]]))
        array([2.])
    """
    known = ~np.isnan(measured).reshape(-1, measured.shape[-1])
    squares = np.where(known, (predicted - measured).reshape(known.shape) ** 2, 0.0)
    counts = known.sum(axis=0)
    return squares.sum(axis=0) / np.where(counts, counts, np.nan)
