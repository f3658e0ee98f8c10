"""The unseen free runs against time. The dashboard uses this too, so it loads no plotly."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from studies._results._summary import Summary
from studies._results._verdict import baseline_label

from ._grid import plain
from ._plot import GREY, INK, Plot, colour

_POINTS = 80_000  # in one figure, which keeps a page small and quick
_MEASURED = "#a9aeb6"  # wide and pale, so that it shows under a prediction that matches it
_MOST_MARKED_BATCHES = 12
_LETTERS_ACROSS, _LINES_ACROSS = 32, 16  # of a batch's label, level or upright, on a phone's axis
_MOST_STACKED = 6  # panels in one figure, which a screen then shows whole
_SHORTEST_SEPARATE_RUN = 5


class Columns(NamedTuple):
    """What the predictions' columns are called. `baselines` gives each one's label."""

    inputs: Sequence[str]
    outputs: Sequence[str]
    units: Mapping[str, str]
    time_column: str | None
    baselines: Mapping[str, str]
    trusted: Mapping[str, bool] | None = None

    @classmethod
    def of(cls, summary: Summary) -> "Columns":
        labels = {name: baseline_label(summary, name) for name in summary.baselines}
        names = summary.inputs, summary.outputs, summary.units, summary.time_column
        return cls(*names, labels, summary.trusted)


def with_unit(name: str, units: Mapping[str, str]) -> str:
    """A column's name with its unit, unless the name already holds that."""
    unit = units.get(name)
    return name if not unit or f"{unit})" in name or f"{unit}]" in name else f"{name} ({unit})"


def prediction_plots(
    summary: Summary, predictions: Mapping[str, np.ndarray], *, title: str = ""
) -> dict[str, Plot]:
    """A result's unseen runs."""
    title = title or f"Unseen data, in free run with a horizon of {summary.horizon:,} rows"
    return Runs(Columns.of(summary), predictions).plots(title)


class _Panel(NamedTuple):
    kind: Literal["output", "brief output", "error", "input"]
    column: int


class Runs:
    """The runs that do not overlap, on one time axis.

    Args:
        fails_from: By output, a row to mark as that from which the model no longer holds.
    """

    def __init__(
        self,
        columns: Columns,
        predictions: Mapping[str, np.ndarray],
        fails_from: Mapping[str, int] | None = None,
    ) -> None:
        rows = separate_runs(predictions)
        self._columns, self._fails_from = columns, fails_from or {}
        self._shown = {name: values[rows] for name, values in predictions.items()}

    def plots(self, title: str) -> dict[str, Plot]:
        """Each output with its errors, then the inputs. Too many for one figure become three."""
        count, n_inputs = len(self._columns.outputs), len(self._columns.inputs)
        outputs = [_Panel("output", column) for column in range(count)]
        errors = [_Panel("error", column) for column in range(count)]
        inputs = [_Panel("input", column) for column in range(n_inputs)]
        if len(np.unique(self._shown["run"])) > len(np.unique(self._shown["batch"])):
            shape = "stretch" if inputs else "wedge"
            title += f". Each {shape} is a new forecast, from the measurements before it"
        draw = partial(self._plot, points=min(4000, _POINTS // (10 * count + n_inputs)))
        if 2 * count + n_inputs <= _MOST_STACKED:
            paired = [panel for pair in zip(outputs, errors, strict=True) for panel in pair]
            return {"prediction": draw(title, paired + inputs, [210, 90] * count + [70] * n_inputs)}
        heights, across = [max(420 // count, 130)] * count, 1 if count <= _MOST_STACKED else 2
        plots = {
            "prediction": draw(title, outputs, heights, across),
            "errors": draw("The errors of those runs", errors, [100] * count, 2),
        }
        if inputs:
            plots["inputs"] = draw("The inputs of those runs", inputs, [80] * n_inputs, 2)
        return plots

    def brief(self, title: str) -> Plot:
        """The first two outputs alone."""
        panels = [_Panel("brief output", k) for k in range(min(len(self._columns.outputs), 2))]
        return self._plot(title, panels, [240] if len(panels) == 1 else [90, 90], points=400)

    def _plot(
        self, title: str, panels: list[_Panel], heights: list[int], across: int = 1, *, points: int
    ) -> Plot:
        columns, shown, pieces = self._columns, self._shown, _pieces(self._shown)
        (x, x_name), headings = _time_axis(columns, shown), list(map(self._heading, panels))
        plot = Plot(
            title, headings, x_name, columns=across, heights=heights, linked=True, points=points
        )
        for panel, (kind, column) in enumerate(panels):
            if kind == "input":
                plot.line(panel, "", x, shown["inputs"][:, column], GREY, pieces=pieces)
                continue
            if kind == "error":
                _draw_error(plot, panel, x, shown, column, pieces)
            else:
                y = {key: values[:, column] for key, values in _columns(shown).items()}
                _draw_output(plot, panel, x, y, pieces)
                _mark_batches(plot, panel, x, shown["batch"])
            for index, name in enumerate(columns.baselines if kind == "output" else (), 2):
                label, rival = columns.baselines[name], shown[name][:, column]
                plot.line(panel, label, x, rival, colour(index), pieces=pieces, hidden=True)
            for at in x[shown["row"] == self._fails_from.get(columns.outputs[column])]:
                plot.rule(panel, "fails from here", "x", at, INK)
        return plot

    def _heading(self, panel: _Panel) -> str:
        columns, (kind, column) = self._columns, panel
        if kind == "input":
            return f"input: {with_unit(columns.inputs[column], columns.units)}"
        heading = with_unit(name := columns.outputs[column], columns.units)
        if kind == "error":
            return f"error in {heading}: predicted − measured"
        if np.isnan(self._shown["predicted"][:, column]).all():
            return f"{heading}: no prediction, as the run diverged"
        if columns.trusted:
            return f"{heading}: {'trusted' if columns.trusted[name] else 'not trusted'}"
        return heading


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


def _time_axis(columns: Columns, shown: Mapping[str, np.ndarray]) -> tuple[np.ndarray, str]:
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
        shares = np.diff(starts, append=len(batch)) / len(batch)
        for start, share in zip(starts.tolist(), shares, strict=True):
            plot.rule(panel, "", "x", x[start])
            if share * _LINES_ACROSS >= 1:
                name = batch[start][:16]
                angle = 0 if len(name) <= share * _LETTERS_ACROSS else 90
                text = {"text": plain(name), "font": {"size": 11, "color": GREY}}
                place = {"textposition": "end", "textangle": angle, "xanchor": "left"}
                place["yanchor"] = "bottom" if angle else "top"
                plot.layout["shapes"][-1]["label"] = text | place
