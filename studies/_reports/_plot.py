"""A grid of panels in plotly's JSON form, built without plotly.

Every stored result gets a figure for the dashboard, and loading plotly's validators would cost
more than a short search.
"""

import copy
import json
import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ._grid import LEFT, RIGHT, WIDTHS, Grid, axis_id, plain, wrapped

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c6d31")
INK, GREY = "#222222", "#8a8f98"
_LONGEST_ENTRY = 240  # pixels of a legend's text on one line, which a phone can show
_FEW_TICKS = 8
_AXIS = {
    "gridcolor": "#ebedf0",
    "linecolor": "#b8bcc4",
    "showline": True,
    "zeroline": False,
    "automargin": True,
    "exponentformat": "e",
    "minexponent": 4,
}
# By the milliseconds between ticks. plotly's own labels, with the year, run into each other.
_DATES = {
    "hoverformat": "%Y-%m-%d %H:%M:%S",
    "tickformatstops": [
        {"dtickrange": [None, 999], "value": "%H:%M:%S.%L<br>%b %-d"},
        {"dtickrange": [1000, 59_999], "value": "%H:%M:%S<br>%b %-d"},
        {"dtickrange": [60_000, 86_399_999], "value": "%H:%M<br>%b %-d"},
        {"dtickrange": [86_400_000, None], "value": "%b %-d<br>%Y"},
    ],
}


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def peaks(values: np.ndarray, most: int) -> np.ndarray:
    """Return about `most` positions: the ends, and the extremes of each short stretch.

    >>> peaks(np.array([0, 0, 9, 0, 0, 0, -9, 0, 0]), 2).tolist()
    [0, 2, 6, 8]
    """
    if (count := len(values)) <= most:
        return np.arange(count)
    width = math.ceil(count / max(most // 2, 1))
    padded = np.append(values, np.full(-count % width, np.nan)).reshape(-1, width)
    known, starts = np.isfinite(padded), np.arange(0, count, width)
    lowest = np.where(known, padded, np.inf).argmin(axis=1)
    highest = np.where(known, padded, -np.inf).argmax(axis=1)
    return np.unique(np.concatenate([[0, count - 1], starts + lowest, starts + highest]))


def spans_decades(values: ArrayLike) -> bool:
    """Whether a logarithmic axis can show these values, and shows them better."""
    finite = np.asarray(values, dtype=float)
    finite = finite[np.isfinite(finite)]
    return bool(len(finite) and finite.min() > 0 and finite.max() > 20 * finite.min())


def _listed(values: ArrayLike) -> list[Any]:
    """JSON values, with None for a gap, and no more digits than a deep zoom can show."""
    array = np.asarray(values)
    if array.dtype.kind == "M":
        return [None if text == "NaT" else text for text in np.datetime_as_string(array).tolist()]
    if array.dtype.kind != "f":
        return array.tolist()
    finite, digits = array[np.isfinite(array)], 6
    if len(finite) and (span := np.ptp(finite)):
        digits += max(0, math.ceil(math.log10(np.abs(finite).max() / span)))
    return [float(f"{v:.{digits}g}") if math.isfinite(v) else None for v in array.tolist()]


def _gapped(values: np.ndarray, positions: np.ndarray) -> list[Any]:
    listed = _listed(values)
    for position in positions[::-1].tolist():
        listed.insert(position, None)
    return listed


class Plot:
    """Panels in rows, numbered from 0 in reading order. All text is plain.

    Args:
        title: Stands above all panels.
        panels: Each panel's heading, which names its vertical axis.
        x: The name of the horizontal axes, or a name for each.
        columns: The most panels in a row; a narrow page shows fewer.
        heights: Of each panel, in pixels.
        linked: Whether the horizontal axes zoom together. By default, if `x` names them all and
            they stand in one column.
        points: A longer line is thinned to about this many, keeping its peaks.
    """

    def __init__(
        self,
        title: str,
        panels: Sequence[str],
        x: str | Sequence[str],
        *,
        columns: int = 1,
        heights: Sequence[int] | None = None,
        linked: bool | None = None,
        points: int = 4000,
    ) -> None:
        columns = min(columns, len(panels))
        heights = heights or [280 if len(panels) == columns else 160] * len(panels)
        self._grid, self._points = Grid(panels, x, columns, heights), points
        self._named: dict[str, str] = {}
        self._spans: dict[int, int] = {}
        self.data: list[dict[str, Any]] = []
        self.layout = _layout(title)
        for panel in range(len(panels)):
            self._add_panel(panel)
            if panel and (columns == 1 and isinstance(x, str) if linked is None else linked):
                self.axis("x", panel)["matches"] = "x"

    def _add_panel(self, panel: int) -> None:
        x, y = axis_id("x", panel), axis_id("y", panel)
        self.layout[axis_id("xaxis", panel)] = _AXIS | {"anchor": y, "title": {"standoff": 8}}
        self.layout[axis_id("yaxis", panel)] = _AXIS | {"anchor": x}
        place = {"xref": f"{x} domain", "yref": f"{y} domain", "x": 0, "y": 1, "showarrow": False}
        look = {"xanchor": "left", "yanchor": "bottom", "align": "left", "font": {"size": 13}}
        self.layout["annotations"].append(place | look)

    def axis(self, letter: str, panel: int) -> dict[str, Any]:
        """The settings of a panel's "x" or "y" axis, to be changed in place."""
        return self.layout[axis_id(f"{letter}axis", panel)]

    def log(self, letter: str, panel: int, values: ArrayLike) -> None:
        """Make an axis logarithmic, if that suits the values on it."""
        if spans_decades(values):
            finite = np.asarray(values)[np.isfinite(values)]
            decades = math.log10(finite.max() / finite.min())
            ticks = "D2" if decades < 2.5 else math.ceil(decades / 6)
            self.axis(letter, panel).update(type="log", dtick=ticks, minorloglabels="complete")

    def trace(self, panel: int, name: str, **settings: Any) -> None:
        """Add any trace. Those of one name share an entry in the legend; nameless have none."""
        axes = {"xaxis": axis_id("x", panel), "yaxis": axis_id("y", panel)}
        entry = self._entry(name) | {"legendgroup": plain(name)}
        self.data.append({"type": "scatter", **axes, **entry, **settings})

    def _entry(self, name: str) -> dict[str, Any]:
        """What puts a name into the legend, the first time."""
        if new := bool(name) and name not in self._named:
            self._named[name] = wrapped(name, _LONGEST_ENTRY)
        return {"name": self._named.get(name, ""), "showlegend": new}

    def line(
        self,
        panel: int,
        name: str,
        x: ArrayLike,
        y: ArrayLike,
        color: str,
        *,
        pieces: np.ndarray | None = None,
        hidden: bool = False,
        **style: Any,
    ) -> None:
        """Add a line, broken wherever `pieces` changes. `style` is plotly's, for a line."""
        y = np.asarray(y, dtype=float)
        kept = peaks(y, self._points)
        gaps = np.flatnonzero(np.diff(pieces[kept])) + 1 if pieces is not None else kept[:0]
        self.trace(
            panel,
            name,
            x=_gapped(np.asarray(x)[kept], gaps),
            y=_gapped(y[kept], gaps),
            mode="lines" if len(y) > 1 else "markers",
            line={"color": color, "width": 1.5, **style},
            visible="legendonly" if hidden else True,
        )
        if (across := np.asarray(x)).dtype.kind == "M":
            self.axis("x", panel).update(_DATES)
        elif across.dtype.kind == "i":  # there is no generation 1.5
            self._spans[panel] = max(self._spans.get(panel, 0), np.ptp(across) if len(y) else 0)
            self.axis("x", panel)["dtick"] = 1 if self._spans[panel] < _FEW_TICKS else None

    def dots(
        self, panel: int, name: str, x: ArrayLike, y: ArrayLike, color: str, **style: Any
    ) -> None:
        """Add a marker at each finite value. `style` is plotly's, for a marker."""
        y = np.asarray(y, dtype=float)
        if np.asarray(x).dtype.kind == "M":
            self.axis("x", panel).update(_DATES)
        kept = np.flatnonzero(np.isfinite(y))
        kept = kept[peaks(y[kept], self._points)]
        at = {"x": _listed(np.asarray(x)[kept]), "y": _listed(y[kept])}
        self.trace(panel, name, **at, mode="markers", marker={"color": color, "size": 5, **style})

    def band(
        self,
        panel: int,
        name: str,
        x: ArrayLike,
        ends: tuple[np.ndarray, np.ndarray],
        color: str,
        *,
        pieces: np.ndarray | None = None,
    ) -> None:
        """Shade between a lower and an upper line, apart for each of `pieces`."""
        low, high = ends
        pieces = np.zeros(len(low)) if pieces is None else pieces
        edges = np.flatnonzero(np.diff(pieces))
        kept = np.unique(np.concatenate([peaks(end, self._points // 2) for end in ends]))
        kept = np.union1d(kept, np.append(edges, edges + 1)[: self._points])
        kept = kept[np.isfinite(low[kept]) & np.isfinite(high[kept])]
        parts = np.split(kept, np.flatnonzero(np.diff(pieces[kept])) + 1)
        around = np.concatenate([np.append(part, part[::-1]) for part in parts])
        y = np.concatenate([np.append(high[part], low[part][::-1]) for part in parts])
        gaps = np.cumsum([2 * len(part) for part in parts])[:-1]
        red, green, blue = bytes.fromhex(color[1:])
        fill = {"fill": "toself", "fillcolor": f"rgba({red},{green},{blue},0.18)"}
        at = {"x": _gapped(np.asarray(x)[around], gaps), "y": _gapped(y, gaps)}
        self.trace(panel, name, **at, **fill, mode="lines", line={"width": 0}, hoverinfo="skip")

    def rule(self, panel: int, name: str, letter: str, value: Any, color: str = GREY) -> None:
        """Draw a dashed line across a panel, at a value on its "x" or "y" axis."""
        other, [at] = "y" if letter == "x" else "x", _listed([value])
        self.layout["shapes"].append(
            {"type": "line", "line": {"color": color, "width": 1.5 if name else 1, "dash": "dash"}}
            | {f"{letter}ref": axis_id(letter, panel), f"{letter}0": at, f"{letter}1": at}
            | {f"{other}ref": f"{axis_id(other, panel)} domain", f"{other}0": 0, f"{other}1": 1}
            | self._entry(name)
        )

    def to_json(self, width: int) -> str:
        """The figure for a place of this width, or wider."""
        content = {"data": self.data, "layout": self._arranged(width)}
        return json.dumps(content, separators=(",", ":"), allow_nan=False)

    def figure(self) -> "Figure":
        """Arranged for a notebook. A page shows its title itself, and arranges it by its meta."""
        from plotly.graph_objects import Figure

        legend = list(self._named.values())
        meta = [[width, self._grid.arranged(width, legend, titled=False)] for width in WIDTHS]
        layout = self._arranged(WIDTHS[-1]) | {"template": {}, "meta": meta}
        return Figure({"data": self.data, "layout": layout})

    def _arranged(self, width: int) -> dict[str, Any]:
        layout, legend = copy.deepcopy(self.layout), list(self._named.values())
        for path, value in self._grid.arranged(width, legend, titled=True).items():
            *parents, name = re.findall(r"\w+", path)
            place: Any = layout
            for key in parents:
                place = place[int(key) if key.isdigit() else key]
            place[name] = value
        return layout


def _layout(title: str) -> dict[str, Any]:
    corner = {"x": 0, "xref": "paper", "xanchor": "left"}
    return {
        "title": corner | {"text": plain(title), "y": 1, "yanchor": "top", "pad": {"t": 14}},
        "legend": corner | {"yanchor": "bottom", "orientation": "h", "tracegroupgap": 0},
        "showlegend": True,
        "margin": {"l": LEFT, "r": RIGHT},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "colorway": COLOURS,
        "hoverlabel": {"namelength": -1},
        "annotations": [],
        "shapes": [],
    }
