"""CPU time to the training error at which jax-sysid ends, with the same network, start and rows.

jax-sysid pins an old JAX, so JAX_SYSID_PYTHON names the Python of an environment that has it.
"""

import json
import math
import os
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from corpus import DATA, corpus

from esn_core import Record, Trained, TrainedSettings, TrainingSet
from esn_core._trained._descent import descend
from esn_core._trained._rows import training_rows
from esn_core._trained._training import _grown

from .common import row

STATES = {"wiener_hammerstein": 6, "silverbox": 2, "unbalanced_disk": 2}  # the plants' orders
UNITS, ROWS, SEEDS = 8, 5000, (0, 1, 2)
MOST_STEPS, GROWTH = 500, 1.2  # of the budgets that are tried, one after the other
ONE_THREAD = {"XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"}


def problem(name):
    """The plant's last training rows, the settings, the linear model's M, and a start per seed."""
    entry = corpus()[name](0)
    table = entry.train[[*entry.inputs, *entry.outputs]].to_numpy(float)[-ROWS:]
    data = TrainingSet([Record(table, np.zeros(len(table), int))], len(entry.inputs))
    settings = TrainedSettings(
        states=STATES[name], units=UNITS, decay=0.0, inputs=((0, 0),), integrating=(False,)
    )
    linear = Trained.on(data, replace(settings, units=0), steps=10)
    rows = training_rows(data, settings, linear.sums, None)
    net = linear.network._replace(G=linear.network.G @ rows.features.T)  # G is the starting state
    rows = rows._replace(features=np.ones((1, 1)), bounds=np.array([[-np.inf, np.inf]]))
    starts = [_grown(net, linear.centre, replace(settings, seed=seed)) for seed in SEEDS]
    return rows, settings, net.M, starts


def peer(python, rows, starts):
    P, M, G = map(np.array, zip(*starts, strict=True))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "problem.npz")
        np.savez(file, u=rows.inputs, y=rows.outputs, P=P, M=M, s=G[..., 0])
        command = [python, Path(__file__).with_name("jax_sysid_peer.py"), file]
        lines = subprocess.check_output(command, env=os.environ | ONE_THREAD)
    return [json.loads(line) for line in lines.splitlines()]


def mse(net, rows):
    return net.squares(rows).sum() / len(rows.outputs)


def seconds_to(error, start, linear, rows, settings):
    """The CPU time of the first budget of steps that reaches the error; infinite if none does."""
    steps, converged = 1, False
    while steps <= MOST_STEPS and not converged:
        began = time.process_time()
        net, converged = descend(start, linear, rows, settings, steps)
        seconds = time.process_time() - began
        if mse(net, rows) <= error:
            return seconds
        steps = math.ceil(GROWTH * steps)
    return math.inf


def compare(python, name):
    rows, settings, linear, starts = problem(name)
    ends, ours = peer(python, rows, starts), []
    for start, end in zip(starts, ends, strict=True):
        error = mse(start.shaped(np.array(end["weights"])), rows)
        np.testing.assert_allclose(error, end["mse"], rtol=1e-6, err_msg="The networks differ.")
        ours.append(seconds_to(error, start, linear, rows, settings))
    errors, theirs = (np.array([end[key] for end in ends]) for key in ("mse", "seconds"))
    ratios = theirs / ours
    row(
        name,
        np.sqrt(np.median([mse(start, rows) for start in starts])),
        np.sqrt(np.median(errors)),
        ends[0]["compiling"],
        np.median(theirs),
        np.median(ours),
        f"{np.median(ratios):.3g} ({ratios.min():.3g}–{ratios.max():.3g})",
    )


def main():
    if not (python := os.environ.get("JAX_SYSID_PYTHON")):
        print("Skipped: set JAX_SYSID_PYTHON to the Python of an environment with jax-sysid.")
    elif not DATA.is_dir():
        print(f"Skipped: the public data sets are not in {DATA}.")
    else:
        row("Plant", "First RMSE", "Last RMSE", "Its compiling", "jax-sysid", "Ours", "Ratio")
        for name in STATES:
            compare(python, name)
