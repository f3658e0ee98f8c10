"""The FNN and the LSTM as studies, which choose their size and lags on selection data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

from optuna.distributions import IntDistribution

from .._experiment import Experiment
from .._runner._outcome import Outcome
from .._runner._runner import Runner
from .._samplers._settings import Points
from .._tuning._choices import Choices
from .._tuning._method import Fitted, Method
from .._tuning._setup import Setup
from ._fitting import Design, fit, score
from ._lstm import WINDOW
from ._simple import baseline_search

_SELECTION = 0.2  # of the rows that are not unseen
_SIZES = {"fnn": (6, 16), "lstm": (32,)}
_MOST_SIGNALS = 32  # lagged inputs, and again lagged outputs


def tuned_neural(kind: str, experiment: Experiment, protocol: str, choices: Choices) -> Method:
    """Try few lags and the linear survey's, each trained one step ahead and in free run."""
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
    points = [
        {"hidden": size, "input_lags": lags[0], "output_lags": lags[1], "horizon": horizon}
        for size, lags, horizon in product(_SIZES[kind], dict.fromkeys([many, (1, 1)]), (WINDOW, 1))
    ]
    design = Design(kind, choices.seed, tuned=True, delays=linear.input_delays)
    return neural_study(setup, protocol, choices, design, points)


def neural_study(
    setup: Setup,
    protocol: str,
    choices: Choices,
    design: Design,
    points: Sequence[Mapping[str, int]],
) -> Method:
    """Evaluate the points on a setup with a selection split, and keep the best."""
    values = {name: [point[name] for point in points] for name in points[0]}
    search = baseline_search(
        setup,
        design.kind,
        protocol,
        choices,
        space={name: IntDistribution(min(found), max(found)) for name, found in values.items()},
        score=score,
        data=(setup.folds, design),
        sampler=Points(points),
        trials=min(choices.trials or len(points), len(points)),
    )

    def finish(runner: Runner, outcome: Outcome) -> Fitted:
        # On a worker, which has probably compiled this network already.
        return Fitted(runner.map(fit, search.data, [outcome.ranked[0].params])[0])

    return Method(design.kind, protocol, setup, search, finish)
