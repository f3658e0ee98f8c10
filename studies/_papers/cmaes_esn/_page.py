"""The CMA-ES-ESN paper, doi:10.1016/j.compchemeng.2020.106730: its three case studies, rerun."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from plotly.graph_objects import Figure

from studies._methods._choices import Choices
from studies._methods._experiment import declared_in
from studies._methods._sweep import sweep
from studies._papers._choices import FITNESS
from studies._papers._step import Step, compare_and_explain
from studies._reports._figures import convergence, histogram, parameter_means, scores
from studies._reports._section import Section
from studies._results._comparison import Comparison
from studies._results._result import StoredResult, outcome_of
from studies._search._runner import Runner

from ._figures import inputs_figure, predictions_figure, sweep_figure
from ._tables import HELD_OUT, LABELS, ByProtocol, tables

EXPERIMENTS = declared_in(__package__)
_NEURAL = ("lstm", "fnn")
_TUNED = "CMA-ES, tuned"
_QUICK_TRIALS, _QUICK_NEURAL_TRIALS = {"paper": 42, "tuned": 120}, 1


@dataclass(frozen=True)
class Rerun:
    """The studies of a reproduction, at full or at reduced budgets."""

    runner: Runner
    quick: bool
    seeds: int

    def choices(self, protocol: str) -> Choices:
        return Choices(trials=_QUICK_TRIALS[protocol] if self.quick else None)

    def compared(self, name: str) -> dict[str, Comparison]:
        """The paper's methods under both its readings and under `tuned`, with our baselines."""
        experiment, found = EXPERIMENTS[name], {}
        methods = experiment.default_methods["paper"]
        if experiment.published:
            found["paper"] = self._compare(name, "paper", methods, {})
            theirs = [method for method in methods if method in experiment.published]
            found[HELD_OUT] = self._compare(name, "paper", theirs, {FITNESS: "selection"})
        tuned = [method for method in (*methods, "fixed", "polynomial") if method != "drawn"]
        return found | {"tuned": self._compare(name, "tuned", tuned, {})}

    def _compare(
        self, name: str, protocol: str, methods: Sequence[str], given: Mapping[str, str]
    ) -> Comparison:
        run = partial(
            compare_and_explain, self.runner, EXPERIMENTS[name], seeds=self.seeds, protocol=protocol
        )
        choices = replace(self.choices(protocol), set=given)
        if not self.quick:
            return run(methods=methods, choices=choices)
        rest = [method for method in methods if method not in _NEURAL]
        searches = run(methods=rest, choices=choices)
        neural = [method for method in methods if method in _NEURAL]
        others = run(methods=neural, choices=Choices(trials=_QUICK_NEURAL_TRIALS))
        return replace(
            searches,
            methods={**searches.methods, **others.methods},
            published={**searches.published, **others.published},
            notes=[*searches.notes, *others.notes],
        )

    def results(self, compared: ByProtocol, methods: Sequence[str]) -> dict[str, StoredResult]:
        """By label, the first seed's results: for the methods under `paper`, then for `tuned`."""
        wanted = [(LABELS[method], "paper", method) for method in methods]
        results = {}
        for label, protocol, method in [*wanted, (_TUNED, "tuned", "cmaes")]:
            for one in compared[protocol].summaries.get(method, ())[:1]:
                if result := StoredResult.find(
                    self.runner.storage, one.study, one.trials, one.finish
                ):
                    results[label] = result
        return results

    def race(self, paper: Comparison) -> Figure:
        """The two optimisers' convergence."""
        storage = self.runner.storage
        studies = {
            LABELS[method]: [outcome_of(storage, one) for one in paper.summaries[method]]
            for method in ("cmaes", "ga")
        }
        return convergence(studies, title="Best training fitness of CMA-ES and the GA")


