"""Measure the runner: cost per trial, resuming, speed-up, Ctrl-C, and the database's limit.

    python benchmarks/runner.py [--postgres URL]

The URL should name a scratch database. The exit status is 1 if a target is missed.
"""

import argparse
import hashlib
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from dataclasses import replace
from pathlib import Path

import optuna
from optuna.distributions import FloatDistribution

from studies import GASampler, Runner, Score, Search, Storage
from studies._search._sitting import Sitting

SPACE = {f"x{index}": FloatDistribution(-5, 5) for index in range(10)}
STOCK_SAMPLERS = {
    "cmaes": optuna.samplers.CmaEsSampler,
    "ga": GASampler,
    "random": optuna.samplers.RandomSampler,
}
LONG_STUDY = 20_000
SEEDS = range(3)
BLOCK = bytes(100_000)
ENDLESS_SEARCH = """
import sys, time, optuna, studies
space = {"x": optuna.distributions.FloatDistribution(0, 1)}
score = lambda data, params: time.sleep(0.2) or params["x"]
with studies.Runner(sys.argv[1], workers=2) as runner:
    runner.run(studies.Search("endless", space=space, score=score, trials=10**6))
"""


def sphere(seconds, params):
    """Use this much processor time, and return the squared distance from (1, ..., 1)."""
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        hashlib.sha256(BLOCK)  # like a compiled kernel, this lets other threads run
    return sum((value - 1) ** 2 for value in params.values())


def new_search(sampler, trials, seconds=0.0, seed=0):
    options = {"sampler": sampler, "trials": trials, "data": seconds, "seed": seed, "version": 1}
    return Search(uuid.uuid4().hex, space=SPACE, score=sphere, **options)


def timed_run(search, storage, workers=1):
    """Return the outcome and the wall time, which includes starting and stopping workers."""
    began = time.perf_counter()
    with Runner(storage, workers=workers, progress=False) as runner:
        outcome = runner.run(search)
    return outcome, time.perf_counter() - began


def milliseconds_each(times):
    return 1000 * (max(times) - min(times)).total_seconds() / (len(times) - 1)


def stock_cost(sampler, storage, seed):
    def objective(trial):
        return sphere(0, {name: trial.suggest_float(name, -5, 5) for name in SPACE})

    study = optuna.create_study(storage=storage, sampler=STOCK_SAMPLERS[sampler](seed=seed))
    study.optimize(objective, n_trials=120)
    return milliseconds_each([trial.datetime_complete for trial in study.trials[80:]])


def spread(values):
    return f"{statistics.median(values):.2f} ({min(values):.2f}-{max(values):.2f})"


def overhead(folder):
    """Yield whether each target on the cost per trial, and on resuming, is met."""
    print("| Sampler | Stock, ms | Ours, ms | Trials 100-4,100 | Last 4,000 | Resume, s |")
    for sampler in STOCK_SAMPLERS:
        stock = [stock_cost(sampler, f"sqlite:///{folder}/stock.db", seed) for seed in SEEDS]
        short = [new_search(sampler, 1000, seed=seed) for seed in SEEDS]
        ours = [
            1000 * timed_run(search, folder / "short.db")[1] / search.trials for search in short
        ]
        search = new_search(sampler, LONG_STUDY)
        times = [trial.finished for trial in timed_run(search, folder / "long.db")[0].trials]
        early, late = milliseconds_each(times[100:4100]), milliseconds_each(times[-4000:])
        resume = timed_run(replace(search, trials=LONG_STUDY + 1), folder / "long.db")[1]
        figures = [spread(stock), spread(ours), f"{early:.2f}", f"{late:.2f}", f"{resume:.1f}"]
        print(f"| {sampler} | {' | '.join(figures)} |")
        yield statistics.median(ours) <= statistics.median(stock) / 2
        yield late <= 2 * early
        yield resume <= 30


def speed_up(folder):
    """Yield whether two workers are fast enough where evaluations are long."""
    print("| Evaluation | Trials | One worker, s | Two workers, s | Speed-up |")
    for seconds, trials in [(0.2, 80), (0.02, 300), (0.002, 1500)]:
        one, two = (
            timed_run(new_search("cmaes", trials, seconds), folder / "w.db", workers)[1]
            for workers in (1, 2)
        )
        print(f"| {1000 * seconds:.0f} ms | {trials} | {one:.1f} | {two:.1f} | {one / two:.2f} |")
        if seconds >= 0.2:
            yield one / two >= 1.7


def interruption(folder):
    """Yield whether Ctrl-C ends a program in time."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    path = folder / "endless.db"
    command = [sys.executable, "-c", ENDLESS_SEARCH, path]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(s.trials for s in Storage(path).studies()):
            time.sleep(0.1)
        began = time.perf_counter()
        process.send_signal(signal.SIGINT)
    seconds = time.perf_counter() - began
    print(f"From Ctrl-C to the program's end: {seconds:.2f} s")
    yield seconds <= 2


def database_limit(label, storage):
    """Print the most trials a second, and the cost of the transaction that processes queue for."""
    rates = [5000 / timed_run(new_search("random", 5000, seed=s), storage)[1] for s in SEEDS]
    with Storage(storage) as opened:
        sitting, costs = Sitting(new_search("random", 200), opened), []
        while not sitting.schedule.complete:
            sitting.schedule.advance(1)
            sitting.schedule.finish(min(sitting.schedule.proposed), Score(0.0), 0.0)
            began = time.perf_counter()
            sitting.ledger.exchange(set)
            costs.append(1000 * (time.perf_counter() - began))
    rate, cost = statistics.median(rates), statistics.median(costs)
    print(f"{label}: {rate:.0f} trials/s in bulk; {cost:.1f} ms to store one and claim the next")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", metavar="URL")
    postgres = parser.parse_args().postgres
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        met = [*overhead(folder), *speed_up(folder), *interruption(folder)]
        database_limit("SQLite", folder / "limit.db")
    if postgres:
        database_limit("PostgreSQL", postgres)
    print(f"{sum(met)} of {len(met)} targets met")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
