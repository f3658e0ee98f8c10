"""Are links on shifted diagonals as accurate as links scattered at random?

python benchmarks/layout.py
"""

import numpy as np

import processes
from esn_core import UNFITTED, Model, Record, Reservoir, Settings, Training, TrainingSet

UNITS, LINKS, SEEDS = 150, 10, 150
CASES = {
    "mackey-glass": {
        "leak_rate": 0.5,
        "spectral_radius": 1.1,
        "feedback_scale": 0.5,
        "ridge": 1e-10,
    },
    "conic-tank": {"leak_rate": 0.5, "input_scale": 0.3, "feedback_scale": 0.3, "ridge": 1e-4},
    "lorenz": {"leak_rate": 0.4, "feedback_scale": 0.3, "ridge": 1e-12},
}


def scattered(seed):
    """Each unit's links at places of its own, written out on all diagonals."""
    rng = np.random.default_rng(seed)
    linked = rng.permuted(np.arange(UNITS)[:, None].repeat(UNITS, axis=1) < LINKS, axis=0)
    return Reservoir(
        np.arange(UNITS), (linked * rng.uniform(-1, 1, linked.shape)).astype(np.float32)
    )


def error(name, seed, reservoir):
    (batch,) = processes.simulate(name, seed=seed, samples=3000).batches
    table, starts = np.hstack([batch.inputs, batch.outputs]), np.arange(2000, 2900, 20)
    parts = np.where(np.arange(2000) < 100, UNFITTED, 0)
    data = TrainingSet([Record(table[:2000], parts)], batch.inputs.shape[1])
    settings = Settings(n_units=UNITS, in_degree=LINKS, bias_scale=0.7, seed=seed, **CASES[name])
    model = Model.of(Training(settings, data, reservoir).member(), data.scaling)
    runs = model.free_runs(table, starts, 84)
    if runs is None:
        return 9.0
    return np.log10(np.mean((runs - batch.outputs[starts[:, None] + np.arange(84)]) ** 2))


if __name__ == "__main__":
    print(f"log10 MSE over 84 free steps: median (quartiles) of {SEEDS} seeds")
    for name in CASES:
        for layout, make in (("diagonals", lambda seed: None), ("scattered", scattered)):
            errors = [error(name, seed, make(seed)) for seed in range(SEEDS)]
            print(
                name,
                layout,
                "{1:.2f} ({0:.2f} to {2:.2f})".format(*np.percentile(errors, [25, 50, 75])),
            )
