"""A result as users hold it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

import esn_core
from studies._results._json import from_json, to_json
from studies._results._result import StoredResult, outcome_of
from studies._results._summary import Summary
from studies._search.storage._storage import Storage

from ._destination import check_destination

if TYPE_CHECKING:
    import optuna
    import pandas as pd
    from plotly.graph_objects import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A study's best settings, its model, and how that did on the unseen rows.

    Attributes:
        summary: What ``--json`` prints.
        predictions: The unseen free runs end to end, as made before any refit on those rows.
            ``inputs``, ``measured``, ``predicted``, ``low``, ``high`` and each baseline's name give
            (rows, columns); ``batch``, ``row``, ``run``, ``step`` and ``time`` say where each lies.
    """

    summary: Mapping[str, Any]
    predictions: Mapping[str, np.ndarray]
    storage: Storage

    @classmethod
    def of(cls, stored: StoredResult) -> "Result":
        return cls(to_json(stored.summary), stored.predictions, stored.storage)

    @classmethod
    def find(cls, storage: Storage, study: str, trials: int | None = None) -> "Result | None":
        """Read a study's result after that many trials, or its latest. None if there is none."""
        stored = StoredResult.find(storage, study, trials)
        return None if stored is None else cls.of(stored)

    @cached_property
    def stored(self) -> StoredResult:
        """The same with a typed summary, as the layers below take it."""
        return StoredResult(from_json(Summary, self.summary), self.predictions, self.storage)

    @property
    def model(self) -> "esn_core.Model":
        """The final model."""
        if self.stored.model is None:
            raise ValueError(f"The {self.stored.summary.method} baseline has no model file.")
        return self.stored.model

    @cached_property
    def study(self) -> "optuna.Study":
        """The search, as a plain Optuna study."""
        return self.storage.load_study(self.stored.summary.study)

    @cached_property
    def trials(self) -> "pd.DataFrame":
        """A row per trial: generation, score (NaN if it diverged), seconds and parameters."""
        from studies._reports._search_figures import trials_frame

        return trials_frame(outcome_of(self.storage, self.stored.summary))

    @cached_property
    def figures(self) -> "dict[str, Figure]":
        """The report's plotly figures, where they apply.

        Their names are "prediction", "errors", "inputs", "close-up", "horizon", "residuals",
        "size", "steps: OUTPUT", "steady: OUTPUT", "frequency: OUTPUT", "history", "parameters",
        "importances" and "diverged". The last four of a second family begin with its name, as in
        "trained history".
        """
        from studies._reports._study import result_figures

        return result_figures(self.stored)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the HTML file that `esn report` does."""
        from studies._reports._facts import title
        from studies._reports._page import write_page
        from studies._reports._study import result_sections

        check_destination(path, database=self.storage.database.path)
        write_page(path, title(self.stored.summary), result_sections(self.stored))

    def __repr__(self) -> str:
        summary = self.stored.summary
        return f"Result({summary.study!r}, unseen RMSE {summary.unseen.rmse})"

    def _repr_html_(self) -> str:
        from studies._reports._page import to_html
        from studies._reports._study import verdict_section

        summary = self.stored.summary
        section = replace(verdict_section(summary), title=summary.study)
        return f'<div class="tex2jax_ignore mathjax_ignore">{to_html(section)}</div>'
