"""A search's trials as a table, and the figures that apply to it."""

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from studies._search._outcome import Outcome

from ._figures import generations, history, parameter_means, parameters, scores
from ._plot import Plot, colour, plain

_FEWEST_FOR_IMPORTANCES, _TREES, _TRIALS_PER_TREE = 20, 60, 1000


def trials_frame(outcome: Outcome) -> pd.DataFrame:
    """A row per trial: its score (NaN if it diverged), its parameters and further metrics."""
    rows = [
        {"generation": trial.generation, "score": score, "diverged": trial.diverged}
        | {"seconds": trial.seconds, **trial.params, **trial.metrics}
        for trial, score in zip(outcome.trials, scores(outcome), strict=True)
    ]
    return pd.DataFrame(rows, pd.Index([trial.index for trial in outcome.trials], name="trial"))


def importance_shares(outcome: Outcome) -> dict[str, float]:
    """Each parameter's share in what randomised trees can explain of the trials' ranks.

    Ranks let diverged trials count, and keep a few huge errors from deciding everything.
    """
    from sklearn.ensemble import ExtraTreesRegressor

    table = pd.DataFrame(parameters(outcome)).rank()
    trees = ExtraTreesRegressor(
        _TREES,
        min_samples_leaf=3,
        bootstrap=True,
        max_samples=min(len(table), _TRIALS_PER_TREE),
        random_state=0,
    )
    trees.fit(table.to_numpy(), pd.Series([trial.loss for trial in outcome.trials]).rank())
    return dict(zip(table.columns, trees.feature_importances_.tolist(), strict=True))


def _importances(outcome: Outcome) -> Figure:
    shares = importance_shares(outcome)
    names = sorted(shares, key=shares.__getitem__)
    x = "share in explaining the trials' ranks"
    plot = Plot("Importance of each parameter", [""], x, heights=[30 + 20 * len(names)])
    bars = {"x": [shares[name] for name in names], "y": [plain(name) for name in names]}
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


def search_figures(outcome: Outcome) -> dict[str, Figure]:
    """By name, the figures that have something to show."""
    values, figures = scores(outcome), {}
    distinct = len(np.unique(values))
    if len(values) > 1 and outcome.best:
        figures["history"] = history(outcome)
        if len(generations(outcome)) > 1:
            figures["parameters"] = parameter_means(outcome)
        if len(values) >= _FEWEST_FOR_IMPORTANCES and min(distinct, len(parameters(outcome))) > 1:
            figures["importances"] = _importances(outcome)
    if len(values) > 1 and np.isnan(values).any():
        figures["diverged"] = _divergence(outcome)
    return figures
