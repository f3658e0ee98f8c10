"""Build, fit and free-run one network with a fresh seed."""

import warnings
from functools import partial
from importlib.util import find_spec

import numpy as np

import processes
from esn_core import ESN

from .common import WASHOUT, interleaved, rclib_network, reservoirpy_network, row

# Units, links a unit, rows.
SHAPES = [
    (50, 5, 500),
    (50, 10, 50_000),
    (100, 10, 1000),
    (200, 10, 20_000),
    (200, 100, 500),
    (400, 40, 2400),
    (500, 10, 1000),
    (500, 5, 50_000),
    (1000, 10, 1000),
    (1000, 100, 5000),
    (2000, 10, 500),
    (2000, 20, 10_000),
]
STEPS, SCORED = 500, 20


def ours(y, units, links, seed):
    esn = ESN(n_units=units, in_degree=links, ridge=1e-6, bias_scale=1.0, random_state=seed)
    return esn.fit(None, y).simulate(warmup=y[-WASHOUT:], steps=STEPS).outputs[WASHOUT:]


def with_rclib(y, units, links, seed):
    network = rclib_network(y[:-1], y[1:], units=units, links=links, seed=seed)
    network.reset_reservoirs()
    return network.predict_generative(y[-WASHOUT:], STEPS)


def with_reservoirpy(y, units, links, seed):
    reservoir, readout = reservoirpy_network(y[:-1], y[1:], units=units, links=links, seed=seed)
    outputs = [readout.step(reservoir.run(y[-WASHOUT:])[-1])]
    for _ in range(STEPS - 1):
        outputs.append(readout.step(reservoir.step(outputs[-1])))
    return np.array(outputs)


def with_resdag(y, units, links, seed):
    """In its default single precision, and with sparse weights where they are faster."""
    import resdag
    import torch

    torch.set_grad_enabled(False)
    series = torch.tensor(y, dtype=torch.float32)[None]
    network = resdag.models.classic_esn(
        units,
        feedback_size=1,
        output_size=1,
        topology=("erdos_renyi", {"p": links / units}),
        leak_rate=0.9,
        readout_alpha=1e-6,
        input_to_readout=False,
        sparse=units >= 500,
        seed=seed,
    )
    warmup, train, target = series[:, :WASHOUT], series[:, WASHOUT:-1], series[:, WASHOUT + 1 :]
    resdag.ESNTrainer(network).fit((warmup,), (train,), targets={"output": target})
    return network.forecast(series[:, -WASHOUT:], horizon=STEPS)[0].numpy()


PEERS = {"rclib": with_rclib, "reservoirpy": with_reservoirpy, "resdag": with_resdag}
PEERS = {name: job for name, job in PEERS.items() if find_spec(name)}  # resdag needs PyTorch


def main():
    warnings.simplefilter("ignore")
    series = processes.simulate("mackey-glass", samples=50_000 + SCORED).batches[0].outputs
    series = (series - series.mean()) / series.std()
    libraries = {"ours": ours, **PEERS}
    for job in libraries.values():
        job(series[:500], 50, 5, 0)
        job(series[:500], 500, 5, 0)
    row(
        "Units, links, rows",
        *(f"{name}, ms" for name in libraries),
        "Ratio",
        "log10 RMSE of each",
    )
    ratios, errors = [], []
    for units, links, rows in SHAPES:
        jobs = {name: partial(job, series[:rows], units, links) for name, job in libraries.items()}
        seconds, runs = interleaved(jobs, int(np.clip(1e10 / (rows * (units + 300) ** 2), 1, 31)))
        misses = [
            np.array(found)[:, :SCORED] - series[rows : rows + SCORED] for found in runs.values()
        ]
        errors.append([np.median(np.log10((miss**2).mean(axis=(1, 2)))) / 2 for miss in misses])
        ratios.append(min(seconds[peer] for peer in PEERS) / seconds["ours"])
        accuracy = " / ".join(f"{error:.1f}" for error in errors[-1])
        row(
            f"{units}, {links}, {rows}",
            *(f"{1e3 * s:.1f}" for s in seconds.values()),
            ratios[-1],
            accuracy,
        )
    mean = np.exp(np.log(ratios).mean())
    print(f"\nGeometric mean {mean:.2f} (target 4.5).")
    small = [ratio for ratio, shape in zip(ratios, SHAPES, strict=True) if shape[0] < 2000]
    print(f"Least under 2000 units {min(small):.2f} (target 3).")
    ours_error, *peers = np.mean(errors, axis=0)
    verdict = "as accurate" if ours_error <= min(peers) + 0.15 else "LESS ACCURATE"
    against = ", ".join(f"{error:.2f}" for error in peers)
    print(f"Mean log10 RMSE over {SCORED} steps: {ours_error:.2f} against {against}: {verdict}.")
