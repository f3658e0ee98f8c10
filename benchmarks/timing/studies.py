"""A whole study against rclib under stock Optuna on SQLite, each on two processes."""

import tempfile
import time
import warnings
from pathlib import Path

import loky
import numpy as np
import optuna
import pandas as pd
from optuna.distributions import FloatDistribution, IntDistribution

import processes
import studies

from .common import row
from .objectives import free_run_error, our_score

DATA = Path(__file__).resolve().parents[3] / "shared" / "data" / "cascaded_tanks"
SPACE = {
    "n_units": IntDistribution(1, 1000),
    "leak_rate": FloatDistribution(1e-3, 1.0),
    "spectral_radius": FloatDistribution(0.0, 1.5),
}
TRIALS, WORKERS, SEEDS = 350, 2, 3


def peer_sitting(url, table, seed):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    sampler = optuna.samplers.CmaEsSampler(seed=seed, popsize=7, sigma0=0.2)

    def objective(trial):
        params = {name: trial._suggest(name, ends) for name, ends in SPACE.items()}
        return free_run_error(table, params, third=1)

    study = optuna.load_study(study_name="peer", storage=url, sampler=sampler)
    study.optimize(objective, n_trials=TRIALS // WORKERS)


def peer_study(folder, table, seed):
    """The winner's unseen MSE, and the mean size of the networks tried."""
    url = f"sqlite:///{folder}/peer.db"
    study = optuna.create_study(study_name="peer", storage=url)
    with loky.ProcessPoolExecutor(WORKERS) as pool:
        seeds = range(WORKERS * seed, WORKERS * (seed + 1))
        list(pool.map(peer_sitting, [url] * WORKERS, [table] * WORKERS, seeds))
    error = 10 ** free_run_error(table, study.best_params, third=2)
    return error, [trial.params for trial in study.trials]


def our_study(folder, table, points):
    """The very networks that the peer tried, since searches that drift apart do unequal work."""
    search = studies.Search(
        "same",
        space=SPACE,
        score=our_score,
        data=table,
        trials=TRIALS,
        sampler=studies.Points(points),
    )
    with studies.Runner(f"{folder}/ours.db", WORKERS, progress=False) as runner:
        runner.run(search)


def time_to_reach(folder, frame, target, seed):
    """Seconds for the least budget, doubling from 10 trials, that reaches an unseen MSE."""
    *inputs, output = frame
    third = len(frame) // 3
    seen, test = frame[: 2 * third], frame[2 * third : 3 * third]
    for trials in (10, 20, 40, 80, 160, 320):
        began = time.perf_counter()
        options = {"seed": seed, "trials": trials, "storage": f"{folder}/{trials}.db"}
        model = studies.tune(seen, inputs=inputs, outputs=output, progress=False, **options).model
        seconds = time.perf_counter() - began
        run = model.simulate(frame[inputs].to_numpy()[: 3 * third], warmup=seen[[output]])
        if np.mean((run.outputs[2 * third :, 0] - test[output]) ** 2) <= target:
            return seconds
    return np.inf


def timed(job, *arguments):
    began = time.perf_counter()
    return job(*arguments), time.perf_counter() - began


def measure(frame, seed):
    table = frame.to_numpy()
    with tempfile.TemporaryDirectory() as folder:
        (error, points), peer = timed(peer_study, folder, table, seed)
        _, ours = timed(our_study, folder, table, points)
        reach = time_to_reach(folder, frame, error, seed)
    return peer, ours, peer / ours, error, reach, peer / reach


def main():
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    cases = {
        name: lambda seed, name=name: processes.to_frame(processes.simulate(name, seed=seed))
        for name in ("conic-tank", "mackey-glass")
    }
    if DATA.is_dir():
        both = pd.concat([pd.read_csv(DATA / f"{part}.csv") for part in ("train", "test")])
        cases["cascaded tanks"] = lambda seed: both.reset_index(drop=True)
    row("Data", "Peer study, s", "Ours, s", "Ratio", "Peer's MSE", "Ours to reach it, s", "Ratio")
    for name, frame in cases.items():
        found = np.array([measure(frame(seed), seed) for seed in range(SEEDS)]).T
        row(name, *(f"{np.median(v):.3g} ({v.min():.3g}-{v.max():.3g})" for v in found))
