"""The sections of the report on a comparison."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from studies._methods._compare import SAMPLERS
from studies._results._comparison import Comparison
from studies._results._result import StoredResult, outcome_of
from studies._search.storage._storage import Storage

from . import _facts
from ._figures import convergence, prediction
from ._grid import plain
from ._plot import INK, Plot, colour
from ._section import Section
from ._study import origin_section


def comparison_sections(comparison: Comparison, storage: Storage) -> list[Section]:
    """The ranking, the searches side by side, and the winner's typical prediction."""
    first = next(iter(comparison.summaries.values()))[0]
    tables = {
        f"Unseen {_metric(comparison)} of {output}, over {len(comparison.seeds)} seeds, in free "
        f"run with a horizon of {first.horizon:,} rows": _standings(comparison, output)
        for output in comparison.outputs
    }
    text = [*comparison.verdict, *comparison.notes]
    sections = [Section("Verdict", text, tables, [errors_by_method(comparison)])]
    sections += _searches(comparison, storage)
    sections += _typical_prediction(comparison, storage)
    studies = [
        {"method": method, "seed": one.seed, "study": one.study}
        | {f"error in {name}": comparison.errors(method, name)[at] for name in comparison.outputs}
        for method, runs in comparison.summaries.items()
        for at, one in enumerate(runs)
    ]
    text = ["Give esn report a study's name to see it in full."]
    sections.append(Section("Studies", text, {"Every study": pd.DataFrame(studies)}))
    made = {"command": comparison.command, "protocol": comparison.protocol}
    made |= {"seed": ", ".join(map(str, comparison.seeds))}
    return [*sections, origin_section(_facts.origin_rows(made, first.versions))]


def _metric(comparison: Comparison) -> str:
    return comparison.metric.upper() if comparison.metric.isalpha() else comparison.metric


def _standings(comparison: Comparison, output: str) -> pd.DataFrame:
    rows = [
        {"method": s.method, "median": s.median, "lowest": s.low, "highest": s.high}
        | {"published": s.published, "evaluations": s.evaluations, "seconds of work": s.seconds}
        for s in comparison.standings(output)
    ]
    return pd.DataFrame(rows).dropna(axis=1, how="all")


def errors_by_method(comparison: Comparison) -> Figure:
    """Each seed's unseen error, with the median and the published figure."""
    names = list(comparison.outputs)
    height = 40 + 26 * len(comparison.methods)
    x = [f"unseen {_metric(comparison)}"] * len(names)
    plot = Plot("Unseen error by method", names, x, heights=[height] * len(names))
    order = [standing.method for standing in comparison.standings(names[0])][::-1]
    for panel, output in enumerate(names):
        standings = [comparison.standing(method, output) for method in order]
        marks = {
            "a seed": [(m, error) for m in order for error in comparison.errors(m, output)],
            "median": [(s.method, s.median) for s in standings],
            "published": [(s.method, s.published) for s in standings if s.published is not None],
        }
        styles = (
            {"color": colour(0), "size": 8, "opacity": 0.6},
            {"symbol": "line-ns", "size": 14, "line": {"color": INK, "width": 2}},
            {"symbol": "diamond", "color": colour(1), "size": 9},
        )
        for (name, points), marker in zip(marks.items(), styles, strict=True):
            if finite := [(plain(m), error) for m, error in points if math.isfinite(error)]:
                methods, errors = zip(*finite, strict=True)
                plot.trace(panel, name, x=errors, y=methods, mode="markers", marker=marker)
        plot.log("x", panel, [error for points in marks.values() for _, error in points])
        categories = {"categoryarray": [plain(method) for method in order], "dtick": 1}
        plot.axis("y", panel).update(categories, type="category")
        plot.axis("y", panel)["range"] = [-0.6, len(order) - 0.4]
    return plot.figure()


def _searches(comparison: Comparison, storage: Storage) -> list[Section]:
    """Convergence, apart for each kind of score."""
    by_metric: dict[str, dict] = {}
    for method, runs in comparison.summaries.items():
        stored = [one for one in runs if one.trials > 1 and storage.find(one.study)]
        outcomes = [outcome_of(storage, one) for one in stored]
        if outcomes:
            by_metric.setdefault(outcomes[0].metric, {})[method] = outcomes
    figures = [
        figure
        for studies in by_metric.values()
        for figure in (convergence(studies), convergence(studies, by="time"))
    ]
    text = ["Lines are medians over the seeds, within their range, of the score searched on."]
    if comparison.protocol == "tuned":
        records = {k: v[0].record for found in by_metric.values() for k, v in found.items()}
        text += _head_starts(records)
    return [Section("Search", text, figures=figures)] if figures else []


def _head_starts(records: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Say which of the samplers began where the survey pointed, if only some did."""
    samplers = {name: records[name]["sampler"] for name in SAMPLERS if name in records}
    helped = [name for name, one in samplers.items() if one.get("starts") or one.get("first")]
    if not 0 < len(helped) < len(samplers):
        return []
    others = ", ".join(name for name in samplers if name not in helped)
    return [
        f"Only {', '.join(helped)} started from the settings that a survey of linear models "
        f"suggested. Part of any lead over {others} is that head start."
    ]


def _typical_prediction(comparison: Comparison, storage: Storage) -> list[Section]:
    output = comparison.outputs[0]
    best = comparison.standings(output)[0].method
    ranked = np.argsort(comparison.errors(best, output))
    summary = comparison.summaries[best][ranked[len(ranked) // 2]]
    if (
        result := StoredResult.find(storage, summary.study, summary.trials, summary.finish)
    ) is None:
        return []
    text = f"The best method on {output}, {best}, with its median seed, {summary.seed}."
    return [Section("Predictions", [text], figures=[prediction(result)])]
