"""The tables of docs/cmaes-esn.md, and the targets of the `tuned` protocol.

    python benchmarks/cmaes_esn.py [EXPERIMENT ...] [--seeds 5] [--storage optuna.db]

The studies are those of `esn reproduce`, so either command resumes the other's.
"""

import argparse
from statistics import median

import numpy as np
import pandas as pd

import processes
import studies
from studies._api._catalogue import experiment_named
from studies._papers.cmaes_esn._page import Rerun
from studies._papers.cmaes_esn._tables import tables

# By experiment and output, the most that the unseen MSE of `tuned` may be.
TARGETS = {"mackey-glass": {"x": 3.4e-8}, "conic-tank": {"level": 0.0035}}
# The same, as a multiple of the mean trajectory's MSE on the same batches.
RELATIVE_TARGETS = {
    "penicillin": {"penicillin": 1.1, "biomass": 1.1},
    "penicillin-varied": {"penicillin": 1.0, "biomass": 0.5},
}


def markdown(frame: pd.DataFrame) -> str:
    def cell(value: object) -> str:
        if pd.isna(value):
            return "–"
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    rows = [frame.columns, ["---"] * frame.shape[1], *frame.itertuples(index=False)]
    return "\n".join("| " + " | ".join(map(cell, row)) + " |" for row in rows)


def targets(tuned: studies.Comparison) -> list[dict[str, object]]:
    rows, relative = [], tuned.experiment in RELATIVE_TARGETS
    for output, most in (TARGETS | RELATIVE_TARGETS)[tuned.experiment].items():
        values = tuned.errors("cmaes", output)
        if relative:
            values = [a / b for a, b in zip(values, tuned.errors("mean", output), strict=True)]
        rows.append(
            {
                "experiment": tuned.experiment,
                "figure": f"MSE of {output}" + " over the mean trajectory's" * relative,
                "at most": most,
                "median": median(values),
                "range": f"{min(values):.3g} to {max(values):.3g}",
                "met": "yes" if median(values) <= most else "no",
            }
        )
    return rows


def penicillin_floor(batches: int = 200, draws: int = 2000) -> pd.DataFrame:
    """The MSE of one nominal batch against the mean of eight others, over random choices."""
    dataset, rng = processes.simulate("penicillin", batches=batches), np.random.default_rng(0)
    outputs = np.array([batch.outputs for batch in dataset.batches])
    chosen = (outputs[rng.choice(batches, 9, replace=False)] for _ in range(draws))
    errors = np.array([((nine[0] - nine[1:].mean(axis=0)) ** 2).mean(axis=0) for nine in chosen])
    published = experiment_named("penicillin").published["cmaes"].errors
    frame = pd.DataFrame({"output": dataset.outputs})
    frame["published"] = [published[name] for name in dataset.outputs]
    frame[["10 %", "median", "90 %"]] = np.quantile(errors, [0.1, 0.5, 0.9], axis=0).T
    frame["share at or below published"] = (errors <= frame["published"].to_numpy()).mean(axis=0)
    return frame


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="*", default=[*TARGETS, *RELATIVE_TARGETS])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--storage")
    options, met = parser.parse_args(), []
    with studies.Runner(options.storage) as runner:
        for name in options.experiments:
            compared = Rerun(runner, quick=False, seeds=options.seeds).compared(name)
            for caption, frame in tables(compared).items():
                print(caption, markdown(frame), sep="\n\n", end="\n\n")
            for protocol, comparison in compared.items():
                print(*(f"Under {protocol}, {line}\n" for line in comparison.verdict), sep="\n")
            met += targets(compared["tuned"])
    if "penicillin" in options.experiments:
        print("The floor on penicillin", markdown(penicillin_floor()), sep="\n\n", end="\n\n")
    print("Targets", markdown(pd.DataFrame(met)), sep="\n\n")


if __name__ == "__main__":
    main()
