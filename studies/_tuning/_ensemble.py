"""Choosing the networks of the final model, by their held-out free runs."""

from collections.abc import Sequence

import numpy as np

from esn_core import Array

from ._folds import Folds

_PICKS = 8


def choose_shares(folds: Folds, predictions: Sequence[Array | None]) -> Array:
    """Return each candidate's share (candidates, outputs) in each output's average.

    Forward selection with replacement (Caruana et al., 2004): keep adding the candidate that
    most improves the average. A linear model that wins is simply picked every time.
    """
    stable = {index: found for index, found in enumerate(predictions) if found is not None}
    shares = np.zeros((len(predictions), folds.data.n_outputs))
    for output in range(folds.data.n_outputs):
        total: Array = np.zeros(len(folds.measured))
        for count in range(1, _PICKS + 1):
            errors = {
                index: folds.error((total + found[:, output]) / count, output)
                for index, found in stable.items()
            }
            pick = min(errors, key=errors.__getitem__)
            total += stable[pick][:, output]
            shares[pick, output] += 1 / _PICKS
    return shares
