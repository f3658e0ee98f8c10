"""An experiment with the paper's methods beside ours."""

from collections.abc import Callable, Mapping
from functools import partial

from studies._evaluation._task import Task
from studies._methods._choices import Choices
from studies._methods._experiment import Experiment, Protocol, Published, tuned_protocol
from studies._methods._method import Method
from studies._methods.baselines._fitting import Design
from studies._methods.baselines._neural import Point, neural_study, with_long_training
from studies._papers._choices import take_fitness
from studies._search._runner import Runner

from ._case_study import CaseStudy
from ._networks import drawn, searched, unoptimised
from ._objective import READINGS

_SIZES = {"fnn": (2, 5, 10, 20), "lstm": (10, 30)}


def case_study(
    name: str,
    description: str,
    task: Callable[[int], Task],
    case: CaseStudy,
    published: Mapping[str, Published],
) -> Experiment:
    """Declare an experiment that compares, under `paper`, what the paper did for such a case."""
    methods: dict[str, Protocol] = {
        "fixed": partial(unoptimised, case),
        "drawn": partial(drawn, case),
        **{kind: partial(_neural, case, kind) for kind in _SIZES},
    }
    plain = ("random",) if case.feedback else ("fixed", "drawn")
    return Experiment(
        name,
        description,
        task,
        protocols={"tuned": tuned_protocol, "paper": partial(searched, case)},
        methods={"paper": methods},
        default_methods={"paper": ("cmaes", "ga", *plain, "lstm", "fnn", "linear", "mean")},
        published=published,
    )


def _neural(
    case: CaseStudy, kind: str, runner: Runner, experiment: Experiment, choices: Choices
) -> Method:
    """The inputs of Eq 34 to 39, with only the size and the training's length left to choose."""
    _, choices = take_fitness(choices, READINGS)  # it is chosen on the selection rows anyway
    if choices.set or choices.range or choices.coefficients:
        raise ValueError(
            f"The paper's {kind} takes no `set=...`, `range=...` or `coefficients=...`; "
            "leave it out of `methods=...`."
        )
    lags = (case.lstm_lags if kind == "lstm" else 1) * case.feedback
    design = Design(kind, choices.seed, tuned=False, separate=not case.feedback)
    points: list[Point] = [
        {"hidden": size, "input_lags": 1, "output_lags": lags, "horizon": 1}
        for size in _SIZES[kind]
    ]
    if kind == "lstm":  # the paper does not say how long it trained
        points = with_long_training(points, points)
    return neural_study(
        case.split(experiment.setup(choices.seed)), "paper", choices, design, points
    )
