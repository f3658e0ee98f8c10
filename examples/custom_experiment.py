"""A new experiment: fit a first-order lag with dead time to a noisy step test.

Stop it and run it again, or run it in two terminals at once: the trials are the same. Edit the
data, the space or the score, and it becomes a new study. `esn dashboard` shows them all.
"""

import numpy as np
from optuna.distributions import FloatDistribution, IntDistribution

import studies


def step_response(time, gain, time_constant, delay):
    return gain * (1 - np.exp(-np.maximum(time - delay, 0) / time_constant))


def score(data, params):
    error = step_response(data["time"], **params) - data["measured"]
    return studies.Score(np.log10(np.mean(error**2)), {"largest error": np.abs(error).max()})


time = np.arange(60.0)
noise = np.random.default_rng(0).normal(scale=0.01, size=len(time))

search = studies.Search(
    "step-test",
    data={"time": time, "measured": step_response(time, 2.0, 8.0, 3) + noise},
    space={
        "gain": FloatDistribution(0.1, 10, log=True),
        "time_constant": FloatDistribution(1, 100, log=True),
        "delay": IntDistribution(0, 10),
    },
    score=score,
    metric="log10 MSE",
    trials=600,
)

with studies.Runner() as runner:
    outcome = runner.run(search)

print(outcome.name, outcome.best.params, f"log10 MSE {outcome.best.value:.2f}")
