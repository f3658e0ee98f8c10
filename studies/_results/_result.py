"""What a finished study keeps in the database."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

import esn_core
from studies._search._outcome import Outcome
from studies._search.storage._storage import Storage

from ._json import from_json, to_json
from ._summary import RESULT_VERSION, Summary


@dataclass(frozen=True, eq=False)
class StoredResult:
    """A summary, with the unseen predictions that `studies.Result` describes."""

    summary: Summary
    predictions: Mapping[str, np.ndarray]
    storage: Storage

    @cached_property
    def model(self) -> "esn_core.Model | None":
        """The final model, or None for a baseline that has none."""
        content = self.storage.get(self.summary.study, f"model/{self.summary.trials}")
        return None if content is None else esn_core.from_bytes(content)

    @classmethod
    def find(cls, storage: Storage, study: str, trials: int | None = None) -> "StoredResult | None":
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
            if summary["format"] <= RESULT_VERSION:
                return cls(from_json(Summary, summary), arrays, storage)
        except (zipfile.BadZipFile, ValueError, KeyError) as error:
            raise ValueError(f"The stored result of {study} is damaged: {error}") from None
        raise ValueError(f"The result of {study} is from a later release; upgrade esn-studies.")

    @classmethod
    def store(
        cls,
        storage: Storage,
        summary: Summary,
        predictions: Mapping[str, np.ndarray],
        model: "esn_core.Model | None",
    ) -> "StoredResult":
        """Write a result. The model goes first, so that a result is never found without it."""
        study, trials, buffer = summary.study, summary.trials, io.BytesIO()
        text = json.dumps(to_json(summary), allow_nan=False)
        encoded = np.frombuffer(text.encode(), np.uint8)
        np.savez(buffer, allow_pickle=False, summary=encoded, **predictions)
        if model is not None:
            storage.put(study, f"model/{trials}", esn_core.to_bytes(model))
        storage.put(study, f"result/{trials}", buffer.getvalue())
        storage.put(study, "result", str(trials).encode())
        return cls(from_json(Summary, json.loads(text)), predictions, storage)


def outcome_of(storage: Storage, summary: Summary) -> Outcome:
    """The search as far as it had come when a result was made."""
    return storage.outcome(summary.study).first(summary.trials)
