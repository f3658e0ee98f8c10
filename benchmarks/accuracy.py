"""Free-run accuracy of `studies.tune`, and whether its stated error holds on the next log.

    python benchmarks/accuracy.py [NAME ...] [--seeds 3] [--record FILE] [--against FILE]

Each model is tuned on the training file alone. It then sees the test inputs and the warm-up's
outputs (for a series, all earlier rows), and runs free.
"""

import argparse
import json
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from corpus import Entry, corpus

import studies

LEAST_COVERAGE, BROKEN_COVERAGE, BROKEN_ERROR = 0.75, 0.7, 3.0


def test_errors(result: studies.Result, entry: Entry, test: pd.DataFrame) -> list[dict]:
    """Per output, the errors over the test rows that run free."""
    found = []
    for rows, shown in entry.spans(test, result.summary["horizon"]):
        measured = rows[entry.outputs].to_numpy()
        run = result.model.simulate(rows[entry.inputs].to_numpy(), warmup=measured[:shown])
        found.append(np.array([measured, run.outputs, run.low, run.high])[:, shown:])
    measured, predicted, low, high = np.concatenate(found, axis=1)
    rmse, mean = (
        entry.scale * np.sqrt(np.nanmean((one - measured) ** 2, axis=0))
        for one in (predicted, entry.train[entry.outputs].mean().to_numpy())
    )
    covered = ((low <= measured) & (measured <= high)).sum(0) / (~np.isnan(measured)).sum(0)
    return [
        {
            "output": name,
            "rmse": rmse[k],
            "reference": entry.reference[k] if entry.reference else np.nan,
            "mean": mean[k],
            "stated": entry.scale * (result.summary["unseen"]["rmse"][name] or np.nan),
            "coverage": covered[k],
            "trusted": result.summary.get("trusted", {}).get(name, True),
        }
        for k, name in enumerate(entry.outputs)
    ]


def measure(name: str, entry: Entry, seed: int, options: dict) -> list[dict]:
    columns = {"inputs": entry.inputs, "outputs": entry.outputs, "batch": entry.batch}
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        result = studies.tune(
            entry.train, **columns, seed=seed, storage=f"{folder}/a.db", progress=False, **options
        )
        seconds = time.perf_counter() - began
        return results(result, entry, {"data": name, "seed": seed, "seconds": seconds})


def results(result: studies.Result, entry: Entry, fit: dict) -> list[dict]:
    """A row for each test and output, which begins with what is known of the `fit`."""
    return [
        fit | {"model": result.summary.get("made_of", ""), "test": label} | errors
        for label, test in entry.tests.items()
        for errors in test_errors(result, entry, test)
    ]


def print_tables(runs: pd.DataFrame) -> None:
    print("| Data | Output | RMSE (range) | Reference | Mean | Stated | Covered | Trusted | s |")
    for (name, test, output), seeds in runs.groupby(["data", "test", "output"], sort=False):
        middle, rmse = seeds.median(numeric_only=True), seeds["rmse"]
        cells = [name + test.removeprefix("test").replace("_", " "), output]
        cells += [f"{middle.rmse:.3g} ({rmse.min():.3g}–{rmse.max():.3g})"]
        cells += [f"{middle[key]:.3g}" for key in ("reference", "mean", "stated")]
        cells += [f"{middle.coverage:.0%}", f"{seeds.trusted.sum()} of {len(seeds)}"]
        print("| " + " | ".join([*cells, f"{middle.seconds:.0f}"]) + " |")

    first = runs[runs.test == "test"].assign(ratio=lambda rows: rows.rmse / rows.stated)
    outputs = first.groupby(["data", "output"])[["ratio", "coverage", "trusted"]].median()
    trusted = outputs.trusted > 0.5
    sets = outputs.assign(trusted=trusted).groupby("data").mean()
    broken = trusted & ((outputs.ratio > BROKEN_ERROR) | (outputs.coverage < BROKEN_COVERAGE))
    covered = (sets.coverage >= LEAST_COVERAGE).sum()
    print(f"\nSets with {LEAST_COVERAGE:.0%} of rows in the interval: {covered} of {len(sets)}")
    print(f"Median coverage: {sets.coverage.median():.0%}")
    print(f"Sets with every output trusted: {(sets.trusted == 1).sum()} of {len(sets)}")
    print(f"Trusted outputs that did not hold: {outputs.index[broken].tolist()}")


def ratios(runs: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """Each set's error and time over those of another record, such as an earlier release's."""
    keys, columns = ["data", "output", "seed"], ["rmse", "seconds"]
    ours, theirs = (one[one.test == "test"].set_index(keys)[columns] for one in (runs, other))
    logs = np.log(ours / theirs).dropna().groupby(keys[:2]).median().groupby("data").mean()
    return np.exp(logs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--record", type=Path, help="keeps each fit's errors, to resume from")
    parser.add_argument("--against", type=Path, help="another record, to compare with")
    parser.add_argument("--trials", type=int)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--family")
    given, entries = parser.parse_args(), corpus()
    options = {k: v for k in ("trials", "workers", "family") if (v := getattr(given, k))}
    names, rows = given.names or list(entries), []
    if given.record and given.record.exists():
        rows = json.loads(given.record.read_text())
    warnings.simplefilter("ignore")
    for seed in range(given.seeds):
        for name in names:
            if not any((row["data"], row["seed"]) == (name, seed) for row in rows):
                rows += measure(name, entries[name](seed), seed, options)
                if given.record:
                    given.record.write_text(json.dumps(rows))
    print_tables(runs := pd.DataFrame(rows).query("data in @names"))
    if given.against:
        found = ratios(runs, pd.DataFrame(json.loads(given.against.read_text())))
        print("\nRatios to the other record:", found.round(2), sep="\n")
        print("Geometric means:", np.exp(np.log(found).mean()).round(2).to_dict())


if __name__ == "__main__":
    main()
