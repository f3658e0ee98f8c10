"""What a finished study keeps in the database."""

import io
import json
import os
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

import esn_core
import processes
from studies._reports._dashboard import explain
from studies._search.storage._storage import Storage

if TYPE_CHECKING:
    import optuna
    import pandas as pd
    from plotly.graph_objects import Figure

RESULT_VERSION = 1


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

    @cached_property
    def stored_model(self) -> "esn_core.Model | None":
        """The final model, or None for a baseline that has none."""
        content = self.storage.get(self.summary["study"], f"model/{self.summary['trials']}")
        return None if content is None else esn_core.from_bytes(content)

    @property
    def model(self) -> "esn_core.Model":
        """The final model."""
        if self.stored_model is None:
            raise ValueError(f"The {self.summary['method']} baseline has no model file.")
        return self.stored_model

    @cached_property
    def trials(self) -> "pd.DataFrame":
        """A row per trial: generation, score (NaN if it diverged), seconds and parameters."""
        from studies._reports._search_figures import trials_frame
        from studies._reports._study import outcome_of

        return trials_frame(outcome_of(self.storage, self.summary))

    @cached_property
    def figures(self) -> "dict[str, Figure]":
        """The report's plotly figures, where they apply.

        Their names are "prediction", "close-up", "horizon", "residuals", "steps: OUTPUT",
        "history", "parameters", "importances" and "diverged".
        """
        from studies._reports._study import result_figures

        return result_figures(self)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the HTML file that `esn report` does."""
        from studies._reports._page import write_page
        from studies._reports._study import result_sections

        processes.check_destination(path, filter(None, [self.storage.database.path]))
        write_page(path, self.summary["study"], result_sections(self))

    def __repr__(self) -> str:
        return f"Result({self.summary['study']!r}, unseen RMSE {self.summary['unseen']['rmse']})"

    def _repr_html_(self) -> str:
        from studies._reports._page import to_html
        from studies._reports._study import verdict_section

        section = replace(verdict_section(self.summary), title=self.summary["study"])
        return f'<div class="tex2jax_ignore mathjax_ignore">{to_html(section)}</div>'

    @cached_property
    def study(self) -> "optuna.Study":
        """The search, as a plain Optuna study."""
        return self.storage.load_study(self.summary["study"])

    @classmethod
    def find(cls, storage: Storage, study: str, trials: int | None = None) -> "Result | None":
        """Read a study's result after that many trials, or its latest. None if there is none."""
        content = storage.get(study, "result" if trials is None else f"result/{trials}")
        if content is None:
            return None
        if trials is None:
            return cls.find(storage, study, int(content))
        try:
            with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as archive:
                arrays = dict(archive)
            summary = json.loads(arrays.pop("summary").tobytes())
        except (zipfile.BadZipFile, ValueError, KeyError) as error:
            raise ValueError(f"The stored result of {study} is damaged: {error}") from None
        if summary["format"] > RESULT_VERSION:
            raise ValueError(f"The result of {study} is from a later release; upgrade esn-studies.")
        return cls(summary, arrays, storage)

    @classmethod
    def store(
        cls,
        storage: Storage,
        summary: Mapping[str, Any],
        predictions: Mapping[str, np.ndarray],
        model: "esn_core.Model | None",
    ) -> "Result":
        """Write a result. The model goes first, so that a result is never found without it."""
        study, trials, buffer = summary["study"], summary["trials"], io.BytesIO()
        text = json.dumps({"format": RESULT_VERSION, **summary}, allow_nan=False)
        encoded = np.frombuffer(text.encode(), np.uint8)
        np.savez(buffer, allow_pickle=False, summary=encoded, **predictions)
        if model is not None:
            storage.put(study, f"model/{trials}", esn_core.to_bytes(model))
        storage.put(study, f"result/{trials}", buffer.getvalue())
        storage.put(study, "result", str(trials).encode())
        result = cls(json.loads(text), predictions, storage)
        explain(storage, result.summary, predictions)
        return result
