"""The unseen free runs against time. The dashboard uses this too, so it loads no plotly."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from studies._results._summary import Summary
from studies._results._verdict import baseline_label

from ._plot import GREY, INK, Plot, colour, plain

_POINTS = 80_000  # in one figure, which keeps a page small and quick
_MEASURED = "#a9aeb6"  # wide and pale, so that it shows under a prediction that matches it
_MOST_MARKED_BATCHES = 12
_SHORTEST_SEPARATE_RUN = 5


class Columns(NamedTuple):
    """What the predictions' columns are called. `baselines` gives each one's label."""

    inputs: Sequence[str]
    outputs: Sequence[str]
    units: Mapping[str, str]
    time_column: str | None
    baselines: Mapping[str, str]


def with_unit(name: str, units: Mapping[str, str]) -> str:
    """A column's name with its unit, unless the name already holds that."""
    unit = units.get(name)
    return name if not unit or f"{unit})" in name or f"{unit}]" in name else f"{name} ({unit})"


def prediction_plot(
    summary: Summary,
    predictions: Mapping[str, np.ndarray],
    *,
    title: str = "",
    brief: bool = False,
) -> Plot:
    """A result's unseen runs."""
    labels = {name: baseline_label(summary, name) for name in summary.baselines}
    columns = Columns(summary.inputs, summary.outputs, summary.units, summary.time_column, labels)
    usual = f"Unseen data, in free run with a horizon of {summary.horizon:,} rows"
    title = title or ("Unseen free run" if brief else usual)
    return runs_plot(columns, predictions, title, brief=brief)


def runs_plot(
    columns: Columns, predictions: Mapping[str, np.ndarray], title: str, *, brief: bool = False
) -> Plot:
    """Each output with its errors, then the inputs; if `brief`, only the first two outputs."""
    rows = separate_runs(predictions)
    shown = {name: values[rows] for name, values in predictions.items()}
    outputs = [with_unit(name, columns.units) for name in columns.outputs]
    inputs = [f"input: {with_unit(name, columns.units)}" for name in columns.inputs]
    if brief:
        panels = outputs = outputs[:2]
        heights, points = [260 // len(outputs)] * len(outputs), 400
    else:
        panels = [p for name in outputs for p in (name, f"error in {name}: predicted − measured")]
        panels, heights = panels + inputs, [230, 100] * len(outputs) + [80] * len(inputs)
        points = min(4000, _POINTS // (10 * len(outputs) + len(inputs)))
    x, x_name = time_axis(columns, shown)
    plot = Plot(title, panels, x_name, heights=heights, points=points)
    pieces = _pieces(shown)
    for output in range(len(outputs)):
        panel = output if brief else 2 * output
        _draw_output(plot, panel, x, {k: v[:, output] for k, v in _columns(shown).items()}, pieces)
        if not brief:
            _draw_error(plot, panel + 1, x, shown, output, pieces)
            for index, (name, label) in enumerate(columns.baselines.items()):
                y = shown[name][:, output]
                plot.line(panel, label, x, y, colour(index + 2), pieces=pieces, hidden=True)
        _mark_batches(plot, panel, x, shown["batch"])
    for column in range(0 if brief else len(inputs)):
        plot.line(2 * len(outputs) + column, "", x, shown["inputs"][:, column], GREY, pieces=pieces)
    return plot


def _columns(shown: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {key: shown[key] for key in ("measured", "predicted", "low", "high") if key in shown}


def separate_runs(predictions: Mapping[str, np.ndarray]) -> np.ndarray:
    """The positions of whole runs that do not overlap, taking the earliest first."""
    row, batch = predictions["row"], predictions["batch"]
    runs = np.split(np.arange(len(row)), np.flatnonzero(np.diff(predictions["run"])) + 1)
    kept = runs[:1]
    for run in runs[1:]:
        first, last = run[0], kept[-1][-1]
        if batch[first] != batch[last] or not row[kept[-1][0]] < row[first] <= row[last]:
            kept.append(run)
    return np.concatenate(kept)


def _pieces(shown: Mapping[str, np.ndarray]) -> np.ndarray:
    """Numbers the stretches that one line joins: runs, or batches if runs are a few rows long."""
    if shown["step"].max() >= _SHORTEST_SEPARATE_RUN:
        return shown["run"]
    return np.unique(shown["batch"], return_inverse=True)[1]


def time_axis(columns: Columns, shown: Mapping[str, np.ndarray]) -> tuple[np.ndarray, str]:
    """Time if it only advances, else the row in the table, else a count over the batches."""
    time, row = shown.get("time"), shown["row"]
    one_batch = len(np.unique(shown["batch"])) == 1
    if time is not None and (time[1:] > time[:-1]).all() and (one_batch or _is_compact(time)):
        return time, with_unit(columns.time_column or "time", columns.units)
    if one_batch and (row[1:] > row[:-1]).all():
        return row, "row"
    return np.arange(1, len(row) + 1), "unseen rows, one batch after another"


def _is_compact(time: np.ndarray) -> bool:
    """Whether the rows fill at least half of their time span, and the pauses the rest."""
    steps = np.diff(time).astype(float)
    return bool(steps.sum() <= 2 * np.median(steps) * len(steps))


def _draw_output(
    plot: Plot, panel: int, x: np.ndarray, y: Mapping[str, np.ndarray], pieces: np.ndarray
) -> None:
    if "low" in y:
        plot.band(panel, "90 % interval", x, (y["low"], y["high"]), colour(1), pieces=pieces)
    if _is_sparse(y["measured"]):
        plot.dots(panel, "measured (samples)", x, y["measured"], INK)
    else:
        plot.line(panel, "measured", x, y["measured"], _MEASURED, pieces=pieces, width=3.5)
    if np.isnan(y["predicted"]).all():
        plot.label(panel, "no prediction: the run diverged", x=1, font={"color": colour(1)})
    plot.line(panel, "predicted", x, y["predicted"], colour(1), pieces=pieces)


def _draw_error(
    plot: Plot,
    panel: int,
    x: np.ndarray,
    shown: Mapping[str, np.ndarray],
    output: int,
    pieces: np.ndarray,
) -> None:
    y = {key: values[:, output] for key, values in _columns(shown).items()}
    if "low" in y:
        ends = (y["predicted"] - y["high"], y["predicted"] - y["low"])
        plot.band(panel, "90 % interval", x, ends, colour(1), pieces=pieces)
    if _is_sparse(y["measured"]):
        plot.dots(panel, "", x, y["predicted"] - y["measured"], colour(0))
    else:
        plot.line(panel, "", x, y["predicted"] - y["measured"], colour(0), pieces=pieces, width=1)
    plot.axis("y", panel).update(zeroline=True, zerolinecolor=GREY)


def _is_sparse(measured: np.ndarray) -> bool:
    """Whether a line would hide measurements, as it does one that has no measured neighbour."""
    known = np.pad(~np.isnan(measured), 1)
    return bool((known[1:-1] & ~known[:-2] & ~known[2:]).sum() > 0.02 * known.sum())


def _mark_batches(plot: Plot, panel: int, x: np.ndarray, batch: np.ndarray) -> None:
    starts = np.flatnonzero(np.append(True, batch[1:] != batch[:-1]))
    if 1 < len(starts) <= _MOST_MARKED_BATCHES:
        for start in starts.tolist():
            plot.rule(panel, "", "x", x[start])
            text = {"text": plain(batch[start][:16]), "font": {"size": 11, "color": GREY}}
            place = {"textposition": "end", "textangle": 0, "xanchor": "left", "yanchor": "top"}
            plot.layout["shapes"][-1]["label"] = text | place
