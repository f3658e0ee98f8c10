"""What a finished study keeps in the database."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

import esn_core

from ._runner._storage import Storage

if TYPE_CHECKING:
    import optuna

RESULT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Result:
    """A study's best settings, its model, and how that did on the unseen rows.

    Attributes:
        summary: What ``--json`` prints.
        predictions: The unseen free runs end to end, as made before any refit on those rows.
            ``inputs``, ``measured``, ``predicted``, ``low``, ``high`` and each baseline's name give
            (rows, columns); ``batch``, ``row``, ``run``, ``step`` and ``time`` say where each lies.
    """

    summary: Mapping[str, Any]
    predictions: Mapping[str, np.ndarray] = field(repr=False)
    storage: Storage = field(repr=False)

    @cached_property
    def model(self) -> "esn_core.Model":
        """The final model."""
        content = self.storage.get(self.summary["study"], f"model/{self.summary['trials']}")
        if content is None:
            raise ValueError(f"The {self.summary['method']} baseline has no model file.")
        return esn_core.from_bytes(content)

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
        return cls(json.loads(text), predictions, storage)
