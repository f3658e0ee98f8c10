"""The EvoESN paper, rerun: Table 1, the Mackey-Glass result with its figure, and the controls."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median

import pandas as pd

from studies._methods._choices import Choices
from studies._methods._experiment import declared_in
from studies._papers._choices import FITNESS
from studies._papers._step import Step, compare_and_explain
from studies._reports._figures import convergence
from studies._reports._section import Section
from studies._results._comparison import Comparison
from studies._results._result import outcome_of
from studies._results._summary import Summary
from studies._search._runner import Runner

from ._forecasts import ERROR600, NRMSE84, ONE_RUN, VALID_TIME

EXPERIMENTS = declared_in(__package__)
LORENZ, MACKEY_GLASS = "evo-lorenz", "evo-mackey-glass"
PROTOCOLS = ("paper", "tuned")
AUTHORS = "paper with fitness=authors"
_READINGS = ("paper", AUTHORS, "tuned")
# By experiment, metric and chromosome length. The paper gives Mackey-Glass only as a plot.
PUBLISHED: dict[str, dict[str, dict[int, float]]] = {
    LORENZ: {
        NRMSE84: {50: -3.4666, 100: -3.6014, 150: -4.1379},
        ERROR600: {50: -0.2704, 150: -0.1407},
    },
    MACKEY_GLASS: {},
}
_LENGTHS = {LORENZ: (50, 100, 150), MACKEY_GLASS: (500,)}
_METRICS = {
    NRMSE84: "log10 NRMSE84",
    ONE_RUN: "log10 NMSE of one run over steps 1 to 84",
    ERROR600: "log10 absolute error at step 600",
    VALID_TIME: "valid prediction time in Lyapunov times",
}
_METHODS = {
    "ga": "EvoESN",
    "random": "random chromosomes",
    "scalar": "scalar tuning",
    "fixed": "plain feedback ESN",
    "refined": "ESN-FB II",
}
_CONTROLS = ("random", "scalar")  # with the budget of evolution
_LINES = {
    "Jaeger and Haas": -4.2,
    "ESN-FB II (unconfirmed)": -5.1,
    "Evolino (unconfirmed)": -2.7,
}
_SPLITS = (
    "Selection rows gave the fitness, as the test data did in the paper. Nothing was chosen on the "
    "unseen ones. Our NRMSE84 is the error at step 84 of 50 or more runs. The authors' later code "
    "averages one run over steps 1 to 84 and takes no root, so halve that figure to get an NRMSE. "
    "The paper does not say which of these its own figures are."
)
Summaries = Sequence[Summary]


@dataclass(frozen=True)
class Budget:
    """How much is run.

    Attributes:
        trials: By protocol, in place of its default.
        baselines: Those of `paper`, whose dense networks are slow to score.
    """

    seeds: int
    trials: Mapping[str, int | None]
    baselines: tuple[str, ...] = (*_CONTROLS, "fixed", "refined")

    def compare(
        self,
        runner: Runner,
        experiment: str,
        protocol: str,
        methods: Sequence[str] = ("ga",),
        length: int | None = None,
    ) -> Comparison:
        """Run or resume these methods, with the experiment's own chromosome length by default."""
        given = {}
        if protocol == AUTHORS:
            protocol, given = "paper", {FITNESS: "authors"}
        choices = Choices(trials=self.trials.get(protocol), coefficients=length, set=given)
        found = compare_and_explain(
            runner,
            EXPERIMENTS[experiment],
            methods=methods,
            seeds=self.seeds,
            protocol=protocol,
            choices=choices,
        )
        if len(found.seeds) < self.seeds:
            raise ValueError("The time ran out. The same command resumes.")
        return found

    @property
    def text(self) -> str:
        """A sentence on what the figures rest on."""
        cut = [f"{name} to {trials} trials" for name, trials in self.trials.items() if trials]
        seeds = f"Medians over {self.seeds} seeds, with their range."
        reduced = f" The budgets are reduced: {' and '.join(cut)} a stage." if cut else ""
        return (seeds if self.seeds > 1 else "One seed.") + reduced


def steps(*, quick: bool, seeds: int | None = None) -> list[Step]:
    """The paper's results, by default over three seeds, or one if `quick`."""
    budget, costs = Budget(seeds or 3, {}), (400, 240, 550)
    if quick:
        budget, costs = Budget(seeds or 1, {"paper": 40, "tuned": 25}, ("fixed",)), (32, 25, 35)
    return [
        Step(title, cost * budget.seeds, partial(make, title, budget))
        for (title, make), cost in zip(SECTIONS.items(), costs, strict=True)
    ]


