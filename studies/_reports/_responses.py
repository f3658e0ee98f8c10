"""How a model answers a step in each input."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from plotly.graph_objects import Figure

from esn_core import Array, Model, sample_time, time_unit, typical_point

from ._plot import Plot, colour
from ._prediction_plot import with_unit

_SETTLING = 500
_MARGIN = 0.05  # of an output's training range
_MOST_PANELS = 60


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


def most_panels(model: Model) -> int:
    """How many inputs get a panel in each output's figure."""
    return max(_MOST_PANELS // model.n_outputs, 3)


def strongest(effects: Sequence[float], most: int) -> tuple[list[int], str]:
    """The inputs to show, in their order, and the end of a title that says if any are left out."""
    shown = sorted(np.argsort(effects)[::-1][:most].tolist())
    return shown, f": the {most} strongest of {len(effects)}" if most < len(effects) else ""


def responses(
    model: Model, recipe: Array | None = None, rows: int = 300
) -> Iterator[tuple[Response, Response]]:
    """For each input, a step half way to its training maximum, and one to its minimum.

    The steps start from rest at the typical inputs and last `rows`, or else a third of the way
    into a `recipe`.
    """
    scaling, n = model.scaling, model.n_inputs
    if recipe is None:
        point = typical_point(model)
        before, after = (np.tile(point, (count, 1)) for count in (max(_SETTLING, 2 * rows), rows))
    else:
        before, after = np.split(recipe, [max(len(recipe) // 3, 1)])
    margin = _MARGIN * (scaling.high - scaling.low)
    if recipe is None:  # an integrator drifts while it waits, and acts alike at any level
        margin[n:][model.integrates] = np.inf
    low, high = (scaling.low - margin)[n:], (scaling.high + margin)[n:]
    state = model.simulate(before, warn=False).state

    def run(inputs: Array) -> tuple[Array, np.ndarray]:
        outputs = model.simulate(inputs, state=state, warn=False).outputs.reshape(len(inputs), -1)
        return outputs, np.logical_and.accumulate((low <= outputs) & (outputs <= high)).sum(axis=0)

    level, level_inside = run(after)

    def step(column: int, end: float, learnable: bool) -> Response:
        inputs = after.copy()
        inputs[:, column] = (after[:, column] + end) / 2
        outputs, inside = run(inputs)
        size = float(np.mean(inputs[:, column] - after[:, column]))
        return Response(size, outputs - level, np.minimum(inside, level_inside) * learnable)

    unlike_any_batch = recipe is None and model.info.get("batch_process", False)
    entangled = {*model.info.get("unlearnable", ()), *model.info.get("moved_together", ())}
    for column, name in enumerate(model.column_names[0]):
        doubted = unlike_any_batch or name in entangled
        learnable = bool(scaling.varies[column]) and not doubted
        yield (
            step(column, scaling.high[column], learnable),
            step(column, scaling.low[column], learnable),
        )


def step_responses(model: Model, recipe: Array | None, rows: int) -> dict[str, Figure]:
    """By output, its response to each input; in a large model, to those that move it most."""
    found, figures = list(responses(model, recipe, rows)), {}
    (inputs, outputs), units = model.column_names, model.info.get("units", {})
    step, unit = sample_time(model), time_unit(model)
    x_name = f"time after the step ({unit})" if unit else "time after the step"
    for output, name in enumerate(outputs):
        effects = [max(np.abs(one.change[:, output]).max() for one in pair) for pair in found]
        shown, which = strongest(effects, most_panels(model))
        panels = [_heading(with_unit(inputs[column], units), *found[column]) for column in shown]
        title = f"Change in {with_unit(name, units)} after a step in an input{which}"
        plot = Plot(title, panels, x_name, columns=3, points=200)
        for panel, column in enumerate(shown):
            for index, (label, one) in enumerate(zip(("up", "down"), found[column], strict=True)):
                y, last = np.append(0, one.change[:, output]), one.supported[output]
                x = step * np.arange(len(y))
                if last:
                    plot.line(panel, f"step {label}", x[: last + 1], y[: last + 1], colour(index))
                if last + 1 < len(y):
                    doubted = f"step {label}, unsupported"
                    plot.line(panel, doubted, x[last:], y[last:], colour(index), dash="dot")
            if panel:
                plot.axis("y", panel)["matches"] = "y"
        figures[name] = plot.figure()
    return figures


def _heading(name: str, up: Response, down: Response) -> str:
    return f"{name}: " + (
        f"{up.size:+.3g}, {down.size:+.3g}" if up.size or down.size else "constant"
    )
