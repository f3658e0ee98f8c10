"""The report on how a model answers its inputs: gains and times, steps, rest and frequencies."""

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from esn_core import Array, Description, Model, frequency_response

from ._plot import COLOURS, INK, Plot, colour
from ._prediction_plot import with_unit
from ._responses import most_panels, step_responses, strongest
from ._section import Section

_TITLE = "Dynamics"
_SHORTEST, _USUAL, _LONGEST = 30, 300, 5000  # rows of a step response
_SETTLED = 5  # time constants
_FREQUENCIES, _FASTEST = 200, 3.0  # radians per row, just short of Nyquist's π
_LEAST_PHASE = -540  # degrees; a dead time's goes on falling, and would flatten the other lines


def dynamics(model: Model, recipe: Array | None) -> tuple[Section, dict[str, Figure]]:
    """The section, and its figures by name. A batch process is stepped along its `recipe`."""
    start = "from rest at the typical inputs"
    if recipe is not None:
        start = "a third of the way into the first unseen batch"
    steps = (
        "In the figures of steps, each input moves half way to its training maximum, and to its "
        f"minimum, {start}. A line is dotted where the log cannot support it: the input never "
        "moved, moved with others or was the same in every batch; the output has left its "
        "training range; or a batch process is held at rest."
    )
    try:
        description = model.describe()
    except ValueError as reason:  # the network has no general form, or is too large
        figures = {f"steps: {k}": v for k, v in step_responses(model, recipe, _USUAL).items()}
        return Section(_TITLE, [str(reason), steps], figures=list(figures.values())), figures

    rows = _rows_to_settle(description)
    kinds = {"steps": step_responses(model, recipe, rows)}
    if recipe is None:  # a batch never rests, so curves of rest would only mislead
        kinds["steady"] = _steady_curves(model, description)
        kinds["frequency"] = _frequency_responses(model, description, rows)
    figures = {
        f"{kind}: {output}": found[output]
        for output in description.responses
        for kind, found in kinds.items()
        if output in found
    }
    point = ", ".join(description.quantity(*pair) for pair in description.at.items())
    text = [
        f"The tables are for a small step from rest at {point}, as esn describe gives them. "
        + description.key,
        *description.doubts,
        *description.notes,
        steps,
    ]
    tables = {}
    for output in description.responses:
        head, *cells = description.table(output)
        tables[f"Gains and times: {description.heading(output)}"] = pd.DataFrame(
            cells, columns=head
        )
    return Section(_TITLE, text, tables, list(figures.values())), figures


def _effects(description: Description, output: str) -> list[float]:
    """How far each input moves an output at rest, over its range."""
    curves = (np.array(one.curve.output, float) for one in description.responses[output].values())
    return [float(np.ptp(y[np.isfinite(y)])) if np.isfinite(y).any() else 0.0 for y in curves]


def _rows_to_settle(description: Description) -> int:
    """How long the slowest of the outputs' strongest responses takes, ringing included."""
    times = []
    for output, row in description.responses.items():
        one = list(row.values())[int(np.argmax(_effects(description, output)))]
        if one.time_constant is not None:
            ringing = 1 + _SETTLED * min(one.overshoot or 0, 1)
            times.append(((one.dead_time or 0) + _SETTLED * one.time_constant) * ringing)
    rows = 1.2 * max(times) / description.sample_time if times else _USUAL
    return int(np.clip(rows, _SHORTEST, _LONGEST))


def _steady_curves(model: Model, description: Description) -> dict[str, Figure]:
    """By output, where it rests as each input goes over its range."""
    figures, units, inputs = {}, description.units, list(description.at)
    for output, row in description.responses.items():
        effects = _effects(description, output)
        shown, which = strongest(effects, most_panels(model))
        if not (names := [inputs[column] for column in shown if effects[column]]):
            continue
        subject = with_unit(output, units)
        if output in description.integrating:
            subject = f"The change in {subject} per {description.per_time}"
        title = f"{subject} at rest, over each input's range{which}"
        x = [with_unit(name, units) for name in names]
        plot = Plot(title, [""] * len(names), x, columns=3, heights=[190] * len(names))
        for panel, name in enumerate(names):
            curve, level = row[name].curve, description.steady_state[output]
            y, supported = np.array(curve.output, float), np.array(curve.seen) & row[name].supported
            if not supported.all():
                plot.line(panel, "unsupported", curve.input, y, colour(0), dash="dot")
            if supported.any():
                plot.line(
                    panel,
                    "at rest",
                    curve.input,
                    np.where(supported, y, np.nan),
                    colour(0),
                    width=2.5,
                )
            if level is not None:
                plot.dots(panel, "typical point", [description.at[name]], [level], INK, size=7)
            if panel:
                plot.axis("y", panel)["matches"] = "y"
        figures[output] = plot.figure()
    return figures


def _frequency_responses(model: Model, description: Description, rows: int) -> dict[str, Figure]:
    """By output, a Bode plot with a line for each of its strongest inputs."""
    inputs, point = list(description.at), np.array(list(description.at.values()))
    omega = np.geomspace(0.2 / rows, _FASTEST, _FREQUENCIES) / description.sample_time
    try:
        gains = frequency_response(model, point, omega)
    except ValueError:  # there is no steady state, which the description's notes say
        return {}
    figures = {}
    for index, (output, row) in enumerate(description.responses.items()):
        sizes = np.abs(gains[:, index])
        effects = sizes.max(axis=0) * model.scaling.spread[: len(inputs)]
        shown, which = strongest(effects.tolist(), len(COLOURS))
        if not (shown := [column for column in shown if sizes[:, column].all()]):
            continue
        title = f"Frequency response of {with_unit(output, description.units)}{which}"
        panels = ["gain, for a unit of the input", "phase in degrees"]
        plot = Plot(
            title,
            panels,
            f"radians per {description.per_time}",
            columns=2,
            linked=True,
            heights=[220, 220],
        )
        for number, column in enumerate(shown):
            response = row[inputs[column]]
            dash = "solid" if response.supported else "dot"
            phase = _phase(gains[:, index, column], omega, response.dead_time or 0)
            for panel, y in enumerate((sizes[:, column], phase)):
                plot.line(panel, inputs[column], omega, y, colour(number), dash=dash)
        for letter, panel, values in (("x", 0, omega), ("x", 1, omega), ("y", 0, sizes[:, shown])):
            plot.log(letter, panel, values)
        figures[output] = plot.figure()
    return figures


def _phase(gains: np.ndarray, omega: Array, dead_time: float) -> Array:
    """In degrees. The dead time is taken out meanwhile, as it turns too fast to be unwrapped."""
    turned = np.unwrap(np.angle(gains * np.exp(1j * omega * dead_time))) - omega * dead_time
    return np.where(np.degrees(turned) < _LEAST_PHASE, np.nan, np.degrees(turned))
