"""Finding networks that never come back once they have left their training range.

Feedback can give a network a false steady state just outside the range. No fold visits it, so no
score shows it, and one excursion in use spoils the whole rest of a run.
"""

from dataclasses import replace

import numpy as np

from esn_core import Model, Training
from studies._evaluation._folds import Folds
from studies._methods.reservoirs._objective import Candidate

_PUSH, _HELD, _ROWS = 0.3, 30, 1000  # beyond the range, in ranges; for rows; and then free


def recovers(folds: Folds, candidate: Candidate) -> bool:
    """Whether runs that start above and below the outputs' range rejoin an ordinary run.

    Networks that are not meant to forget their start pass: integrators, and those of a series
    or a batch process.
    """
    settings, data, n_in = candidate.settings, folds.data, folds.n_inputs
    forgets = n_in and not data.from_rest and not any(settings.integrating)
    if not (forgets and settings.feeds_back and settings.n_units):
        return True
    member = Training(replace(settings, tracking=0.0), data, candidate.reservoir).member()
    model, scaling = Model.of(member, data.scaling), data.scaling
    record = max(folds.tables, key=len)[:_ROWS]
    span, ends = scaling.high - scaling.low, []
    for outputs in (record[0], scaling.high + _PUSH * span, scaling.low - _PUSH * span):
        table = np.vstack([record[:1].repeat(_HELD, axis=0), record])
        table[:_HELD, n_in:] = outputs[n_in:]
        if (runs := model.free_runs(table, np.array([_HELD]), len(record))) is None:
            return False
        ends.append(runs[0, -len(record) // 4 :])
    gaps = np.abs(np.array(ends[1:]) - ends[0]).mean(axis=1)
    return bool((gaps <= 0.2 * scaling.spread[n_in:]).all())
