"""A search's trials as a table, and the figures that apply to it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from studies._search._outcome import Outcome

from ._facts import parameter_label
from ._figures import generations, history, parameter_means, parameters, scores
from ._grid import wrapped
from ._plot import Plot, colour

_FEWEST_FOR_IMPORTANCES = 20
_LABEL_WIDTH, _LINE = 180, 16  # pixels, beside a bar


def trials_frame(outcome: Outcome) -> pd.DataFrame:
    """A row per trial: its score (NaN if it diverged), its parameters and further metrics."""
    rows = [
        {"generation": trial.generation, "score": score, "diverged": trial.diverged}
        | {"seconds": trial.seconds, **trial.params, **trial.metrics}
        for trial, score in zip(outcome.trials, scores(outcome), strict=True)
    ]
    return pd.DataFrame(rows, pd.Index([trial.index for trial in outcome.trials], name="trial"))


def importance_shares(outcome: Outcome) -> dict[str, float]:
    """How much each parameter sets the best trials apart, by PED-ANOVA as in the dashboard."""
    from optuna.importance import PedAnovaImportanceEvaluator, get_param_importances

    return get_param_importances(outcome.study, evaluator=PedAnovaImportanceEvaluator())


def best_number(outcome: Outcome) -> int:
    """The best trial's number in the dashboard, which counts from 0 in the order of writing."""
    trials, slot = outcome.study.get_trials(deepcopy=False), outcome.ranked[0].index
    return next(trial.number for trial in trials if trial.user_attrs.get("slot") == slot)


def _importances(outcome: Outcome, inputs: Sequence[str]) -> Figure:
    shares = importance_shares(outcome)
    names = sorted(shares, key=shares.__getitem__)
    labels = [wrapped(parameter_label(name, inputs), _LABEL_WIDTH) for name in names]
    each = 4 + _LINE * max(1 + label.count("<br>") for label in labels)
    title = "How much each parameter sets the best trials apart, as in the dashboard"
    plot = Plot(title, [""], "importance", heights=[30 + each * len(names)])
    bars = {"x": [shares[name] for name in names], "y": labels}
    plot.trace(0, "", type="bar", orientation="h", **bars)
    plot.axis("x", 0)["tickformat"] = ".0%"
    plot.axis("y", 0).update(type="category", dtick=1)
    return plot.figure()


def _divergence(outcome: Outcome) -> Figure:
    diverged = np.isnan(scores(outcome))
    shares = [diverged[members].mean() for members in generations(outcome)]
    plot = Plot("Diverged trials", ["share of the generation"], "generation", heights=[140])
    plot.trace(
        0, "", type="bar", x=list(range(1, len(shares) + 1)), y=shares, marker={"color": colour(1)}
    )
    plot.axis("x", 0)["dtick"] = 1 if len(shares) < 20 else None
    plot.axis("y", 0).update(tickformat=".0%", rangemode="tozero")
    return plot.figure()


def search_figures(outcome: Outcome, inputs: Sequence[str] = ()) -> dict[str, Figure]:
    """By name, the figures that have something to show."""
    values, figures = scores(outcome), {}
    distinct = len(np.unique(values))
    if len(values) > 1 and outcome.best:
        figures["history"] = history(outcome)
        if len(generations(outcome)) > 1:
            figures["parameters"] = parameter_means(outcome, inputs=inputs)
        if len(values) >= _FEWEST_FOR_IMPORTANCES and min(distinct, len(parameters(outcome))) > 1:
            figures["importances"] = _importances(outcome, inputs)
    if len(values) > 1 and np.isnan(values).any():
        figures["diverged"] = _divergence(outcome)
    return figures
