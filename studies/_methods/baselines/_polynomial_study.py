"""The polynomial baseline as a study, which searches its structure as `tuned` does a network's."""

from dataclasses import replace

from optuna.distributions import FloatDistribution, IntDistribution

from studies._methods._choices import Choices
from studies._methods._experiment import Experiment
from studies._methods._method import Fitted, Method
from studies._methods._space import Range
from studies._methods.reservoirs._defaults import default_trials
from studies._search._outcome import Outcome, Trial
from studies._search._runner import Runner
from studies._search.samplers._settings import CMAES

from ._polynomial import Median, fit, score
from ._simple import baseline_search

# The final median takes each island's best few, if they score within this many decades of the best.
_PER_ISLAND, _RIVAL_GAP = 3, 0.15
_MOST_LAGGED = 60  # inputs, and again outputs
_MOST_LAGS = 30  # of one signal; a longer memory comes from spacing them
_MOST_PRODUCTS = 500  # a trial's cost grows with their square


def polynomial(experiment: Experiment, protocol: str, choices: Choices) -> Method:
    """Search the degree, the lags and the terms on blocked folds, then fit on all seen rows."""
    setup = experiment.setup(choices.seed)
    task, linear = setup.task, setup.survey.best

    def most_lags(signals: int) -> int:
        return max(min(_MOST_LAGGED // signals, _MOST_LAGS), 1) if signals else 1

    space: dict[str, Range] = {
        "degree": IntDistribution(2, 7, log=True),
        "power": IntDistribution(1, 12, log=True),
        "products": IntDistribution(3, _MOST_PRODUCTS, log=True),
        "kept": IntDistribution(1, _MOST_PRODUCTS, log=True),
        "input_lags": IntDistribution(1, most_lags(task.n_inputs), log=True),
        "output_lags": IntDistribution(1, most_lags(len(task.dataset.outputs)), log=True),
        "feedback": IntDistribution(0 if task.n_inputs else 1, 1),
        "spacing": IntDistribution(1, 12, log=True),
        "delay": IntDistribution(0, int(any(linear.input_delays))),
        "ridge": FloatDistribution(1e-10, 1e3, log=True),
        "linear_ridge": FloatDistribution(1e-10, 1e3, log=True),
        "smoothing": FloatDistribution(1.0, 300.0, log=True),
    }
    shared = {"feedback": 1, "spacing": 1, "delay": 1, "ridge": 1e-5, "linear_ridge": 1e-6}
    shared |= {"products": 300, "power": 3, "smoothing": 1.0}
    surveyed = {"input_lags": linear.input_lags, "output_lags": linear.output_lags}
    starts = [
        # The linear model with a few products; a short memory; and a long one.
        shared | surveyed | {"degree": 3, "kept": 8, "smoothing": linear.smoothing},
        shared | {"degree": 4, "kept": 40, "input_lags": 2, "output_lags": 3},
        shared | {"degree": 2, "kept": 100, "input_lags": 12, "output_lags": 12, "delay": 0},
    ]
    if not task.n_inputs:  # a delay may lie far back, and act through one signal's high powers
        starts[0] |= {"output_lags": _MOST_LAGS, "power": 9, "kept": 100, "smoothing": 1.0}
    data = (setup.folds, linear.input_delays)
    search = replace(
        baseline_search(setup, "polynomial", protocol, choices, score, data, [{}]),
        space=space,
        sampler=CMAES(population=8, step=0.15, starts=starts),
        trials=choices.trials or default_trials(setup.folds),
    )

    def finish(runner: Runner, outcome: Outcome) -> Fitted:
        chosen = [trial.params for trial in _rivals(outcome)]
        return Fitted(Median(runner.map(fit, (setup.seen, linear.input_delays), chosen)))

    return Method("polynomial", protocol, setup, search, finish)


def _rivals(outcome: Outcome) -> list[Trial]:
    islands: dict[int, list[Trial]] = {}
    for trial in outcome.ranked:
        if trial.loss <= outcome.ranked[0].loss + _RIVAL_GAP:
            islands.setdefault(trial.island, []).append(trial)
    return [trial for trials in islands.values() for trial in trials[:_PER_ISLAND]]
