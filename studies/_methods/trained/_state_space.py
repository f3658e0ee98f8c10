"""Linear state-space models, fitted on the free-run error, of as high an order as pays."""

from dataclasses import replace

from esn_core import TrainedSettings
from studies._evaluation._folds import Folds
from studies._methods._candidate import HeldOut, held_out
from studies._search._runner import Runner

from ._objective import MOST_WEIGHTS, TrainedCandidate, trained_candidate

_ORDERS = ((1, 2, 4), (6, 10), (16, 28))  # each group is tried if the one before still gained
_LAGS_UP_TO = 2  # a start from lags is tried too, up to this order
_CELLS_PER_WEIGHT = 10  # at least, for any but the first orders
_GAIN = 0.03  # in log10 of the MSE
_WORK, _STEPS, _DECAY, _DETRENDING = 2e10, 15, 1.0, 0.03


def state_space_models(runner: Runner, folds: Folds, base: TrainedSettings) -> list[HeldOut]:
    """Every model that was tried, best first."""
    base, found = replace(base, units=0, decay=_DECAY), list[HeldOut]()
    kinds = [replace(base, detrending=_DETRENDING) if any(base.integrating) else base]
    if folds.data.begins_at_rest:
        kinds.append(replace(kinds[0], accumulate=True))
    for orders in _ORDERS:
        most = min(folds.cells / _CELLS_PER_WEIGHT, MOST_WEIGHTS) if found else MOST_WEIGHTS
        shapes = [
            replace(kind, states=order, subspace=subspace)
            for order in reversed(orders)
            for subspace in ((False, True) if 1 < order <= _LAGS_UP_TO else (order > 1,))
            for kind in kinds
        ]
        tried = [TrainedCandidate(s, _WORK, _STEPS) for s in shapes if s.n_weights <= most]
        found += filter(None, runner.map(held_out, folds, tried))
        found.sort(key=lambda one: one.score)
        lower = [one.score for one in found if trained_candidate(one).settings.states < orders[-1]]
        if not found or (lower and found[0].score > lower[0] - _GAIN):
            break
        kinds = [trained_candidate(found[0]).settings]
    return found
