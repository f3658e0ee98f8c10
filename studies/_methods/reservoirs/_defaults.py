"""The space and budget of the `tuned` protocol, derived from the data."""

from typing import Any

import numpy as np
from optuna.distributions import FloatDistribution, IntDistribution

from esn_core import Settings
from studies._evaluation._folds import Folds
from studies._evaluation._kind import Kind
from studies._evaluation._task import Task
from studies._methods._parameters import WEIGHT
from studies._methods._space import Range, Space
from studies._methods.survey._arx import most_lags
from studies._methods.survey._survey import Survey

POPULATION, STEP = 10, 0.15
_MOST_WEIGHTS = 12
_FIRST_UNITS = 80  # of a plant: the search takes more where they pay, and its leaders more still


def search_rows(task: Task) -> int:
    """A longer record is searched on excerpts. A series gets fewer, as it often needs QR."""
    return 5000 if task.kind is Kind.SERIES else 8000


def default_trials(folds: Folds) -> int:
    """More trials where they are cheap, in whole hundreds."""
    cost = folds.data.n_rows * (1 if folds.data.complete else 2)
    if folds.kind is Kind.SERIES:  # it has no trained networks to share the time with
        return int(np.clip(round(4e6 / (3 * cost), -2), 400, 1000))
    return int(np.clip(round(1.5e6 / cost, -2), 200, 500))


def default_space(folds: Folds, survey: Survey) -> Space:
    """The space, with a start for each structure that the linear survey leaves plausible."""
    n_in, n_out, n_rows = folds.n_inputs, folds.data.n_outputs, folds.data.n_rows
    most_units = int(np.clip(n_rows // 2, 50, 250 if n_in else min(800, (1.3e9 / n_rows) ** 0.5)))
    linear = survey.best
    least_ridge = 1e-9 if n_in else 1e-22
    ranges: dict[str, Range] = {
        "n_units": IntDistribution(10, most_units, log=True),
        "leak_rate": FloatDistribution(0.005, 1.0, log=True),
        "spectral_radius": FloatDistribution(0.0, 1.6),
        "feedback_scale": FloatDistribution(0.003, 5.0, log=True),
        "bias_scale": FloatDistribution(0.03, 4.0, log=True),
        "ridge": FloatDistribution(least_ridge, 1e3, log=True),
        "direct_ridge": FloatDistribution(least_ridge, 1e5, log=True),
        "output_lags": IntDistribution(1, most_lags(folds, n_out), log=True),
        "smoothing": FloatDistribution(1.0, 1000.0, log=True),
    }
    start: dict[str, Any] = {
        "n_units": min(most_units // 2, _FIRST_UNITS) if n_in else most_units // 2,
        "leak_rate": 0.5,
        "spectral_radius": 0.8,
        "feedback_scale": 0.3,
        "bias_scale": 0.7,
        "ridge": 1e-3,
        "direct_ridge": linear.direct_ridge,
        "output_lags": max(linear.output_lags, 1),
        "smoothing": linear.smoothing,
    }
    fixed: dict[str, Any] = {"in_degree": 10, "noise": 0.0}
    for name in survey.switches():
        ranges[name], start[name] = IntDistribution(0, 1), 1
    if "integrate" not in ranges:
        fixed["integrate"] = int(any(linear.integrating))
    if not n_in:
        # Noise decides the ridge of a series, over twenty decades: start from both ends.
        start |= {"output_lags": min(start["output_lags"], 4), "smoothing": 1.0}
        clean = {"ridge": 1e-14, "direct_ridge": 1e-10, "n_units": most_units * 2 // 3}
        starts = [start | {"direct_ridge": 0.1}, start | clean | {"integrate": 0}]
        if survey.clean:
            starts = [starts[1] | {"ridge": 1e-16, "smoothing": 2.0}]
        return Space(ranges, fixed, starts).changed({}, {})

    ranges |= {
        "input_scale": FloatDistribution(0.003, 5.0, log=True),
        "input_lags": IntDistribution(1, most_lags(folds, sum(survey.relevant)), log=True),
        "feedback": IntDistribution(0, 1),
        "tracking": FloatDistribution(1e-4, 1.0, log=True),
    }
    start |= {"input_scale": 0.3, "input_lags": linear.input_lags, "feedback": 1}
    start["tracking"] = 0.5 if any(linear.integrating) else max(linear.tracking, 1e-3)
    open_loop = {"feedback": 0, "leak_rate": 0.15, "input_scale": 0.5, "ridge": 1e-2}
    open_loop |= {"input_lags": min(linear.input_lags, 4), "smoothing": 1.5}
    for number, relevant in enumerate(survey.relevant if n_in > 1 else (), 1):
        if relevant and 1 < sum(survey.relevant) <= _MOST_WEIGHTS:
            ranges[f"{WEIGHT}{number}"] = FloatDistribution(0.001, 1.0, log=True)
            start[f"{WEIGHT}{number}"] = 0.7
        elif n_in <= _MOST_WEIGHTS:
            fixed[f"{WEIGHT}{number}"] = float(relevant)
    starts = [start]
    if "integrate" in ranges or not any(linear.integrating):
        starts.append(
            start | open_loop | {"integrate": 0, "tracking": min(start["tracking"], 0.03)}
        )
    if any(linear.integrating):
        starts.append(start | open_loop | {"smoothing": linear.smoothing, "tracking": 0.3})
    return Space(ranges, fixed, starts).changed({}, {})


def base_settings(survey: Survey, seed: int) -> Settings:
    """What the networks take over from the linear survey."""
    linear = survey.best
    return Settings(
        input_delays=linear.input_delays,
        input_weights=tuple(map(float, survey.relevant)),
        integrating=linear.integrating,
        saturate=True,
        seed=seed,
    )
