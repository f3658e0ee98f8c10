"""The space and budget of the trained networks' search, derived from the data."""

from typing import Any

from optuna.distributions import FloatDistribution, IntDistribution

from esn_core import TrainedSettings
from studies._evaluation._folds import Folds
from studies._methods._space import Range, Space
from studies._methods.survey._survey import Survey

from ._objective import LEVEL_DETRENDING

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
# An integrator is a state already, and often has friction or a dead band.
_INTEGRATOR_STARTS = [
    (2, 4, 1.0, 5.0, 1.0, 0),
    (1, 3, 2.0, 5.0, 0.1, 0),
    (2, 4, 3.0, 5.0, 0.3, 1),
    (3, 6, 1.0, 1.5, 0.03, 0),
]
_INTEGRATOR_UNITS = 6  # at most: it sums up every error that spare units make beyond the log
_LEAST_DETRENDING = 1e-5  # next to none
_SHORT_DELAY = 5  # rows, which states can model, with whatever acts sooner


def trained_space(folds: Folds, survey: Survey, base: TrainedSettings) -> Space:
    n_out = folds.data.n_outputs
    must_integrate = any(base.integrating) and survey.integrators_settled
    least = LEVEL_DETRENDING if must_integrate else _LEAST_DETRENDING
    ranges: dict[str, Range] = {
        "states": IntDistribution(1, min(8 + 2 * n_out, 24), log=True),
        "units": IntDistribution(2, _INTEGRATOR_UNITS if must_integrate else 20, log=True),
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
    shapes = _LONG_STARTS if folds.cells >= _LONG else _SHORT_STARTS
    long_delay = max(delay for _, delay in base.inputs) > _SHORT_DELAY
    for place, shape in enumerate(shapes):
        start: dict[str, Any] = dict(zip(_NAMES, shape, strict=True))
        start["states"] += n_out - 1
        start |= {
            "delay": int(long_delay != (place == len(shapes) - 1)),
            "integrate": place % 2,
            "accumulate": int(place > 0),
        }
        if must_integrate or (any(base.integrating) and start["integrate"]):
            start |= dict(zip(_NAMES, _INTEGRATOR_STARTS[place], strict=True))
            start["states"] += n_out - 1
        starts.append(start | {"detrending": max(start["detrending"], least)})
    return Space(ranges, {k: v for k, v in fixed.items() if k not in ranges}, starts).changed(
        {}, {}
    )
