"""General figures, for reports, notebooks and both papers. All text given to them is plain."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from plotly.graph_objects import Figure

from studies._results._result import StoredResult
from studies._search._outcome import Outcome

from ._facts import parameter_label
from ._plot import GREY, Plot, colour, spans_decades
from ._prediction_plot import prediction_plots

_CLOCKS = {"evaluation": "trials", "time": "seconds in evaluations, summed over workers"}
_CURVE_POINTS = 400


def prediction(result: StoredResult, *, title: str = "") -> Figure:
    """Measured against predicted with its interval; if they are few, the errors and inputs too.

    Of overlapping runs, only some that do not overlap are drawn.
    """
    return prediction_plots(result.summary, result.predictions, title=title)["prediction"].figure()


def scores(outcome: Outcome) -> np.ndarray:
    """Each trial's score, NaN where it diverged."""
    return np.array([np.nan if trial.diverged else trial.value for trial in outcome.trials])


def generations(outcome: Outcome) -> list[np.ndarray]:
    """The positions of each generation's trials."""
    numbers = [trial.generation for trial in outcome.trials]
    return np.split(np.arange(len(numbers)), np.flatnonzero(np.diff(numbers)) + 1)


def _clock(outcome: Outcome, by: str) -> np.ndarray:
    if by == "time":
        return np.cumsum([trial.seconds for trial in outcome.trials])
    return np.arange(1, len(outcome.trials) + 1)


def draw_spread(plot: Plot, panel: int, name: str, x: ArrayLike, y: ArrayLike, color: str) -> None:
    """Draw the median of the rows of `y` (seeds, points) in their range. NaN ranks worst."""
    values = np.atleast_2d(np.asarray(y, dtype=float))
    ranked = np.where(np.isnan(values), np.inf, values)
    plot.line(panel, name, x, np.median(ranked, axis=0), color, width=2)
    if len(values) > 1:
        plot.band(panel, name, x, (np.fmin.reduce(values), np.fmax.reduce(values)), color)


def _draw_references(plot: Plot, letter: str, references: Mapping[str, float], first: int) -> None:
    for index, (name, value) in enumerate(references.items(), first):
        plot.rule(0, name, letter, value, colour(index))


def curves(
    lines: Mapping[str, tuple[ArrayLike, ArrayLike]],
    *,
    title: str,
    x: str,
    y: str,
    references: Mapping[str, float] | None = None,
) -> Figure:
    """Lines by name, with horizontal `references`; logarithmic if they span decades.

    A line is (x, y). If its y has a row for each seed, their median is drawn within their range.
    """
    plot, references = Plot(title, [y], x), references or {}
    for index, (name, (across, up)) in enumerate(lines.items()):
        draw_spread(plot, 0, name, across, up, colour(index))
    _draw_references(plot, "y", references, len(lines))
    values = [np.ravel(up) for _, up in lines.values()]
    plot.log("y", 0, np.concatenate([*values, list(references.values())]))
    return plot.figure()


def convergence(
    studies: Mapping[str, Sequence[Outcome]],
    *,
    by: Literal["evaluation", "time", "generation"] = "evaluation",
    title: str = "",
    references: Mapping[str, float] | None = None,
) -> Figure:
    """The best score so far: for each name, the median of its studies within their range.

    A study that stopped early keeps its last score.
    """
    lines: dict[str, tuple[ArrayLike, ArrayLike]] = {}
    for name, outcomes in studies.items():
        steps = [_best_so_far(outcome, by) for outcome in outcomes]
        x = np.unique(np.concatenate([clock for clock, _ in steps]))
        x = x[np.unique(np.linspace(0, len(x) - 1, _CURVE_POINTS).astype(int))]
        y = [np.append(np.nan, best)[np.searchsorted(at, x, side="right")] for at, best in steps]
        lines[name] = (x, y)
    metric = next(iter(studies.values()))[0].metric
    title = title or f"Best score by {by}"
    return curves(lines, title=title, x=_CLOCKS.get(by, by), y=metric, references=references)


def _best_so_far(outcome: Outcome, by: str) -> tuple[np.ndarray, np.ndarray]:
    best = np.fmin.accumulate(scores(outcome))
    if by != "generation":
        return _clock(outcome, by), best
    ends = [members[-1] for members in generations(outcome)]
    return np.arange(1, len(ends) + 1), best[ends]


def history(outcome: Outcome) -> Figure:
    """Every trial's score and the best so far, by evaluation and by time."""
    values, metric = scores(outcome), outcome.metric
    title = "Best score by evaluation and by time"
    plot = Plot(title, [metric] * 2, list(_CLOCKS.values()), columns=2, points=2500)
    for panel, by in enumerate(_CLOCKS):
        plot.dots(panel, "trial", _clock(outcome, by), values, GREY, size=4, opacity=0.45)
        plot.line(panel, "best so far", *_best_so_far(outcome, by), colour(0), shape="hv", width=2)
        plot.log("y", panel, values)
    return plot.figure()


def parameters(outcome: Outcome) -> dict[str, np.ndarray]:
    """Each numeric parameter that varies, by trial. A chromosome is given by its RMS."""
    found = {}
    for name, first in outcome.trials[0].params.items():
        values = [trial.params[name] for trial in outcome.trials]
        if isinstance(first, np.ndarray):
            found[f"{name} RMS"] = np.sqrt(np.mean(np.square(values), axis=1))
        elif all(isinstance(value, int | float) for value in values):
            found[name] = np.array(values, dtype=float)
    return {name: values for name, values in found.items() if np.ptp(values)}


def parameter_means(
    outcome: Outcome, *, title: str = "Parameter means by generation", inputs: Sequence[str] = ()
) -> Figure:
    """Each generation's mean score and parameters, within their range.

    What was searched on a logarithmic scale has its geometric mean.
    """
    logarithmic = {name for name, kind in outcome.record["space"] if kind["attributes"].get("log")}
    columns = {outcome.metric: scores(outcome), **parameters(outcome)}
    starts = [members[0] for members in generations(outcome)]
    headings = [parameter_label(name, inputs) for name in columns]
    plot = Plot(title, headings, "generation", columns=3)
    x = np.arange(1, len(starts) + 1)
    for panel, (name, values) in enumerate(columns.items()):
        geometric = name in logarithmic or (not panel and spans_decades(values))
        levels = np.log(values) if geometric else values
        counts = np.add.reduceat(np.isfinite(levels), starts, dtype=int)
        means = np.add.reduceat(np.nan_to_num(levels), starts) / np.where(counts, counts, np.nan)
        ends = (np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts))
        plot.line(panel, "mean", x, np.exp(means) if geometric else means, colour(0))
        plot.band(panel, "range", x, ends, colour(0))
        if geometric:
            plot.log("y", panel, values)
    return plot.figure()


def histogram(
    values: ArrayLike, *, title: str, x: str, references: Mapping[str, float] | None = None
) -> Figure:
    """Count the finite values, with vertical `references`; by their log10 if they span decades."""
    finite, references = np.asarray(values, dtype=float), dict(references or {})
    finite = finite[np.isfinite(finite)]
    if spans_decades(np.append(finite, list(references.values()))):
        finite, x = np.log10(finite), f"log10 {x}"
        references = {name: np.log10(value) for name, value in references.items()}
    counts, edges = np.histogram(finite, bins=40)
    plot = Plot(title, ["count"], x)
    middles = (edges[1:] + edges[:-1]) / 2
    plot.trace(0, "", type="bar", x=middles.tolist(), y=counts.tolist())
    _draw_references(plot, "x", references, 1)
    return plot.figure()
