"""How a model answers a step in each input."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from plotly.graph_objects import Figure

from esn_core import Array, DivergenceWarning, Model

from ._plot import GREY, Plot, colour
from ._prediction_plot import with_unit

_SETTLING, _LONGEST = 500, 300
_MARGIN = 0.05  # of an output's training range
_MOST_PANELS = 60
_UNSUPPORTED = "not supported by the data"


class Response(NamedTuple):
    """The change that a step makes.

    Attributes:
        size: Of the step, in the input's units; it varies along a recipe, and this is its mean.
        change: Shape (rows, outputs), against the same run without the step.
        supported: Per output, the leading rows for which the training data can vouch.
    """

    size: float
    change: Array
    supported: np.ndarray


def column_names(model: Model) -> tuple[list[str], list[str]]:
    """The names of the inputs and of the outputs, numbered if they have none."""
    inputs = model.inputs or [f"input {k + 1}" for k in range(model.n_inputs)]
    outputs = model.outputs or [f"output {k + 1}" for k in range(model.n_outputs)]
    return list(inputs), list(outputs)


def responses(model: Model, recipe: Array | None = None) -> Iterator[tuple[Response, Response]]:
    """For each input, a step half way to its training maximum, and one to its minimum.

    The steps start from rest at the centre of the inputs, or a third of the way into a `recipe`.
    """
    scaling, n = model.scaling, model.n_inputs
    if recipe is None:
        rows = min(max(model.info.get("horizon", _LONGEST), 30), _LONGEST)
        before, after = (np.tile(scaling.centre[:n], (count, 1)) for count in (_SETTLING, rows))
    else:
        before, after = np.split(recipe, [max(len(recipe) // 3, 1)])
    margin = _MARGIN * (scaling.high - scaling.low)
    low, high = (scaling.low - margin)[n:], (scaling.high + margin)[n:]
    with warnings.catch_warnings(action="ignore", category=DivergenceWarning):
        state = model.simulate(before).state

    def run(inputs: Array) -> tuple[Array, np.ndarray]:
        with warnings.catch_warnings(action="ignore", category=DivergenceWarning):
            outputs = model.simulate(inputs, state=state).outputs.reshape(len(inputs), -1)
        return outputs, np.logical_and.accumulate((low <= outputs) & (outputs <= high)).sum(axis=0)

    level, level_inside = run(after)

    def step(column: int, end: float, learnable: bool) -> Response:
        inputs = after.copy()
        inputs[:, column] = (after[:, column] + end) / 2
        outputs, inside = run(inputs)
        size = float(np.mean(inputs[:, column] - after[:, column]))
        return Response(size, outputs - level, np.minimum(inside, level_inside) * learnable)

    unlike_any_batch = recipe is None and model.info.get("batch_process", False)
    for column, name in enumerate(column_names(model)[0]):
        doubted = unlike_any_batch or name in model.info.get("unlearnable", ())
        learnable = bool(scaling.varies[column]) and not doubted
        yield (
            step(column, scaling.high[column], learnable),
            step(column, scaling.low[column], learnable),
        )


def step_responses(model: Model, recipe: Array | None = None) -> dict[str, Figure]:
    """By output, its response to each input; in a large model, to those that move it most."""
    found, figures = list(responses(model, recipe)), {}
    (inputs, outputs), units = column_names(model), model.info.get("units", {})
    for output, name in enumerate(outputs):
        effects = [max(np.abs(one.change[:, output]).max() for one in pair) for pair in found]
        shown = sorted(np.argsort(effects)[::-1][: max(_MOST_PANELS // len(outputs), 3)].tolist())
        panels = [_heading(with_unit(inputs[column], units), *found[column]) for column in shown]
        title = f"Change in {with_unit(name, units)} after a step in an input"
        if len(shown) < len(inputs):
            title += f": the {len(shown)} strongest of {len(inputs)}"
        plot = Plot(title, panels, "rows after the step", columns=3, points=200)
        for panel, column in enumerate(shown):
            for index, (label, one) in enumerate(zip(("up", "down"), found[column], strict=True)):
                y, last = np.append(0, one.change[:, output]), one.supported[output]
                x = np.arange(len(y))
                if last:
                    plot.line(panel, f"step {label}", x[: last + 1], y[: last + 1], colour(index))
                if last + 1 < len(y):
                    plot.line(panel, _UNSUPPORTED, x[last:], y[last:], GREY, dash="dot")
            if panel:
                plot.axis("y", panel)["matches"] = "y"
        figures[name] = plot.figure()
    return figures


def _heading(name: str, up: Response, down: Response) -> str:
    return f"{name}: " + (
        f"{up.size:+.3g}, {down.size:+.3g}" if up.size or down.size else "constant"
    )
