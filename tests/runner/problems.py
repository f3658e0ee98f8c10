"""Small searches for the runner's tests. Run as a script, it carries one out."""

import json
import math
import os
import sys
import time
from pathlib import Path

import numpy as np
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from studies import CMAES, GA, Interrupted, Runner, Score, Search, Storage

SPACE = {
    "x": FloatDistribution(-5, 5),
    "ridge": FloatDistribution(1e-9, 1, log=True),
    "units": IntDistribution(1, 1000, log=True),
    "feedback": IntDistribution(0, 1),
    "kind": CategoricalDistribution(["a", "b", None]),
}
SAMPLERS = {
    "cmaes": CMAES(population=6, starts=[{"feedback": 0}, {"feedback": 1, "x": 1.0}]),
    "ga": GA(population=10),
    "random": "random",
    "tpe": "tpe",
}


def make_search(sampler="cmaes", trials=40, pause=0.0, **options):
    """A bowl with a diverging rim. Each evaluation adds its process to the file `calls`."""
    calls = str(Path("calls").resolve())

    def bowl(centre, params):  # nested, so that it is pickled whole
        with open(calls, "a") as file:
            file.write(f"{os.getpid()}\n")
        time.sleep(pause)
        if params["x"] < -4:
            return math.nan
        offsets = [params["x"] - centre, math.log10(params["ridge"]) + 3]
        offsets += [math.log(params["units"] / 50), params["feedback"], params["kind"] != "b"]
        offsets += list(params.get("chromosome", []))
        return Score(sum(offset**2 for offset in offsets), {"offset": offsets[0]})

    options = {"space": SPACE, "score": bowl, "data": 1.5, "version": 1} | options
    sampler = SAMPLERS.get(sampler, sampler) if isinstance(sampler, str) else sampler
    return Search("bowl", sampler=sampler, trials=trials, **options)


def calls():
    """The process of each evaluation so far."""
    return [int(pid) for pid in Path("calls").read_text().split()] if Path("calls").exists() else []


def run(search, storage="optuna.db", workers=1, **options):
    with Runner(storage, workers=workers, progress=False, **options) as runner:
        return runner.run(search)


def essence(outcome):
    """All of a study's trials but their times."""
    return [
        (
            t.index,
            t.generation,
            {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in t.params.items()},
            t.value,
            t.metrics,
            t.diverged,
        )
        for t in outcome.trials
    ]


def stored_trials(storage="optuna.db"):
    with Storage(storage) as opened:
        return sum(study.trials for study in opened.studies())


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def main(search, runner):
    try:
        with Runner(progress=False, **runner) as opened:
            opened.run(make_search(**search))
    except Interrupted as interruption:
        print(interruption, file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
