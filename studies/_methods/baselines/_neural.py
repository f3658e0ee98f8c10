"""The FNN and the LSTM as studies, which choose their size and lags on selection data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from studies._methods._choices import Choices
from studies._methods._experiment import Experiment
from studies._methods._method import Fitted, Method
from studies._methods._setup import Setup
from studies._search._outcome import Outcome
from studies._search._runner import Runner

from ._fitting import Design, fit, score
from ._lstm import BRIEF, LONG, WINDOW
from ._simple import baseline_search

Point = Mapping[str, int]
_SELECTION = 0.2  # of the rows that are not unseen
_SIZES = {"fnn": (6, 16), "lstm": (12, 32)}
_MOST_SIGNALS = 32  # lagged inputs, and again lagged outputs


def tuned_neural(kind: str, experiment: Experiment, protocol: str, choices: Choices) -> Method:
    """Try one lag and the linear survey's, at two sizes, and the larger also one step ahead."""
    setup = experiment.setup(choices.seed)
    task, linear = setup.task, setup.survey.best
    selection = _SELECTION * (1 if task.test else 1 - task.plan.unseen)
    setup = replace(setup, task=replace(task, plan=replace(task.plan, selection=selection)))

    def capped(lags: int, signals: int) -> int:
        return max(min(lags, _MOST_SIGNALS // signals), 1) if signals else 1

    many = (
        capped(max(linear.input_lags, 3), task.n_inputs),
        capped(max(linear.output_lags, 3), len(task.dataset.outputs)),
    )
    # The likeliest come first, for a capped budget. A series needs lags to reveal its state.
    choices_of_lags = dict.fromkeys([(1, 1), many] if task.n_inputs else [many, (1, 1)])
    small, large = _SIZES[kind]
    points: list[Point] = [
        {"hidden": size, "input_lags": lags[0], "output_lags": lags[1], "horizon": horizon}
        for size, horizon in ((small, WINDOW), (large, WINDOW), (large, 1))
        for lags in choices_of_lags
    ]
    if kind == "lstm":
        likeliest = next(iter(choices_of_lags))
        again = [
            point
            for point in points
            if point["hidden"] == large and (point["input_lags"], point["output_lags"]) == likeliest
        ]
        points = with_long_training(points, again)
    design = Design(kind, choices.seed, tuned=True, delays=linear.input_delays)
    return neural_study(setup, protocol, choices, design, points)


def with_long_training(points: Sequence[Point], again: Sequence[Point]) -> list[Point]:
    """An LSTM's candidates: all the points briefly, and then some of them at length."""
    lengths = ((points, BRIEF), (again, LONG))
    return [{**point, "updates": updates} for chosen, updates in lengths for point in chosen]


def neural_study(
    setup: Setup,
    protocol: str,
    choices: Choices,
    design: Design,
    points: Sequence[Point],
) -> Method:
    """Evaluate the points on a setup with a selection split, and keep the best."""
    data = (setup.folds, design)
    search = baseline_search(setup, design.kind, protocol, choices, score, data, points)

    def finish(runner: Runner, outcome: Outcome) -> Fitted:
        return Fitted(outcome.product or runner.map(fit, data, [outcome.ranked[0].params])[0])

    return Method(design.kind, protocol, setup, search, finish)
