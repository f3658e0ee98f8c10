"""The report on whether a model holds on later data."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from esn_core import Model
from studies._results._validation import ValidationSummary

from ._plot import GREY, Plot, colour
from ._prediction_plot import Columns, Runs, with_unit
from ._section import Section


def validation_sections(
    summary: ValidationSummary,
    predictions: Mapping[str, np.ndarray],
    model: Model,
    time_column: str | None,
) -> list[Section]:
    columns = Columns(*model.column_names, summary.units, time_column, {})
    failing = {name: one.since_row for name, one in summary.outputs.items() if one.since_row}
    plots = Runs(columns, predictions, failing).plots("The new data, in free run")
    head, rows = summary.error_table
    errors = {"The errors now, and as the model's file states them": pd.DataFrame(rows, None, head)}
    return [
        Section("Verdict", [*summary.verdict, *summary.notes], errors),
        Section(
            "Predictions", [summary.extent], figures=[plot.figure() for plot in plots.values()]
        ),
        Section("Steps ahead", figures=[_by_steps(summary).figure()]),
    ]


def _by_steps(summary: ValidationSummary) -> Plot:
    panels = [with_unit(name, summary.units) for name in summary.outputs]
    plot = Plot("RMSE by steps ahead", panels, "rows after the last measurement", columns=2)
    steps = np.array([one.steps for one in summary.by_steps])
    for panel, name in enumerate(summary.outputs):
        ours, held = np.array(
            [(s.rmse[name], s.persistence[name]) for s in summary.by_steps], float
        ).T
        plot.line(panel, "model", steps, ours, colour(1))
        plot.line(panel, "last measurement", steps, held, GREY)
        plot.rule(
            panel, "stated for a free run", "y", summary.stated.rmse[name] or np.nan, colour(0)
        )
        plot.axis("y", panel)["rangemode"] = "tozero"
    return plot
