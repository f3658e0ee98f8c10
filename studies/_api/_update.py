"""Adapting a saved model to new data."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits

import esn_core
import processes
from esn_core import Model
from studies._methods.updating._update import UpdateSummary, update_model
from studies._results._json import to_json

from ._reading import read_for


@dataclass(frozen=True, eq=False, repr=False)
class Update:
    """The better of the old model and its adaptation, with renewed intervals.

    Attributes:
        model: A new object, also where the old weights were kept.
    """

    model: Model
    findings: UpdateSummary
    notes: list[str]

    @property
    def summary(self) -> Mapping[str, Any]:
        """What ``--json`` prints."""
        return to_json(self.findings) | {"verdict": self.model.info["verdict"], "notes": self.notes}

    @property
    def outcome(self) -> str:
        """Which model was kept, in a sentence."""
        changes = ", ".join(self.findings.changes)
        if self.findings.kept == "new":
            return f"Kept the new model, which changes {changes}."
        if changes:
            return (
                f"Kept the old model: changing {changes} was not clearly better on the last rows."
            )
        return "Kept the old model: no change lowered its error on held-out rows."

    def __repr__(self) -> str:
        return "\n".join([self.outcome, *self.model.info["verdict"]])


def update(model: Model | str | os.PathLike[str], data: Any, **reading: Any) -> Update:
    """Adapt a tuned model to new data, without its old log or a search. No file is written.

    Args:
        model: A model, or its file.
        data: A DataFrame or a file's path, or a list of them, with measured outputs.
        reading: Arguments of `processes.read`, which overrule those that the model was fitted with.

    Raises:
        ValueError: If the model states no error, or the data does not fit it or is too short.
    """
    model = model if isinstance(model, Model) else esn_core.load(model)
    found = update_reading(model, read_for(model, data, **reading))
    for note in found.notes:
        warnings.warn(note, stacklevel=2)
    return found


def update_reading(model: Model, reading: processes.Reading) -> Update:
    with threadpool_limits(1):  # so that the result does not depend on the cores
        new, summary, notes = update_model(model, reading.dataset.batches)
    return Update(new, summary, [*reading.notes, *notes])
