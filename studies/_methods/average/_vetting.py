"""Checking refitted networks, which no fold has scored.

A network with a tiny ridge can be stable as fitted on some rows, and blow up once it is fitted on
more. One such member spoils an average.
"""

from dataclasses import replace

import numpy as np

from esn_core import Array, Model
from studies._evaluation._folds import Folds
from studies._search._runner import Runner

_ASTRAY = 2.0  # above the median member's error, in log10 of the MSE


def without_strays(runner: Runner, model: Model, folds: Folds) -> Model | None:
    """Drop members that cannot follow rows they learned from. None if too few are left."""
    alone = [Model.of(member, model.scaling) for member in model.members]
    errors = np.array(runner.map(_errors, folds, alone))
    usual = np.nanmedian(np.where(model.shares > 0, errors, np.nan), axis=0)
    shares = np.where(np.isfinite(errors) & (errors <= usual + _ASTRAY), model.shares, 0.0)
    if (shares == model.shares).all():
        return model
    if (shares.sum(axis=0) <= 0.5).any():
        return None
    kept = np.flatnonzero(shares.any(axis=1))
    members = tuple(model.members[index] for index in kept)
    return replace(model, members=members, shares=shares[kept] / shares.sum(axis=0))


def _errors(folds: Folds, model: Model) -> Array:
    return folds.errors(folds.predictions_by(model))
