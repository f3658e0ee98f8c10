"""`esn fit` over the corpus, beside that of an earlier release: its wall time, and its test error.

ESN_RELEASE names the release's commit. ESN_RECORD names a folder that keeps each way's errors, to
resume from and for `accuracy.py --record`. ESN_SEEDS is the number of seeds.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from accuracy import ratios, results
from corpus import corpus

import esn_core

from .common import row

CHECKOUT = Path(__file__).resolve().parents[2]
RELEASE = os.environ.get("ESN_RELEASE", "b155071")
SEEDS = int(os.environ.get("ESN_SEEDS", "1"))
WARM_UP = "sim-short-record"  # so that neither side compiles while it is timed


def unpack(folder):
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=CHECKOUT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)


def fit(name, entry, seed, source, options):
    columns = {"inputs": entry.inputs, "outputs": entry.outputs, "batch": [entry.batch or ""]}
    flags = [f"--{flag}={','.join(names)}" for flag, names in columns.items() if any(names)]
    command = [sys.executable, "-m", "studies", "fit", "log.csv", *flags, *options]
    with tempfile.TemporaryDirectory() as folder:
        entry.train.to_csv(Path(folder, "log.csv"), index=False)
        began = time.perf_counter()
        printed = subprocess.run(
            [*command, f"--seed={seed}", "--out=m.esn", "--json"],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(source)},
            check=True,
            capture_output=True,
        )
        seconds, model = time.perf_counter() - began, esn_core.load(Path(folder, "m.esn"))
    result = SimpleNamespace(summary=json.loads(printed.stdout), model=model)
    return results(result, entry, {"data": name, "seed": seed, "seconds": seconds})


def measure(ways, kept):
    """Each way's errors. The ways take turns on each data set."""
    entries, files = corpus(), {way: Path(kept, f"{way}.json") for way in ways}
    rows = {way: json.loads(f.read_text()) if f.exists() else [] for way, f in files.items()}
    for source, options in ways.values():
        fit(WARM_UP, entries[WARM_UP](0), 0, source, options)
    for seed in range(SEEDS):
        for name, entry in entries.items():
            for way, how in ways.items():
                if not any((one["data"], one["seed"]) == (name, seed) for one in rows[way]):
                    rows[way] += fit(name, entry(seed), seed, *how)
                    files[way].write_text(json.dumps(rows[way]))
    return [pd.DataFrame(found).query("seed < @SEEDS") for found in rows.values()]


def main():
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        unpack(folder)
        ways = {
            "release": (folder, []),
            "reservoirs": (CHECKOUT, ["--family=reservoir,linear"]),
            "default": (CHECKOUT, []),
        }
        runs = measure(ways, os.environ.get("ESN_RECORD", folder))
    seconds = [one.groupby("data").seconds.median() for one in runs]
    table = pd.concat([seconds[0], *(ratios(one, runs[0]) for one in runs[1:])], axis=1)
    row("Data", f"{RELEASE}, s", "`reservoir,linear`: error", "time", "Default: error", "time")
    for name, cells in table.iterrows():
        row(name, *cells)
    row("Geometric mean", *np.exp(np.log(table).mean()))
    row("Target", "", "1", "0.5", "", "2")
    print("\nSeconds in all:", *(f"{one.sum():.0f}" for one in seconds))
