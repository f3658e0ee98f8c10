"""Free-run accuracy of `studies.tune` with default options, on public data and simulated plants.

    python benchmarks/accuracy.py [NAME ...] [--seeds 3]

Each model is tuned on the training file alone. It then sees the test inputs and the first 50 test
outputs (a batch's first row; more, where a dead time needs them;
for a series, all earlier rows), and runs free.
"""

import argparse
import json
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from plants import PLANTS

import processes
import studies

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
WARMUP = 50
PENICILLIN = {
    "inputs": [
        "PAA flow(Fpaa:PAA flow (L/h))",
        "Aeration rate(Fg:L/h)",
        "Air head pressure(pressure:bar)",
        "Sugar feed rate(Fs:L/h)",
        "Water for injection/dilution(Fw:L/h)",
    ],
    "outputs": [
        "Penicillin concentration(P:g/L)",
        "Offline Biomass concentratio(X_offline:X(g L^{-1}))",
    ],
    "batch": "batch_id",
}


def cases():
    """name -> function of the seed, giving (train, test or None, columns, reference RMSEs)."""
    found = {}
    if DATA.is_dir():
        for entry in json.loads((DATA / "sets.json").read_text()):
            tables = [pd.read_csv(DATA / entry[split]) for split in ("train", "test")]
            columns = {"inputs": entry["inputs"], "outputs": entry["outputs"]}
            arx = [rmse / entry["scale"] for rmse in entry.get("own_arx_rmse", ())]
            found[entry["name"]] = lambda seed, case=(*tables, columns, arx): case
        batches = DATA / "indpensim" / "indpensim_batches_01_10.csv"
        found["indpensim"] = lambda seed: (batches, None, PENICILLIN, [])
    else:
        print(f"Skipping the public data sets: {DATA} is absent.")

    def lorenz(seed):
        frame = processes.to_frame(processes.simulate("lorenz-xyz", seed=seed, samples=8000))
        return frame[:5000], frame[5000:], {"inputs": [], "outputs": ["x", "y", "z"]}, []

    def simulated(make):
        def case(seed):
            plant = make(seed)
            columns = {"inputs": plant.inputs, "outputs": plant.outputs, "batch": plant.batch}
            return plant.train, plant.test, columns, list(plant.noise_floor.values())

        return case

    return found | {"lorenz-xyz": lorenz} | {name: simulated(make) for name, make in PLANTS.items()}


def test_runs(result, train, test, columns):
    """(measured, predicted, low, high, mean, persistence) over the test rows that run free."""
    model, outputs = result.model, list(columns["outputs"])
    if columns["inputs"]:
        batch = columns.get("batch")
        pieces = [rows for _, rows in test.groupby(batch)] if batch else [test]
        spans = [
            (piece, 1 if batch else max(WARMUP, *(m.network.depth for m in model.members)))
            for piece in pieces
        ]
    else:
        whole, horizon = pd.concat([train, test]), min(result.summary["horizon"], len(test))
        starts = np.unique(np.linspace(len(train), len(whole) - horizon, 30).astype(int))
        spans = [(whole[: start + horizon], start) for start in starts]
    found = []
    for rows, shown in spans:
        measured = rows[outputs].to_numpy()
        run = model.simulate(rows[list(columns["inputs"])].to_numpy(), warmup=measured[:shown])
        naive = (
            np.broadcast_to(v, measured.shape)
            for v in (train[outputs].mean(), rows[outputs][:shown].ffill().iloc[-1])
        )
        found.append(np.array([measured, run.outputs, run.low, run.high, *naive])[:, shown:])
    return np.concatenate(found, axis=1)


def measure(case, seed, storage, trials):
    train, test, columns, reference = case(seed)
    began = time.perf_counter()
    result = studies.tune(
        train, **columns, seed=seed, trials=trials, storage=storage, progress=False
    )
    seconds, stored = time.perf_counter() - began, result.predictions
    if test is None:
        runs = [stored[name] for name in ("measured", "predicted", "low", "high", "mean")]
        runs.append(np.full_like(runs[0], np.nan))  # there is no last value before a batch
    else:
        runs = test_runs(result, train, test, columns)
    measured, predicted, low, high, mean, other = runs
    known = ~np.isnan(measured)
    rmse = [np.sqrt(np.nanmean((one - measured) ** 2, axis=0)) for one in (predicted, mean, other)]
    covered = ((low <= measured) & (measured <= high))[known].mean()
    return result.summary, rmse, reference, covered, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--trials", type=int)
    parser.add_argument("--verbose", action="store_true", help="print each fit's summary")
    options, available = parser.parse_args(), cases()
    warnings.simplefilter("ignore")
    print("| Data | Output | RMSE (range) | Reference | Mean | Last value | Coverage | Seconds |")
    for name in options.names or available:
        with tempfile.TemporaryDirectory() as folder:
            seeds = range(options.seeds)
            runs = [measure(available[name], s, f"{folder}/a.db", options.trials) for s in seeds]
        summaries, errors, references, covered, seconds = zip(*runs, strict=True)
        for k, output in enumerate(summaries[0]["outputs"]):
            ours, mean, other = np.array(errors)[:, :, k].T
            cells = [name, output[:20], f"{np.median(ours):.3g} ({min(ours):.3g}-{max(ours):.3g})"]
            cells += [f"{references[0][k]:.3g}" if references[0] else "-"]
            cells += [f"{np.median(mean):.3g}", f"{np.median(other):.3g}"]
            cells += [f"{np.median(covered):.0%}", f"{np.median(seconds):.0f}"]
            print("| " + " | ".join(cells) + " |", flush=True)
        if options.verbose:
            print(*map(json.dumps, summaries), sep="\n")


if __name__ == "__main__":
    main()
