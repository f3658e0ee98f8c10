"""Error against size. The dashboard uses this too, so it loads no plotly."""

from esn_core import FAMILIES
from studies._methods._candidate import SCORE_NAME
from studies._results._summary import Summary

from ._plot import INK, Plot, colour

_TICKS = [digit * 10**power for power in range(7) for digit in (1, 3)]


def size_plot(summary: Summary) -> Plot | None:
    """Each candidate for the average, and the model, scored on the same held-out rows."""
    if not summary.sizes:
        return None
    heading = f"{SCORE_NAME}, on the selection rows"
    plot = Plot("Error against size", [heading], "weights", heights=[250])
    for index, family in enumerate(FAMILIES):
        if found := [size for size in summary.sizes if size.family == family]:
            weights, scores = [one.weights for one in found], [one.score for one in found]
            plot.dots(0, family, weights, scores, colour(index), size=8, opacity=0.7)
    if summary.weights and summary.selection_score is not None:
        star = {"symbol": "star", "size": 14}
        plot.dots(0, "the model", [summary.weights], [summary.selection_score], INK, **star)
    plot.log("x", 0, [size.weights for size in summary.sizes])
    if plot.axis("x", 0).get("type") == "log":
        plot.axis("x", 0).update(tickvals=_TICKS, tickformat="~s")
    return plot
