"""A result's numbers as plain rows, for reports and for the dashboard's note."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from studies._methods._parameters import WEIGHT
from studies._results._summary import Headline, Summary
from studies._results._verdict import baseline_heading

from ._prediction_plot import with_unit

Rows = list[dict[str, Any]]


def cell(value: object) -> str:
    """A value as a table shows it.

    >>> [cell(value) for value in (0.000012341, 123456.7, 40, float("inf"), "a")]
    ['1.234e-05', '123,457', '40', '∞', 'a']
    """
    if value is None:
        return "–"
    if not isinstance(value, float):
        return str(value)
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def scope(summary: Headline) -> str:
    """What the unseen error was measured on."""
    count = "in free run"
    if isinstance(summary, Summary):
        count = f"over {summary.runs} free runs" if summary.runs > 1 else "in one free run"
    return f"Unseen error {count}, with a horizon of {summary.horizon:,} rows"


def error_rows(summary: Headline) -> Rows:
    """For each output, the unseen error beside the baselines'."""
    unseen, rows = summary.unseen, []
    for name, rmse in unseen.rmse.items():
        row: dict[str, Any] = {"output": with_unit(name, summary.units)}
        if summary.trusted:
            row["trusted"] = "yes" if summary.trusted[name] else "no"
        row["RMSE"] = rmse
        for baseline, errors in summary.baselines.items():
            row[baseline_heading(summary, baseline)] = errors.rmse[name]
        row |= {"MSE": unseen.mse[name], "NRMSE": unseen.nrmse[name]}
        row["measured points"] = unseen.points[name]
        if unseen.coverage and (covered := unseen.coverage[name]) is not None:
            row["within the 90 % interval"] = f"{covered:.0%}"
        rows.append(row)
    return rows


def further_rows(summary: Headline) -> Rows:
    """For each output, the unseen scores that its experiment adds, with horizons of their own."""
    further = summary.unseen.further
    return [
        {"output": name, **{metric: found.get(name) for metric, found in further.items()}}
        for name in (summary.unseen.rmse if further else ())
    ]


def parameter_label(name: str, inputs: Sequence[str]) -> str:
    """A parameter's name, with that of the input that it belongs to.

    >>> parameter_label("input_weight_2", ["fuel", "air"])
    'input_weight_2 (air)'
    """
    labels = {f"{WEIGHT}{number}": one for number, one in enumerate(inputs, 1)}
    return f"{name} ({labels[name]})" if name in labels else name


def parameter_rows(
    record: Mapping[str, Any], best: Mapping[str, Any], inputs: Sequence[str] = ()
) -> Rows:
    """Each parameter's best value, and where it was searched."""
    searched = {name: _range(kind["attributes"]) for name, kind in record["space"]}
    if genes := record["genes"]:
        searched["chromosome"] = f"{genes} genes"
    scalars = {name: value for name, value in best.items() if isinstance(value, int | float | str)}
    return [
        {"parameter": parameter_label(name, inputs), "best": scalars.get(name)}
        | {"searched": searched.get(name, "fixed")}
        for name in {**searched, **scalars}
    ]


def _range(attributes: Mapping[str, Any]) -> str:
    if "choices" in attributes:
        return ", ".join(map(str, attributes["choices"]))
    return f"{attributes['low']:g} to {attributes['high']:g}" + ", log" * attributes["log"]


def title(summary: Summary) -> str:
    """What tells a result from others at a glance, as files often share a name."""
    return f"{summary.source}: {summary.study}" if summary.source else summary.study


def origin(summary: Headline) -> dict[str, str]:
    """The command, the seed and the versions that give this result again."""
    found = {"study": summary.study, "seed": summary.seed, "trials": summary.trials}
    if isinstance(summary, Summary):
        how = {"command": summary.command, "protocol": summary.protocol}
        found = {"data": summary.source or "", **how, **found}
    return origin_rows(found, summary.versions)


def origin_rows(facts: Mapping[str, object], versions: Mapping[str, str]) -> dict[str, str]:
    """The facts that are not empty, and then the libraries' versions."""
    listed = ", ".join(f"{name} {version}" for name, version in versions.items())
    return {key: str(value) for key, value in facts.items() if value != ""} | {"versions": listed}
