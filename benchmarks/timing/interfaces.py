"""Each way of using the product, at a usual size and at ten times that."""

import tempfile
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from esn_core import ESN

from .common import interleaved, row
from .startup import esn

COMMANDS = {
    "fit --trials 40": "fit {0}.csv --inputs u --outputs y --trials 40 --out {0}.esn",
    "predict": "predict {0}.esn {0}.csv --out p.csv",
    "describe": "describe {0}.esn",
    "validate": "validate {0}.esn {0}-later.csv",
    "update": "update {0}.esn {0}-later.csv --out {0}-2.esn",
    "export": "export {0}.esn --to c --out c{0}",
    "report": "report {0}.esn --out r.html",
}


def plant(rows, outputs=1, seed=0):
    rng = np.random.default_rng(seed)
    u = rng.uniform(-1, 1, (rows // 10, 1)).repeat(10, axis=0)
    y = lfilter([0.1], [1, -0.9], np.tanh(u * np.linspace(1, 3, outputs)), axis=0)
    return u, y + rng.normal(0, 0.01, y.shape)


def jobs(rows, folder):
    def fit(u, y, washout=100):
        return ESN(n_units=200, ridge=1e-3, washout=washout).fit(u, y)

    def command(line, seed):
        esn(line.format(rows), folder)

    (u, y), many = plant(rows), plant(rows, 30)[1]
    sparse, fitted = np.where(np.arange(rows)[:, None] % 10, np.nan, y), fit(u, y)
    pieces = [np.split(signal, rows // 50) for signal in (u, y)]
    for name, log in {rows: (u, y), f"{rows}-later": plant(rows, seed=1)}.items():
        pd.DataFrame(np.hstack(log), columns=["u", "y"]).to_csv(f"{folder}/{name}.csv", index=False)
    return {
        "`ESN.fit`, 200 units": lambda seed: fit(u, y),
        "`ESN.predict`": lambda seed: fitted.predict(u),
        "`ESN.fit`, 30 outputs": lambda seed: fit(u, many),
        "`ESN.fit`, batches of 50 rows": lambda seed: fit(*pieces, washout=0),
        "`ESN.fit`, one row in ten measured": lambda seed: fit(u, sparse),
        **{f"`esn {name}`": partial(command, line) for name, line in COMMANDS.items()},
    }


def main():
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        found = [interleaved(jobs(rows, folder), 1)[0] for rows in (5000, 50_000)]
    row("What", "5,000 rows, s", "50,000 rows, s")
    for name in found[0]:
        row(name, *(seconds[name] for seconds in found))
