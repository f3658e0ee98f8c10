"""The space and budget of the trained networks' search, derived from the data."""

from typing import Any

from optuna.distributions import FloatDistribution, IntDistribution

from esn_core import TrainedSettings
from studies._evaluation._folds import Folds
from studies._methods._space import Range, Space
from studies._methods.survey._survey import Survey

POPULATION, STEP, TRIALS = 4, 0.2, 32
_LONG = 3000  # measured cells, from which a log can pay for twice the weights
# Unlike shapes, from which CMA-ES starts: states, units, decay, steepness, detrending, subspace.
_NAMES = ("states", "units", "decay", "steepness", "detrending", "subspace")
_SHORT_STARTS = [
    (2, 3, 0.5, 1.0, 0.0, 0),
    (3, 5, 2.0, 1.0, 0.0, 1),
    (2, 4, 1.0, 3.0, 0.03, 0),
    (5, 4, 2.0, 1.0, 0.01, 1),
]
_LONG_STARTS = [
    (6, 10, 0.3, 1.0, 0.0, 1),
    (2, 6, 1.0, 4.0, 0.01, 0),
    (3, 10, 0.5, 1.0, 0.0, 1),
    (4, 6, 2.0, 1.5, 0.0, 0),
]
_LEAST_DETRENDING, _INTEGRATORS_DETRENDING = 1e-5, 0.03  # a level's free run is too hard to fit


def trained_space(folds: Folds, survey: Survey, base: TrainedSettings) -> Space:
    n_out = folds.data.n_outputs
    least = _INTEGRATORS_DETRENDING / 10 if any(base.integrating) else _LEAST_DETRENDING
    ranges: dict[str, Range] = {
        "states": IntDistribution(1, min(8 + 2 * n_out, 24), log=True),
        "units": IntDistribution(2, 20, log=True),
        "decay": FloatDistribution(0.03, 30.0, log=True),
        "steepness": FloatDistribution(0.5, 12.0, log=True),
        "detrending": FloatDistribution(least, 1.0, log=True),
        "subspace": IntDistribution(0, 1),
    }
    switches, fixed = survey.switches(), {"integrate": int(any(base.integrating))}
    if folds.data.begins_at_rest:
        switches.append("accumulate")
    ranges |= {name: IntDistribution(0, 1) for name in switches}
    starts: list[dict[str, Any]] = []
    for place, shape in enumerate(_LONG_STARTS if folds.cells >= _LONG else _SHORT_STARTS):
        start: dict[str, Any] = dict(zip(_NAMES, shape, strict=True))
        start["states"] += n_out - 1
        start |= {"delay": 1, "integrate": place % 2, "accumulate": int(place > 0)}
        if any(base.integrating) and (start["integrate"] or "integrate" not in switches):
            start["detrending"] = min(_INTEGRATORS_DETRENDING * 4**place, 1.0)
        starts.append(start | {"detrending": max(start["detrending"], least)})
    return Space(ranges, {k: v for k, v in fixed.items() if k not in ranges}, starts).changed(
        {}, {}
    )