def _mackey_glass(rerun: Rerun, compared: ByProtocol) -> list[Figure]:
    runner, points, choices = rerun.runner, 13 if rerun.quick else 31, rerun.choices("paper")
    found = sweep(
        runner, EXPERIMENTS["mackey-glass"], protocol="paper", points=points, choices=choices
    )
    search = outcome_of(runner.storage, compared["paper"].summaries["cmaes"][0])
    return [
        sweep_figure(
            found, "Fig 4: the error against each parameter, with gaps where runs diverged"
        ),
        parameter_means(search, title="Fig 5: fitness and parameter means of CMA-ES"),
        rerun.race(compared["paper"]),
        predictions_figure(rerun.results(compared, ("lstm", "cmaes")), "Fig 6: predictions"),
    ]


def _conic_tank(rerun: Rerun, compared: ByProtocol) -> list[Figure]:
    results = rerun.results(compared, ("lstm", "cmaes"))
    return [
        inputs_figure(results["CMA-ES"], "Fig 7a: the inflow"),
        predictions_figure(results, "Fig 7b and c: predictions"),
        rerun.race(compared["paper"]),
    ]


def _penicillin(rerun: Rerun, compared: ByProtocol) -> list[Figure]:
    plain = rerun.results(compared, ("lstm", "fixed"))
    optimised = rerun.results(compared, ("mean", "fixed", "cmaes"))
    plain.pop(_TUNED, None)
    return [
        inputs_figure(optimised["CMA-ES"], "Fig 8: the inputs, which are the same in every batch"),
        predictions_figure(plain, "Figs 9 and 10: predictions of the unoptimised models"),
        _random_networks(rerun),
        predictions_figure(optimised, "Figs 12 and 13: predictions after optimisation"),
        rerun.race(compared["paper"]),
    ]


def _random_networks(rerun: Rerun) -> Figure:
    experiment, count = EXPERIMENTS["penicillin"], 60 if rerun.quick else 500
    choices = Choices(sampler="random")
    method = experiment.protocol("paper", choices)(rerun.runner, experiment, choices)
    errors = scores(rerun.runner.run(replace(method.search, trials=count)))
    title = f"Fig 11: {count} random networks, of which {np.isnan(errors).sum()} diverged"
    return histogram(errors, title=title, x="log10 MSE on the selection batch, scaled to ±1")


def _section(
    title: str,
    name: str,
    figures: Callable[[Rerun, ByProtocol], list[Figure]] | None,
    quick: bool,
    seeds: int,
    runner: Runner,
) -> Section:
    rerun = Rerun(runner, quick, seeds)
    compared = rerun.compared(name)
    horizon = compared["tuned"].summaries["cmaes"][0].horizon
    text = [
        f"{EXPERIMENTS[name].description}. Errors are medians over {seeds} "
        f"seed{'s' * (seeds > 1)}, in free runs of {horizon} rows. Our seconds are summed over "
        "workers; the published ones are from the authors' laptop."
        + (" Predictions are those of seed 0." if figures else ""),
        *(f"Under {key}, {line}" for key, one in compared.items() for line in one.verdict),
        *dict.fromkeys(note for one in compared.values() for note in one.notes),
    ]
    return Section(title, text, tables(compared), figures(rerun, compared) if figures else ())


# Title, experiment, figures, and the seconds for a seed: at full budgets, and at reduced ones.
_PARTS = (
    ("Mackey-Glass", "mackey-glass", _mackey_glass, 210, 40),
    ("Conic tank", "conic-tank", _conic_tank, 90, 28),
    ("Penicillin", "penicillin", _penicillin, 210, 48),
    ("Penicillin with varied recipes", "penicillin-varied", None, 70, None),  # not in the paper
)


def steps(*, quick: bool, seeds: int | None = None) -> list[Step]:
    """A step for each case study, over five seeds by default, or one if `quick`."""
    seeds = seeds or (1 if quick else 5)
    found = []
    for heading, name, figures, full, reduced in _PARTS:
        title = f"CMA-ES-ESN: {heading}"
        if cost := reduced if quick else full:
            make = partial(_section, title, name, figures, quick, seeds)
            found.append(Step(title, cost * seeds, make))
    return found
