"""A report on whatever a name stands for."""

import os
from pathlib import Path

import esn_core
from studies._results._comparison import Comparison
from studies._results._result import StoredResult
from studies._results._summary import headline_of
from studies._search.storage._storage import Storage

from . import _facts
from ._comparison import comparison_sections
from ._page import write_page
from ._section import Section
from ._study import model_sections, result_sections, unconcluded_sections

_MOST_LISTED = 10


def write_report(subject: str, path: str | os.PathLike[str], storage: Storage) -> str:
    """Report on a model file, or on the study or comparison whose name starts so.

    Returns:
        The subject's full name.
    """
    if os.path.isfile(subject):
        title = name = Path(subject).name
        sections = _of_model(esn_core.load(subject), storage)
    else:
        name = _full_name(subject, storage)
        title, sections = _of_stored(name, storage)
    write_page(path, title, sections)
    return name


def _of_model(model: esn_core.Model, storage: Storage) -> list[Section]:
    if headline := headline_of(model):
        result = StoredResult.find(storage, headline.study, headline.trials, headline.finish)
        if result is not None and result.summary.unseen == headline.unseen:
            return result_sections(result, model)
    return model_sections(
        model, storage.database.path.name if storage.database.path else "the database"
    )


def _of_stored(name: str, storage: Storage) -> tuple[str, list[Section]]:
    """The page's title and its sections."""
    if comparison := Comparison.find(storage, name):
        return name, comparison_sections(comparison, storage)
    study = storage.find(name)
    owners = storage.owners().get(study.name, []) if study else []
    if len(owners) > 1:
        raise ValueError(f"{name} is part of several fits; give one of them:{_listed(owners)}")
    if result := StoredResult.find(storage, owners[0] if owners else name):
        return _facts.title(result.summary), result_sections(result)
    return name, unconcluded_sections(storage.outcome(name))


def _full_name(start: str, storage: Storage) -> str:
    names = [*(study.name for study in storage.studies()), *Comparison.names(storage)]
    matches = (
        [start]
        if start in names or storage.find(start)
        else [name for name in names if name.startswith(start)]
    )
    if not matches:
        raise ValueError(
            f"{start!r} is no model file, and begins the name of no study or comparison in "
            f"{storage.label}; `esn list` shows them, and --storage picks another database."
        )
    if len(matches) > 1:  # a fit counts once, though its companion's name begins alike
        owners = storage.owners()
        matches = [name for name in matches if set(owners.get(name, ())).isdisjoint(matches)]
    if len(matches) > 1:
        raise ValueError(
            f"{len(matches)} names begin with {start!r}; give one of them:{_listed(matches)}"
        )
    return matches[0]


def _listed(names: list[str]) -> str:
    shown = names if len(names) <= _MOST_LISTED else [*names[:_MOST_LISTED], "..."]
    return "".join(f"\n  {name}" for name in shown)
