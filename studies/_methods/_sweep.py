"""The score against each parameter, with the others held at a study's best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from esn_core import check_setting
from studies._search._outcome import Outcome
from studies._search._runner import Runner
from studies._search.samplers._coordinates import Axis
from studies._search.samplers._settings import Points

from ._choices import Choices
from ._experiment import Experiment

MAX_POINTS = 1000


@dataclass(frozen=True)
class Sweep:
    """The results of `sweep`.

    Attributes:
        study: The search that found `centre`.
        metric: The name of the score, which is that of the search and uses no unseen rows.
        curves: For each parameter, the study that runs through its range, from low to high.
    """

    study: str
    metric: str
    centre: Mapping[str, Any]
    curves: Mapping[str, Outcome]


def sweep(
    runner: Runner,
    experiment: Experiment,
    *,
    protocol: str = "tuned",
    parameters: Sequence[str] | None = None,
    points: int = 15,
    choices: Choices | None = None,
) -> Sweep:
    """Run or resume an experiment's study, and vary one parameter at a time about its best."""
    check_setting("The number of points", points, (2, MAX_POINTS))
    choices = choices or Choices()
    alone = replace(choices, family=choices.family or "reservoir")  # one family has one search
    search = experiment.protocol(protocol, alone)(runner, experiment, alone).search
    if not search.space or search.genes:
        raise ValueError("This study searches no named parameters, so there is nothing to sweep.")
    names = list(dict.fromkeys(parameters or search.space))
    if unknown := [name for name in names if name not in search.space]:
        raise ValueError(f"{unknown[0]!r} is not searched; choose from {', '.join(search.space)}.")
    outcome = runner.run(search)
    if not outcome.complete:
        raise ValueError("The time ran out before the search ended. The same command resumes.")
    centre, searches = dict(outcome.ranked[0].params), []
    for name in names:
        values = dict.fromkeys(map(Axis(search.space[name]).decode, np.linspace(0, 1, points)))
        line = Points([centre | {name: value} for value in values])
        label = f"{search.name}-sweep-{name}"
        searches.append(replace(search, name=label, sampler=line, trials=points, patience=None))
    curves = dict(zip(names, runner.run_all(searches), strict=True))
    return Sweep(outcome.name, search.metric, centre, curves)
