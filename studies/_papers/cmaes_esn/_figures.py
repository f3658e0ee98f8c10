"""The figures that are particular to the CMA-ES-ESN paper."""

from collections.abc import Mapping

import numpy as np
from plotly.graph_objects import Figure

from studies._methods._sweep import Sweep
from studies._reports._figures import scores
from studies._reports._plot import GREY, INK, Plot, colour
from studies._reports._prediction_plot import with_unit
from studies._results._result import StoredResult

from ._objective import SELECTION, SELECTION_DIVERGED


def sweep_figure(found: Sweep, title: str) -> Figure:
    """The fitness and the selection error against each parameter. Gaps are runs that diverged."""
    names = list(found.curves)
    plot = Plot(title, ["log10 MSE, scaled"] * len(names), names, columns=3)
    for panel, (name, curve) in enumerate(found.curves.items()):
        x = [trial.params[name] for trial in curve.trials]
        train = scores(curve)
        selection = np.array([trial.metrics[SELECTION] for trial in curve.trials])
        selection[[bool(trial.metrics[SELECTION_DIVERGED]) for trial in curve.trials]] = np.nan
        for index, (label, y) in enumerate({"train": train, "selection": selection}.items()):
            plot.line(panel, label, x, y, colour(index))
            plot.dots(panel, label, x, y, colour(index))
        plot.rule(panel, "best found", "x", found.centre[name])
    return plot.figure()


def predictions_figure(results: Mapping[str, StoredResult], title: str) -> Figure:
    """Several methods' free runs over the same unseen rows, and below each output their errors."""
    first = next(iter(results.values()))
    names = first.summary.outputs
    outputs = [with_unit(name, first.summary.units) for name in names]
    panels = [text for name in outputs for text in (name, f"error in {name}: predicted − measured")]
    x, x_name = _clock(first)
    plot = Plot(title, panels, x_name, heights=[220, 140] * len(names))
    for output, measured in enumerate(first.predictions["measured"].T):
        plot.line(2 * output, "measured", x, measured, INK, width=2.5)
        for index, (label, result) in enumerate(results.items()):
            predicted = result.predictions["predicted"][:, output]
            if result.summary.diverged:
                label += " (diverged)"
            plot.line(2 * output, label, x, predicted, colour(index))
            plot.line(2 * output + 1, label, x, predicted - measured, colour(index))
    return plot.figure()


def inputs_figure(result: StoredResult, title: str) -> Figure:
    """The inputs over the unseen rows."""
    names = [with_unit(name, result.summary.units) for name in result.summary.inputs]
    x, x_name = _clock(result)
    plot = Plot(title, names, x_name, heights=[max(80, 160 // len(names))] * len(names))
    for panel, values in enumerate(result.predictions["inputs"].T):
        plot.line(panel, "", x, values, GREY)
    return plot.figure()


def _clock(result: StoredResult) -> tuple[np.ndarray, str]:
    if "time" in result.predictions:
        return result.predictions["time"], with_unit("time", result.summary.units)
    return result.predictions["step"], "steps of free run"
