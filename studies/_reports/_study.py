"""The sections of the report on a study or a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from esn_core import Array, Model
from studies._methods.average._account import made_of
from studies._results._result import StoredResult, outcome_of
from studies._results._summary import Headline, Summary, headline_of
from studies._search._outcome import Outcome

from . import _facts
from ._dynamics import dynamics
from ._prediction_plot import prediction_plots, separate_runs
from ._residuals import correlations, error_by_horizon
from ._search_figures import best_number, search_figures
from ._section import Section
from ._size_plot import size_plot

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
        sections += _model_sections(model, result)
    summary, searches = result.summary, _searches(result)
    for family, outcome in searches.items():
        title = f"Search: the {family} family" if len(searches) > 1 else "Search"
        best = outcome.best.params if outcome.best else {}
        if outcome.name == summary.study or len(searches) == 1:
            best = summary.best_params
        sections.append(_search_section(title, outcome, best, summary.inputs))
    return [*sections, origin_section(_facts.origin(result.summary))]


def model_sections(model: Model, database: str) -> list[Section]:
    """What a model file can tell by itself."""
    if (headline := headline_of(model)) is None:
        text = "This model did not come from a study, so it has no unseen error. esn fit gives one."
        return [Section("Verdict", [text]), *_model_sections(model)]
    verdict = verdict_section(headline)
    absent = (
        f"The study's result is not in {database}, so its predictions and its search are not "
        "shown. Give --storage the database that holds it."
    )
    return [
        replace(verdict, text=[*verdict.text, absent]),
        *_model_sections(model),
        origin_section(_facts.origin(headline)),
    ]


def unconcluded_sections(outcome: Outcome) -> list[Section]:
    """A study that has trials at most."""
    text = (
        "This study has no result, so there is no unseen error. If it was interrupted, the "
        "command that began it will finish it."
    )
    facts = {"study": outcome.name, "seed": str(outcome.record["seed"])}
    search = _search_section("Search", outcome, outcome.best.params if outcome.best else {})
    return [Section("Verdict", [text]), search, origin_section(facts)]


def _recipe_of(result: StoredResult) -> Array | None:
    """The inputs of a batch process's first unseen batch."""
    rows, batch = result.predictions["row"], result.predictions["batch"]
    first = batch == batch[0]
    recipe = result.predictions["inputs"][first][np.unique(rows[first], return_index=True)[1]]
    return recipe if result.summary.batch_process and len(recipe) >= _SHORTEST_RECIPE else None


def result_figures(result: StoredResult) -> dict[str, Figure]:
    """The report's figures by name."""
    figures, summary = _prediction_figures(result), result.summary
    if sizes := size_plot(summary):
        figures["size"] = sizes.figure()
    if (model := result.model) is not None and model.n_inputs:
        figures |= dynamics(_named(model), _recipe_of(result))[1]
    for index, (family, outcome) in enumerate(_searches(result).items()):
        found = search_figures(outcome, summary.inputs)
        figures |= {f"{family} {name}" if index else name: one for name, one in found.items()}
    return figures


def _searches(result: StoredResult) -> dict[str, Outcome]:
    """By family, the searches that have not been deleted. The result's own comes first."""
    storage, summary = result.storage, result.summary
    families = {name: family for family, name in (summary.studies or {}).items()}
    found = {}
    if storage.find(summary.study):
        found[families.get(summary.study, summary.method)] = outcome_of(storage, summary)
    for name, family in families.items():
        if name != summary.study and storage.find(name):
            found[family] = storage.outcome(name)
    return found


def _prediction_figures(result: StoredResult) -> dict[str, Figure]:
    """By name, the figures of the unseen runs that have something to show."""
    summary, predictions = result.summary, result.predictions
    figures = {name: plot.figure() for name, plot in prediction_plots(summary, predictions).items()}
    if len(rows := separate_runs(predictions)) > 4 * _CLOSE_UP:
        first = {name: values[rows[:_CLOSE_UP]] for name, values in predictions.items()}
        title = f"A close-up of the first {_CLOSE_UP} unseen rows"
        figures["close-up"] = prediction_plots(summary, first, title=title)["prediction"].figure()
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


def _named(model: Model) -> Model:
    """The model, with words for the columns that have only numbers."""
    inputs, outputs = model.column_names
    return replace(
        model,
        inputs=model.inputs or tuple(f"input {number}" for number in inputs),
        outputs=model.outputs or tuple(f"output {number}" for number in outputs),
    )


def _model_sections(model: Model, result: StoredResult | None = None) -> list[Section]:
    """What the model is made of, and how it answers its inputs."""
    model = _named(model)
    (inputs, outputs), units = model.column_names, model.info.get("units", {})
    members = {
        "family": [member.family for member in model.members],
        "units": [member.n_units for member in model.members],
        "weights": [member.n_weights for member in model.members],
        "share in each output": [", ".join(f"{s:.0%}" for s in row) for row in model.shares],
    }
    ranges = {
        "column": inputs + outputs,
        "role": ["input"] * len(inputs) + ["output"] * len(outputs),
        "unit": [units.get(name) for name in inputs + outputs],
        "lowest": model.scaling.low,
        "highest": model.scaling.high,
    }
    tables = {"Members": pd.DataFrame(members), "Training range": pd.DataFrame(ranges)}
    sizes = size_plot(result.summary) if result else None
    text = [f"The model is {made_of(model)}."]
    sections = [Section("Model", text, tables, [sizes.figure()] if sizes else [])]
    if inputs:
        sections.append(dynamics(model, _recipe_of(result) if result else None)[0])
    return sections


def _search_section(
    title: str, outcome: Outcome, best: Mapping[str, Any], inputs: Sequence[str] = ()
) -> Section:
    count, diverged = len(outcome.trials), sum(trial.diverged for trial in outcome.trials)
    text = [
        f"Sampler: {outcome.record['sampler']['name']}. Trials: {count:,}, of which {diverged:,} "
        f"({diverged / max(count, 1):.1%}) diverged."
    ]
    if outcome.best:
        text.append(
            f"The best {outcome.metric} is {outcome.best.value:.4g}, in trial "
            f"{best_number(outcome)} (from 0, as in the dashboard). Trials were chosen by this "
            "score, so it flatters them; judge the model by its unseen error."
        )
    rows = _facts.parameter_rows(outcome.record, best, inputs)
    tables = {"Parameters": pd.DataFrame(rows)} if rows else {}
    return Section(title, text, tables, list(search_figures(outcome, inputs).values()))


def origin_section(facts: Mapping[str, str]) -> Section:
    table = pd.DataFrame(facts.items(), columns=["setting", "value"])
    return Section("How to reproduce this", tables={"What it was made with": table})
