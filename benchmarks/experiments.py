"""The built-in experiments under `tuned`, through the command line, beside their targets.

python benchmarks/experiments.py [NAME ...] [--seeds 5]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time

import numpy as np

import esn_core
import processes

TARGETS = {"mackey-glass": (3.4e-8, 60), "conic-tank": (0.0035, 30)}  # unseen MSE, seconds


def measure(name, seed, folder):
    command = [sys.executable, "-m", "studies", "run", name, "--seed", str(seed), "--json"]
    began = time.perf_counter()
    done = subprocess.run(
        [*command, "--out", "model.esn"], cwd=folder, capture_output=True, check=True
    )
    seconds, summary = time.perf_counter() - began, json.loads(done.stdout)
    (output,) = summary["outputs"]

    # The saved model on 20 fresh records, after a warm-up as long as the scored run.
    model, rows = esn_core.load(f"{folder}/model.esn"), summary["horizon"]
    fresh = []
    for other in range(1000, 1020):
        (batch,) = processes.simulate(name, seed=other, samples=2 * rows).batches
        run = model.simulate(batch.inputs, warmup=batch.outputs[:rows])
        fresh.append(np.mean((run.outputs - batch.outputs)[rows:] ** 2))
    return {
        "unseen MSE": summary["unseen"]["mse"][output],
        "MSE on fresh data": np.median(fresh),
        "linear model's MSE": summary["baselines"]["linear"]["mse"][output],
        "coverage": summary["unseen"]["coverage"][output],
        "seconds": seconds,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(TARGETS))
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    for name in options.names:
        with tempfile.TemporaryDirectory() as folder:
            runs = [measure(name, seed, folder) for seed in range(options.seeds)]
        print("{}: the targets are an MSE of {:g} in {} s".format(name, *TARGETS[name]))
        for key in runs[0]:
            values = [run[key] for run in runs]
            print(
                f"  {key}: {np.median(values):.3g} ({min(values):.3g} to {max(values):.3g})",
                flush=True,
            )


if __name__ == "__main__":
    main()
