"""The sections of the report on a study or a model."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from esn_core import Array, Model
from studies._results._result import StoredResult, outcome_of
from studies._results._summary import Headline, Summary, headline_of
from studies._search._outcome import Outcome

from . import _facts
from ._figures import prediction
from ._prediction_plot import prediction_plot, separate_runs
from ._residuals import correlations, error_by_horizon
from ._responses import column_names, step_responses
from ._search_figures import search_figures
from ._section import Section

_SHORTEST_RECIPE, _CLOSE_UP = 6, 500


def result_sections(result: StoredResult, model: Model | None = None) -> list[Section]:
    """Everything about a result. `model` stands in for the stored one."""
    model = model or result.model
    text = [
        "These are the unseen rows, predicted before any refit on them. Drag to zoom, and click "
        "a baseline in the legend to show it. Long series are thinned, keeping their peaks.",
        "Errors of a free run usually resemble their own past. If they also follow an input, "
        "the model has missed some of that input's effect.",
    ]
    sections = [
        verdict_section(result.summary),
        Section("Predictions", text, figures=list(_prediction_figures(result).values())),
    ]
    if model is not None:
        sections.append(_model_section(model, _recipe_of(result)))
    if result.storage.find(result.summary.study):  # it may have been deleted in the dashboard
        outcome = outcome_of(result.storage, result.summary)
        sections.append(_search_section(outcome, result.summary.best_params))
    return [*sections, origin_section(_facts.origin(result.summary))]


def model_sections(model: Model, database: str) -> list[Section]:
    """What a model file can tell by itself."""
    if (headline := headline_of(model)) is None:
        text = "This model did not come from a study, so it has no unseen error. esn fit gives one."
        return [Section("Verdict", [text]), _model_section(model, None)]
    verdict = verdict_section(headline)
    absent = (
        f"The study's result is not in {database}, so its predictions and its search are not "
        "shown. Give --storage the database that holds it."
    )
    return [
        replace(verdict, text=[*verdict.text, absent]),
        _model_section(model, None),
        origin_section(_facts.origin(headline)),
    ]


def unconcluded_sections(outcome: Outcome) -> list[Section]:
    """A study that has trials at most."""
    text = (
        "This study has no result, so there is no unseen error. If it was interrupted, the "
        "command that began it will finish it."
    )
    facts = {"study": outcome.name, "seed": str(outcome.record["seed"])}
    search = _search_section(outcome, outcome.best.params if outcome.best else {})
    return [Section("Verdict", [text]), search, origin_section(facts)]


def _recipe_of(result: StoredResult) -> Array | None:
    """The inputs of a batch process's first unseen batch."""
    rows, batch = result.predictions["row"], result.predictions["batch"]
    first = batch == batch[0]
    recipe = result.predictions["inputs"][first][np.unique(rows[first], return_index=True)[1]]
    return recipe if result.summary.batch_process and len(recipe) >= _SHORTEST_RECIPE else None


def result_figures(result: StoredResult) -> dict[str, Figure]:
    """The report's figures by name."""
    figures, model = _prediction_figures(result), result.model
    if model is not None and model.n_inputs:
        steps = step_responses(model, _recipe_of(result))
        figures |= {f"steps: {output}": figure for output, figure in steps.items()}
    return figures | search_figures(outcome_of(result.storage, result.summary))


def _prediction_figures(result: StoredResult) -> dict[str, Figure]:
    """By name, the figures of the unseen runs that have something to show."""
    summary, predictions = result.summary, result.predictions
    figures = {"prediction": prediction(result)}
    if len(rows := separate_runs(predictions)) > 4 * _CLOSE_UP:
        first = {name: values[rows[:_CLOSE_UP]] for name, values in predictions.items()}
        title = f"A close-up of the first {_CLOSE_UP} unseen rows"
        figures["close-up"] = prediction_plot(summary, first, title=title).figure()
    if (
        summary.horizon > 1
        and np.isfinite(predictions["predicted"] - predictions["measured"]).any()
    ):
        figures["horizon"] = error_by_horizon(summary, predictions)
        figures["residuals"] = correlations(summary, predictions)
    return figures


def verdict_section(summary: Headline) -> Section:
    """The unseen error beside the baselines, and whatever else a whole summary says of it."""
    text = list(summary.verdict)
    tables = {_facts.scope(summary): pd.DataFrame(_facts.error_rows(summary))}
    if further := _facts.further_rows(summary):
        tables["Further unseen scores"] = pd.DataFrame(further)
    if not isinstance(summary, Summary):
        return Section("Verdict", text, tables)
    text += summary.notes
    if not summary.complete:
        text.append("The search was cut short, so this is the best so far. Its command resumes it.")
    if fed := summary.with_measurements:
        errors = {"RMSE": fed.model.rmse, "last measurement RMSE": fed.last_measurement.rmse}
        caption = "With each measurement fed back after its row (not a free run)"
        tables[caption] = pd.DataFrame(errors).rename_axis("output")
    if summary.batches and len(summary.batches) > 1:
        by_batch = {name: errors.rmse for name, errors in summary.batches.items()}
        tables["RMSE by unseen batch"] = pd.DataFrame(by_batch).T.rename_axis("batch")
    tables["Data"] = pd.DataFrame(summary.splits.items(), columns=["split", "rows"])
    return Section("Verdict", text, tables)


def _model_section(model: Model, recipe: Array | None) -> Section:
    (inputs, outputs), units = column_names(model), model.info.get("units", {})
    kinds = Counter(member.n_units for member in model.members)
    sizes = ", ".join(
        f"{n} of {units} units" if units else f"{n} linear" for units, n in kinds.items()
    )
    text = [f"Networks in the model: {sizes}."]
    if inputs:
        start = "a third of the way into the first unseen batch"
        text.append(
            "Each input is stepped half way to its training maximum, and to its minimum, "
            f"{'from rest at the centre of the inputs' if recipe is None else start}. A response "
            "is dotted where the data cannot support it: the input was constant, collinear with "
            "others or the same in every batch; the output has left its training range; or a "
            "batch process is held at rest."
        )
    ranges = {
        "column": inputs + outputs,
        "role": ["input"] * len(inputs) + ["output"] * len(outputs),
        "unit": [units.get(name) for name in inputs + outputs],
        "lowest": model.scaling.low,
        "highest": model.scaling.high,
    }
    figures = list(step_responses(model, recipe).values()) if inputs else []
    return Section("Model", text, {"Training range": pd.DataFrame(ranges)}, figures)


def _search_section(outcome: Outcome, best: Mapping[str, Any]) -> Section:
    count, diverged = len(outcome.trials), sum(trial.diverged for trial in outcome.trials)
    text = [
        f"Sampler: {outcome.record['sampler']['name']}. Trials: {count:,}, of which {diverged:,} "
        f"({diverged / max(count, 1):.1%}) diverged."
    ]
    if outcome.best:
        text.append(
            f"The best {outcome.metric} is {outcome.best.value:.4g}, in trial "
            f"{outcome.best.index + 1:,}. Trials were chosen by this score, so it flatters them; "
            "judge the model by its unseen error."
        )
    rows = _facts.parameter_rows(outcome.record, best)
    tables = {"Parameters": pd.DataFrame(rows)} if rows else {}
    return Section("Search", text, tables, list(search_figures(outcome).values()))


def origin_section(facts: Mapping[str, str]) -> Section:
    table = pd.DataFrame(facts.items(), columns=["setting", "value"])
    return Section("How to reproduce this", tables={"What it was made with": table})
