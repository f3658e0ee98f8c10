"""What optuna-dashboard shows of our studies, and the links into it.

Notes and figures are study attributes, which we write ourselves in one transaction: importing
optuna_dashboard for that would add over a second to every run. Tests read them back through it.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import sqlalchemy as sa

from studies._results._comparison import Comparison
from studies._results._result import StoredResult
from studies._results._summary import Summary
from studies._search._private import (
    DASHBOARD_FIGURE,
    DASHBOARD_NOTE,
    DASHBOARD_NOTE_VERSION,
    DASHBOARD_PIECE,
)
from studies._search.storage._storage import SOURCE_ATTR, Storage, StoredStudy

from . import _facts
from ._prediction_plot import Columns, Runs
from ._size_plot import size_plot

HOST, PORT = "127.0.0.1", 8080
_CARD_WIDTH = 420  # pixels; a card shows a figure up to 450 high
_OUR_NOTE = "esn:note:"  # our part of the note, to tell it from what a user has added
_SYSTEM, _USER = (
    sa.table(f"study_{kind}_attributes", *map(sa.column, ("study_id", "key", "value_json")))
    for kind in ("system", "user")
)


def compare_link(storage: Storage, study_names: Iterable[str]) -> str:
    """The address at which `esn dashboard`, on its default port, overlays these studies.

    They share one axis there, so those with another kind of score than the longest are left out.
    """
    found = [study for name in dict.fromkeys(study_names) if (study := storage.find(name))]
    longest = max(found, key=lambda study: study.progress["trials"])
    ids = ",".join(str(s.id) for s in found if s.progress["metric"] == longest.progress["metric"])
    return f"http://{HOST}:{PORT}/dashboard/compare-studies?ids={ids}"


def explain_comparison(storage: Storage, comparison: Comparison) -> None:
    """Explain each study of a comparison."""
    for summaries in comparison.summaries.values():
        for summary in summaries:
            if result := StoredResult.find(storage, summary.study, summary.trials, summary.finish):
                explain(result)


def explain(result: StoredResult) -> None:
    """Give each of a result's studies its note, verdict and figures, unless it has them.

    What a user wrote is kept.
    """
    summary = result.summary
    for name in dict.fromkeys([summary.study, *(summary.studies or {}).values()]):
        if study := result.storage.find(name):
            _explain(result, study)


def _explain(result: StoredResult, study: StoredStudy) -> None:
    storage, summary = result.storage, result.summary
    ours = _note(summary, study)
    with storage.database.read() as connection:
        if _joined(_system_attrs(connection, study.id), _OUR_NOTE) == ours:
            return
    runs = Runs(Columns.of(summary), result.predictions)
    plots = {"prediction": runs.brief("Unseen free run"), "size": size_plot(summary)}
    figures = {f"{DASHBOARD_FIGURE}{k}:": v.to_json(_CARD_WIDTH) for k, v in plots.items() if v}
    facts: dict[str, Any] = {SOURCE_ATTR: summary.source} if summary.source else {}
    if summary.trusted:
        answers = (f"{name}: {'yes' if yes else 'no'}" for name, yes in summary.trusted.items())
        facts["can be trusted"] = ", ".join(answers)
    facts |= {f"unseen RMSE of {k}"[:500]: v for k, v in summary.unseen.rmse.items()}
    with storage.database.write() as connection:
        old = _system_attrs(connection, study.id)
        note, earlier = _joined(old, DASHBOARD_NOTE), _joined(old, _OUR_NOTE)
        earlier = earlier or ours  # a renamed study has the note, but not our copy of it
        note = note.replace(earlier, ours, 1) if earlier in note else ours + note
        attrs: dict[str, Any] = {DASHBOARD_NOTE_VERSION: old.get(DASHBOARD_NOTE_VERSION, 0) + 1}
        for prefix, text in {DASHBOARD_NOTE: note, _OUR_NOTE: ours, **figures}.items():
            attrs |= {key: "" for key in old if key.startswith(prefix)}
            starts = enumerate(range(0, len(text), DASHBOARD_PIECE))
            attrs |= {f"{prefix}{index}": text[at : at + DASHBOARD_PIECE] for index, at in starts}
        _set(connection, _SYSTEM, study.id, attrs)
        _set(connection, _USER, study.id, facts)


def _system_attrs(connection: sa.Connection, study_id: int) -> dict[str, Any]:
    query = sa.select(*_SYSTEM.c["key", "value_json"]).filter_by(study_id=study_id)
    return {key: json.loads(text) for key, text in connection.execute(query)}


def _joined(attrs: Mapping[str, Any], prefix: str) -> str:
    return "".join(attrs[f"{prefix}{i}"] for i in range(sum(k.startswith(prefix) for k in attrs)))


def _set(
    connection: sa.Connection, table: sa.TableClause, study_id: int, attrs: Mapping[str, Any]
) -> None:
    connection.execute(
        sa.delete(table).filter_by(study_id=study_id).where(table.c["key"].in_(attrs))
    )
    rows = [{"study_id": study_id, "key": k, "value_json": json.dumps(v)} for k, v in attrs.items()]
    connection.execute(sa.insert(table), rows)


def _note(summary: Summary, study: StoredStudy) -> str:
    """Markdown, with all but the headings in code blocks, where names cannot become markup."""
    inputs = ", ".join(summary.inputs) or "the past alone"
    definition = {
        "model": f"{', '.join(summary.outputs)} from {inputs}",
        **({"made of": summary.made_of} if summary.made_of else {}),
        **summary.splits,
        "method": summary.method,
        "score": f"{study.progress['metric']}; lower is better",
        "score if diverged": study.record["penalty"],
    }
    rows = _facts.parameter_rows(study.record, summary.best_params, summary.inputs)
    parameters = {
        row["parameter"]: f"{_facts.cell(row['best']):10} ({row['searched']})" for row in rows
    }
    blocks = {
        "Result": [*summary.verdict, *summary.notes],
        _facts.scope(summary): _listed(_facts.error_rows(summary)),
        "Further unseen scores": _listed(_facts.further_rows(summary)),
        "Definition": _aligned(definition | _facts.origin(summary)),
        "Best parameters": _aligned(parameters) if study.given_name == summary.study else [],
    }
    return "".join(
        f"### {title}\n\n"
        + "".join(f"    {' '.join(line.splitlines())}\n" for line in lines)
        + "\n"
        for title, lines in blocks.items()
        if lines
    )


def _listed(rows: _facts.Rows) -> list[str]:
    return [line for row in rows for line in (*_aligned(row), "")][:-1]


def _aligned(facts: Mapping[str, Any]) -> list[str]:
    width = max(map(len, facts), default=0)
    return [f"{name:{width}}  {_facts.cell(value)}" for name, value in facts.items()]
