"""Models of every kind, made without a search."""

import tempfile
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from core.test_kernels import plant, train
from scipy import signal

import studies
from esn_core import (
    UNBOUNDED,
    FormMember,
    GeneralForm,
    Model,
    Record,
    Settings,
    Training,
    TrainingSet,
)


def dense(seed, n_in=2, n_out=2, n=4, units=5, limit=50.0, memory=0.25):
    """A small, dense network, as a trained one is."""
    rng, width = np.random.default_rng(seed), n + n_in + 1
    A = rng.normal(0, 0.08, (n, width + units + n_out))
    A[:, :n] += memory * np.eye(n)
    return FormMember(
        "trained",
        GeneralForm(
            P=rng.normal(0, 0.5, (units, width)),
            C=rng.normal(0, 0.5, (n_out, width + units)),
            A=A,
            K=rng.normal(0, 0.1, (n, n_out)),
            bounds=np.tile([-UNBOUNDED, UNBOUNDED], (n_out, 1)),
            limits=np.tile([-limit, limit], (n_out, 1)),
            integrates=np.zeros(n_out),
            guess=rng.normal(0, 0.1, (n, n_in + 2 * n_out + 1)),
            finish=np.eye(n, n + n_out),
            anchors=np.zeros(n_out),
            settle=seed % 3,
            cold_settle=seed % 4,
        ),
    )


@cache
def models():
    def fitted(**settings):
        training, data = train(Settings(ridge=1e-2, **settings), plant(300))
        return training.member(), data.scaling

    reservoir, scaling = fitted(n_units=60, in_degree=3, input_lags=2, tracking=0.3, settle=9)
    saturating = replace(reservoir, bounds=np.array([[-1.0, 9.0], [-9.0, 1.2]]), cold_settle=20)
    linear = fitted(n_units=0, input_lags=2, output_lags=3, input_delays=(0, 4))[0]
    integrator = fitted(n_units=20, integrating=(False, True), tracking=0.3, settle=5)[0]
    members = (saturating, linear, integrator, dense(5), dense(6, units=0))
    shares = np.random.default_rng(0).dirichlet(np.ones(len(members)), 2).T
    warped = replace(scaling, knee=np.array([0, 0, 0, 0.2]))
    alone = replace(scaling, **{k: v[2:] for k, v in vars(replace(scaling)).items()})
    early, late = dense(1, limit=4.0, memory=1.2), dense(2, limit=40.0, memory=1.05)
    return {
        "reservoir": Model.of(saturating, scaling),
        "linear": Model.of(linear, scaling),
        "trained": Model.of(dense(4), scaling),
        "mixed": Model(members, shares, warped, ("feed", "heat"), ("level", "purity")),
        "series": Model.of(dense(7, n_in=0, memory=0.7), alone),
        "diverging": Model((dense(5), early, late), np.full((3, 2), 1 / 3), scaling),
    }


def log(seed, rows=600, gain=1.0, offset=0.0, span=(-1, 1), pole=0.8, bend=0.0):
    """A curved actuator and a lag, sampled each minute. The changes may differ by row."""
    rng = np.random.default_rng(seed)
    u = np.repeat(rng.uniform(*span, rows), rng.integers(3, 15, rows))[:rows]
    level = signal.lfilter([1 - pole], [1, -pole], np.tanh(1.5 * u) + bend * u**2)
    times = pd.date_range("2024-01-01", periods=rows, freq="min")
    level = 5 + gain * level + offset + rng.normal(0, 0.01, rows)
    return pd.DataFrame({"time": times, "flow": u, "level": level})


@cache
def tuned():
    """A model of `log` that has a reservoir, a trained network, and all that a study records."""
    with tempfile.TemporaryDirectory() as folder:
        table, where = log(0, 1200), {"storage": f"{folder}/a.db", "progress": False}
        model = studies.tune(
            table, inputs="flow", outputs="level", time="time", trials=12, workers=1, **where
        ).model
    rows = table[["flow", "level"]].to_numpy()
    data = TrainingSet([Record(rows, np.zeros(len(rows), int))], 1, model.scaling)
    settings = Settings(n_units=60, ridge=1e-4, feedback_scale=0.0, tracking=0.05, settle=50)
    members = (*model.members, Training(settings, data).member())
    return replace(model, members=members, shares=np.r_[0.7 * model.shares, [[0.3]]])
