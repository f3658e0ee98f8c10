"""What optuna-dashboard shows of our studies, and the links into it.

Notes and figures are study attributes, which we write ourselves in one transaction: importing
optuna_dashboard for that would add over a second to every run. Tests read them back through it.
"""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import sqlalchemy as sa

from ._reports import _facts
from ._reports._prediction_plot import prediction_plot
from ._runner._storage import Storage, StoredStudy

HOST, PORT = "127.0.0.1", 8080
_NOTE, _NOTE_VERSION = "dashboard:note_str:", "dashboard:note_ver"
_FIGURE = "dashboard:plot_data:prediction:"
_OUR_NOTE = "esn:note:"  # our part of the note, to tell it from what a user has added
_PIECE = 2045  # characters in one attribute, as the dashboard cuts them
_SYSTEM, _USER = (
    sa.table(f"study_{kind}_attributes", *map(sa.column, ("study_id", "key", "value_json")))
    for kind in ("system", "user")
)


def compare_link(storage: Storage, study_names: Iterable[str]) -> str:
    """The address at which `esn dashboard`, on its default port, overlays these studies."""
    found = (storage.find(name) for name in dict.fromkeys(study_names))
    ids = ",".join(str(study.id) for study in found if study)
    return f"http://{HOST}:{PORT}/dashboard/compare-studies?ids={ids}"


def explain(
    storage: Storage, summary: Mapping[str, Any], predictions: Mapping[str, np.ndarray]
) -> None:
    """Give a study its note, its unseen errors and its figure. What a user wrote is kept."""
    if (study := storage.find(summary["study"])) is None:
        return
    ours, figure = _note(summary, study), prediction_plot(summary, predictions, brief=True)
    errors = {f"unseen RMSE of {k}"[:500]: v for k, v in summary["unseen"]["rmse"].items()}
    with storage.database.write() as connection:
        query = sa.select(*_SYSTEM.c["key", "value_json"]).filter_by(study_id=study.id)
        old = {key: json.loads(text) for key, text in connection.execute(query)}
        note, earlier = _joined(old, _NOTE), _joined(old, _OUR_NOTE)
        note = note.replace(earlier, ours, 1) if earlier and earlier in note else ours + note
        attrs: dict[str, Any] = {_NOTE_VERSION: old.get(_NOTE_VERSION, 0) + 1}
        for prefix, text in {_NOTE: note, _OUR_NOTE: ours, _FIGURE: figure.to_json()}.items():
            attrs |= {key: "" for key in old if key.startswith(prefix)}
            starts = enumerate(range(0, len(text), _PIECE))
            attrs |= {f"{prefix}{index}": text[at : at + _PIECE] for index, at in starts}
        _set(connection, _SYSTEM, study.id, attrs)
        _set(connection, _USER, study.id, errors)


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


def _note(summary: Mapping[str, Any], study: StoredStudy) -> str:
    inputs = ", ".join(summary["inputs"]) or "its own past"
    definition = {
        "model": f"{', '.join(summary['outputs'])} from {inputs}",
        **summary["splits"],
        "method": summary["method"],
        "score": f"{study.progress['metric']}; lower is better",
        "a diverged trial": f"is given the score {study.record['penalty']:g}",
        **_facts.origin(summary),
    }
    parts = [
        "## Result",
        *map(_text, [*summary["verdict"], *summary["notes"]]),
        f"{_facts.scope(summary)}:",
        _table(_facts.error_rows(summary)),
        "## Definition",
        "\n".join(f"- **{name}**: {_text(value)}" for name, value in definition.items()),
        _table(_facts.parameter_rows(study.record, summary["best_params"])),
    ]
    return "".join(f"{part}\n\n" for part in parts if part)


def _table(rows: _facts.Rows) -> str:
    head = list(dict.fromkeys(key for row in rows for key in row))
    lines = [
        map(_text, head),
        ["---"] * len(head),
        *([_text(r.get(k)) for k in head] for r in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def _text(value: object) -> str:
    r"""A value on one line, with nothing that Markdown or TeX would act on.

    >>> print(_text("![a](b) costs $2"))
    \!\[a\]\(b\) costs \$2
    """
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(_facts.cell(value).split()))
