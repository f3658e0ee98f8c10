"""What the unseen errors depend on: the horizon, their own past, and the inputs."""

from collections.abc import Mapping

import numpy as np
from plotly.graph_objects import Figure
from threadpoolctl import threadpool_limits

from esn_core import Array
from studies._results._summary import Summary
from studies._results._verdict import baseline_label

from ._plot import GREY, Plot, colour
from ._prediction_plot import separate_runs, with_unit

_LAGS, _MOST_LAGS, _FEWEST_PAIRS, _MOST_INPUTS = 50, 300, 8, 8
_MANY_RUNS = 10


def rmse_by_step(errors: Array, step: np.ndarray, bins: int) -> tuple[Array, Array]:
    """The mean step and the RMSE in each of some equal stretches of the horizon that has errors.

    >>> rmse_by_step(np.array([3.0, 1, -3, np.nan]), np.array([1, 2, 1, 2]), bins=2)
    (array([1., 2.]), array([3., 1.]))
    """
    known = ~np.isnan(errors)
    stretch = ((step - 1) * bins // step.max())[known]
    counts = np.bincount(stretch)
    middle, square = (
        np.bincount(stretch, values)[counts > 0] / counts[counts > 0]
        for values in (step[known], errors[known] ** 2)
    )
    return middle, np.sqrt(square)


def error_by_horizon(summary: Summary, predictions: Mapping[str, np.ndarray]) -> Figure:
    """The RMSE against the rows since a run began, beside the baselines'."""
    panels = [f"RMSE of {with_unit(name, summary.units)}" for name in summary.outputs]
    plot = Plot("Error against horizon", panels, "rows into the free run", columns=2)
    rivals = {name: baseline_label(summary, name) for name in summary.baselines}
    bins = 100 if summary.runs >= _MANY_RUNS else 20
    for output in range(len(panels)):
        drawn = []
        for index, (key, label) in enumerate({"predicted": "predicted", **rivals}.items(), 1):
            errors = predictions[key][:, output] - predictions["measured"][:, output]
            x, rmse = rmse_by_step(errors, predictions["step"], bins)
            plot.line(output, label, x, rmse, colour(index), width=1.5 if key in rivals else 2.5)
            drawn.append(rmse)
        plot.log("y", output, np.concatenate(drawn))
    return plot.figure()


def lagged_correlation(later: Array, earlier: Array, run: np.ndarray, lags: int) -> Array:
    """Correlate `later` (rows,) with the past of `earlier` (rows, columns), within each run.

    Returns:
        Shape (lags + 1, columns); NaN where a column is constant or few pairs are measured.
    """
    both = np.ma.masked_invalid(np.ascontiguousarray([later, *earlier.T]))  # a row for each
    known = ~np.ma.getmaskarray(both) * 1.0
    centred = (both - both.mean(axis=1, keepdims=True)).filled(0.0)
    centred[np.ma.filled(both.max(axis=1) == both.min(axis=1), True)] = 0
    squares, found = centred**2, np.full((lags + 1, earlier.shape[1]), np.nan)
    for lag in range(min(lags + 1, len(run))):
        end = len(run) - lag
        paired = known[0, lag:] * (run[lag:] == run[:end])
        scale = (known[1:, :end] @ (paired * squares[0, lag:])) * (squares[1:, :end] @ paired)
        enough = (known[1:, :end] @ paired >= _FEWEST_PAIRS) & (scale > 0)
        products = centred[1:, :end] @ (paired * centred[0, lag:])
        found[lag, enough] = products[enough] / np.sqrt(scale[enough])
    return found


def correlations(summary: Summary, predictions: Mapping[str, np.ndarray]) -> Figure:
    """Each output's errors against their own past, and that of the inputs they follow most."""
    rows, inputs = separate_runs(predictions), summary.inputs
    errors = (predictions["predicted"] - predictions["measured"])[rows]
    run, driving = predictions["run"][rows], predictions["inputs"][rows]
    kinds = ["autocorrelation", "correlation with earlier inputs"][: 1 + bool(inputs)]
    panels = [f"{name}: {kind}" for name in summary.outputs for kind in kinds]
    title = "What the errors are correlated with"
    if len(inputs) > _MOST_INPUTS:
        title += f": the {_MOST_INPUTS} strongest of {len(inputs)} inputs"
    plot = Plot(title, panels, "lag in rows", columns=2)
    found = []
    for error in errors.T:
        gap = len(error) // max(np.isfinite(error).sum(), 1)
        lags = min(max(_LAGS, 5 * gap), _MOST_LAGS, summary.horizon // 2)
        with threadpool_limits(1):  # on a busy machine, threads mostly wait for each other
            found.append(lagged_correlation(error, np.column_stack([error, driving]), run, lags))
    strength = np.nan_to_num(np.abs(np.vstack(found)[:, 1:])).max(axis=0)
    strongest = np.sort(np.argsort(-strength)[:_MOST_INPUTS]).tolist()
    for output, table in enumerate(found):
        first = output * len(kinds)
        lines = [(first, "", 0, GREY)]
        lines += [(first + 1, inputs[c], c + 1, colour(i)) for i, c in enumerate(strongest)]
        for panel, name, column, color in lines:
            at = np.flatnonzero(np.isfinite(table[:, column]))
            plot.line(panel, name, at, table[at, column], color, width=2)
            plot.axis("y", panel).update(range=[-1.05, 1.05], zeroline=True, zerolinecolor=GREY)
    return plot.figure()
