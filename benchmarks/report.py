"""Time `esn report` on 100,000 unseen rows and 5,000 trials, and what a result costs to attach.

The trials score a formula, since a report's cost does not depend on how they were evaluated.

    python benchmarks/report.py
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import studies
from studies._api._table import TableSource
from studies._methods._conclusion import conclude
from studies._methods._tuned import Tuning
from studies._reports._dashboard import explain

ROWS, TRIALS, REPEATS = 100_000, 5000, 3
SHAPES = ((1, 1), (10, 3))  # inputs, outputs


def plant(rows, n_inputs, n_outputs, seed):
    rng = np.random.default_rng(seed)
    inputs = np.repeat(rng.normal(size=(rows // 20, n_inputs)), 20, axis=0)
    mixed = inputs @ np.random.default_rng(0).normal(size=(n_inputs, n_outputs))
    outputs = np.tanh(lfilter([0.05], [1, -0.9], mixed, axis=0))
    outputs += rng.normal(0, 0.01, outputs.shape)
    frame = pd.DataFrame(inputs).add_prefix("u").join(pd.DataFrame(outputs).add_prefix("y"))
    return frame.assign(time=pd.date_range(f"{2020 + seed}-01-01", periods=rows, freq="min"))


def formula(_, params):
    """Favours the largest networks, whose step responses take longest."""
    return sum(np.log(value + 0.1) ** 2 for value in params.values()) - 50 * np.log(
        params["n_units"]
    )


def make_result(database, n_inputs, n_outputs):
    table = TableSource(
        data=plant(2000, n_inputs, n_outputs, seed=0),
        test=plant(ROWS, n_inputs, n_outputs, seed=1),
        inputs=[f"u{k}" for k in range(n_inputs)],
        outputs=[f"y{k}" for k in range(n_outputs)],
        time="time",
    )
    choices = studies.Choices(trials=TRIALS, family="reservoir")
    with studies.Runner(database, workers=1, progress=False) as runner:
        method = Tuning.of(table.experiment().setup(0), choices).method(runner)
        return conclude(runner, method, runner.run(replace(method.search, score=formula)))


def median_seconds(action, *arguments, **options):
    """Of the CPU time of the programs that it starts, or wall time where that is not kept."""
    seconds = []
    for _ in range(REPEATS):
        before = os.times()
        action(*arguments, **options)
        _, _, user, system, elapsed = np.subtract(os.times(), before)
        seconds.append(user + system or elapsed)
    return statistics.median(seconds)


def main():
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            result, page = (
                make_result(Path(folder, "optuna.db"), *shape),
                Path(folder, "report.html"),
            )
            command = [sys.executable, "-m", "studies", "report", result.summary.study]
            writing = median_seconds(
                subprocess.run, command, cwd=folder, check=True, capture_output=True
            )
            began = time.process_time()
            explain(result)
            attaching = time.process_time() - began
            result.storage.close()
            print(
                f"{shape[0]} inputs, {shape[1]} outputs, {len(result.predictions['row']):,} rows, "
                f"{result.summary.trials:,} trials: report in {writing:.1f} s, "
                f"{page.stat().st_size / 1e6:.1f} MB; attached to the study in {attaching:.3f} s"
            )


if __name__ == "__main__":
    main()
