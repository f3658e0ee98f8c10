"""Checking that a saved model still holds."""

import math
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import esn_core
import processes
from esn_core import Model, check_setting
from studies._evaluation._later import LaterRuns
from studies._results._json import to_json
from studies._results._validation import ValidationSummary, summarise

from ._reading import read_for

_STEPS_AHEAD = 100  # by default, unless the model was scored on shorter runs


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """Whether a model holds on later data. It is true if it does.

    Attributes:
        predictions: The free runs end to end, much as in `Result.predictions`.
    """

    findings: ValidationSummary
    predictions: Mapping[str, np.ndarray]
    model: Model
    time_column: str | None

    @property
    def holds(self) -> bool:
        return self.findings.holds

    @cached_property
    def summary(self) -> Mapping[str, Any]:
        """What ``--json`` prints."""
        return to_json(self.findings)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file, which opens offline."""
        from studies._reports._page import write_page
        from studies._reports._validation import validation_sections

        sections = validation_sections(
            self.findings, self.predictions, self.model, self.time_column
        )
        write_page(path, f"The model {'holds' if self.holds else 'fails'} on this data", sections)

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        return "\n".join(self.findings.verdict)


def validate(
    model: Model | str | os.PathLike[str], data: Any, *, horizon: int | None = None, **reading: Any
) -> Validation:
    """Say whether a tuned model's stated error holds on new data; if not, since when, and why.

    Args:
        model: A model, or its file.
        data: A DataFrame or a file's path, or a list of them, with measured outputs.
        horizon: How many steps ahead the error is listed for. The verdict does not depend on it.
        reading: Arguments of `processes.read`, which overrule those that the model was fitted with.

    Raises:
        ValueError: If the model states no error, or the data does not fit it.
    """
    model = model if isinstance(model, Model) else esn_core.load(model)
    found = validate_reading(model, read_for(model, data, **reading), horizon)
    for note in found.findings.notes:
        warnings.warn(note, stacklevel=2)
    return found


def validate_reading(model: Model, reading: processes.Reading, horizon: int | None) -> Validation:
    if horizon is None:
        horizon = min(model.info.get("horizon", _STEPS_AHEAD), _STEPS_AHEAD)
    check_setting("The horizon", horizon, (1, math.inf))
    dataset = reading.dataset
    later = LaterRuns(model, dataset.batches)
    found = later.with_intervals(model, later.predict(model))
    labels = reading.index.drop(columns=dataset.batch_column or [], errors="ignore")
    times = labels if dataset.time_column else None
    findings = summarise(later, found, int(horizon), times, reading.notes)
    return Validation(findings, found | later.places, model, dataset.time_column)
