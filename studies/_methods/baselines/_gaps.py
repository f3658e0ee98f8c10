"""Past outputs for a regression, where some were not measured."""

import numpy as np

from esn_core import Array


def bridged(y: Array) -> Array:
    """Straight lines between measurements, and the mean where there are none."""
    filled = np.zeros_like(y)
    for column, known in enumerate(~np.isnan(y.T)):
        if known.any():
            filled[:, column] = np.interp(range(len(y)), np.flatnonzero(known), y[known, column])
    return filled