def _table_1(title: str, budget: Budget, runner: Runner) -> Section:
    return Section(title, [budget.text, _SPLITS], _tables(_evolved(budget, runner, LORENZ), LORENZ))


def _mackey_glass(title: str, budget: Budget, runner: Runner) -> Section:
    found = _evolved(budget, runner, MACKEY_GLASS)
    outcomes = {
        protocol: [outcome_of(runner.storage, one) for one in found[500][protocol]]
        for protocol in PROTOCOLS
    }
    figure = convergence(
        outcomes,
        by="generation",
        title="EvoESN on Mackey-Glass: the best selection error by generation",
        references=_LINES,
    )
    lines = (
        "The paper gives only a plot, in which its runs reach the line of ESN-FB II. Jaeger and "
        "Haas are quoted at −4.2; the other two lines' values are unconfirmed."
    )
    return Section(title, [budget.text, _SPLITS, lines], _tables(found, MACKEY_GLASS), [figure])


def _controls(title: str, budget: Budget, runner: Runner) -> Section:
    tables, text = {}, [budget.text]
    compared = {"paper": ("ga", *budget.baselines), "tuned": tuple(_METHODS)}
    for experiment in _LENGTHS:
        found = {p: budget.compare(runner, experiment, p, compared[p]) for p in PROTOCOLS}
        rows = [
            {"protocol": protocol, "method": _METHODS[method]}
            | cells(results, NRMSE84)
            | {"evaluations": round(comparison.standing(method, "x").evaluations)}
            for protocol, comparison in found.items()
            for method, results in comparison.summaries.items()
        ]
        tables[f"{experiment}: {_METRICS[NRMSE84]} by method"] = pd.DataFrame(rows)
        text += [
            _answer(one, rival)
            for one in found.values()
            for rival in _CONTROLS
            if rival in one.methods
        ]
    return Section(title, text, tables)


SECTIONS = {
    "EvoESN on Lorenz (Table 1)": _table_1,
    "EvoESN on Mackey-Glass (Figure 1)": _mackey_glass,
    "EvoESN against its controls": _controls,
}


def _evolved(budget: Budget, runner: Runner, experiment: str) -> dict[int, dict[str, Summaries]]:
    """The GA's results, by chromosome length and protocol."""
    return {
        length: {
            protocol: budget.compare(runner, experiment, protocol, length=length).summaries["ga"]
            for protocol in _READINGS
        }
        for length in _LENGTHS[experiment]
    }


def _tables(found: dict[int, dict[str, Summaries]], experiment: str) -> dict[str, pd.DataFrame]:
    return {
        f"{experiment}: {label}": pd.DataFrame(
            {"protocol": protocol, "C": length}
            | {"published": PUBLISHED[experiment].get(metric, {}).get(length)}
            | cells(protocols[protocol], metric)
            for protocol in _READINGS
            for length, protocols in found.items()
        ).dropna(axis=1, how="all")
        for metric, label in _METRICS.items()
    }


def scores(results: Summaries, split: str, metric: str) -> list[float]:
    """A score for each seed. That of a diverged run is the worst that there can be."""
    worst = 0.0 if metric == VALID_TIME else math.inf
    found = [one.unseen.further if split == "unseen" else one.selection or {} for one in results]
    return [worst if (value := one[metric]["x"]) is None else value for one in found]


def cells(results: Summaries, metric: str) -> dict[str, float]:
    """By split, the median over the seeds, and their range."""
    digits = 1 if metric == VALID_TIME else 2
    row: dict[str, float] = {}
    for split in ("selection", "unseen"):
        values = scores(results, split, metric)
        row[split] = median(values)
        if len(values) > 1:
            row |= {f"{split} low": min(values), f"{split} high": max(values)}
    return {column: round(value, digits) for column, value in row.items()}


def _answer(comparison: Comparison, rival: str) -> str:
    """Whether evolution beats a control on the unseen starting points."""
    ours, theirs = (comparison.errors(method, "x") for method in ("ga", rival))
    wins = sum(one < other for one, other in zip(ours, theirs, strict=True))
    clear = comparison.beats("ga", rival, "x") or comparison.beats(rival, "ga", "x")
    return (
        f"{comparison.experiment}, {comparison.protocol}, unseen: evolution has {median(ours):.2f} "
        f"and {_METHODS[rival]} {median(theirs):.2f} at an equal budget. Evolution is ahead on "
        f"{wins} of {len(ours)} seeds, and the difference is {'' if clear else 'not '}shown to be "
        "larger than the seeds' noise."
    )
