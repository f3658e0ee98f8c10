"""The plants that accuracy is measured on: the public data sets, and simulated ones."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from plants import PLANTS

import processes

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SERIES_STARTS = 30


@dataclass(frozen=True, eq=False)
class Entry:
    """A training log, and the test logs of the same plant by name.

    Attributes:
        warmup: The rows of each test batch whose outputs are shown.
        scale: Takes an error to the unit in which it is published.
        reference: Per output, the RMSE of a plain ARX model, or a simulated plant's noise.
    """

    train: pd.DataFrame
    tests: dict[str, pd.DataFrame]
    inputs: list[str]
    outputs: list[str]
    batch: str | None = None
    warmup: int = 50
    scale: float = 1.0
    reference: list[float] = field(default_factory=list)

    def spans(self, test: pd.DataFrame, horizon: int) -> list[tuple[pd.DataFrame, int]]:
        """The rows of each free run, with how many of them are its warm-up."""
        if self.inputs:
            pieces = [rows for _, rows in test.groupby(self.batch)] if self.batch else [test]
            return [(piece, self.warmup) for piece in pieces]
        whole, horizon = pd.concat([self.train, test]), min(horizon, len(test))
        starts = np.linspace(len(self.train), len(whole) - horizon, SERIES_STARTS).astype(int)
        return [(whole[: start + horizon], start) for start in np.unique(starts)]


def _public(facts: dict, seed: int) -> Entry:
    files = [facts["test"], *(extra["test"] for extra in facts.get("extra_tests", ()))]
    return Entry(
        pd.read_csv(DATA / facts["train"]),
        {Path(file).stem: pd.read_csv(DATA / file) for file in files},
        facts["inputs"],
        facts["outputs"],
        facts.get("batch"),
        facts["warmup"],
        facts["scale"],
        facts.get("own_arx_rmse", []),
    )


def _indpensim(seed: int) -> Entry:
    frame = pd.read_csv(DATA / "indpensim" / "indpensim_batches_01_10.csv")
    symbols = ("Fpaa", "Fg", "pressure", "Fs", "Fw", "P", "X_offline")
    names = {next(name for name in frame if f"({one}:" in name): one for one in symbols}
    frame = frame.rename(columns=names)[["batch_id", *symbols]]
    last = frame["batch_id"].isin(frame["batch_id"].unique()[-2:])
    return Entry(frame[~last], {"test": frame[last]}, [*symbols[:5]], [*symbols[5:]], "batch_id", 1)


def _lorenz(seed: int) -> Entry:
    frame = processes.to_frame(processes.simulate("lorenz-xyz", seed=seed, samples=8000))
    return Entry(frame[:5000], {"test": frame[5000:]}, [], ["x", "y", "z"])


def _simulated(name: str, seed: int) -> Entry:
    plant = PLANTS[name](seed)
    return Entry(
        plant.train,
        {"test": plant.test},
        list(plant.inputs),
        list(plant.outputs),
        plant.batch,
        1 if plant.batch else 100 if len(plant.test) > 500 else 50,
        reference=list(plant.noise_floor.values()),
    )


def corpus() -> dict[str, Callable[[int], Entry]]:
    """By name, what gives an entry for a seed. Only simulated plants depend on the seed."""
    found: dict[str, Callable[[int], Entry]] = {}
    if DATA.is_dir():
        for facts in json.loads((DATA / "sets.json").read_text()):
            found[facts["name"]] = partial(_public, facts)
        found["indpensim"] = _indpensim
    else:
        print(f"Skipping the public data sets: {DATA} is absent.")
    return found | {"lorenz-xyz": _lorenz} | {f"sim-{k}": partial(_simulated, k) for k in PLANTS}
