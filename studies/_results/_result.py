"""What a finished study keeps in the database."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import esn_core
from studies._search._outcome import Outcome
from studies._search.storage._storage import COMPANIONS_KEY, Storage

from ._json import from_json, to_json
from ._summary import FIRST_FINISH, RESULT_VERSION, Summary


@dataclass(frozen=True, eq=False)
class StoredResult:
    """A summary, with the unseen predictions that `studies.Result` describes."""

    summary: Summary
    predictions: Mapping[str, np.ndarray]
    storage: Storage

    @cached_property
    def model(self) -> "esn_core.Model | None":
        """The final model, or None for a baseline that has none."""
        summary = self.summary
        content = self.storage.get(summary.study, f"model/{_tag(summary.trials, summary.finish)}")
        return None if content is None else esn_core.from_bytes(content)

    @classmethod
    def find(
        cls, storage: Storage, study: str, trials: int | None = None, finish: str | None = None
    ) -> "StoredResult | None":
        """Read a study's result, by default the latest. None if there is none.

        Args:
            storage: Where it is.
            study: Its name, now or before it was renamed.
            trials: The result after that many.
            finish: With `trials`, the result that this finishing stage made.
        """
        if stored := storage.find(study):
            study = stored.given_name
        if trials is not None and finish is not None:
            tag = _tag(trials, finish)
        elif latest := storage.get(study, "result" if trials is None else f"latest/{trials}"):
            tag = latest.decode()
        elif trials is not None:
            tag = _tag(trials, FIRST_FINISH)
        else:
            return None
        if (content := storage.get(study, f"result/{tag}")) is None:
            return None
        try:
            with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as archive:
                arrays = dict(archive)
            arrays.pop("allow_pickle", None)  # NumPy before 2.2 stored that option as an array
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
        """Write a result with its model, both or neither."""
        study, tag, buffer = summary.study, _tag(summary.trials, summary.finish), io.BytesIO()
        text = json.dumps(to_json(summary), allow_nan=False)
        arrays: dict[str, Any] = {"summary": np.frombuffer(text.encode(), np.uint8), **predictions}
        np.savez(buffer, **arrays)
        blobs = {f"result/{tag}": buffer.getvalue()}
        blobs |= dict.fromkeys(("result", f"latest/{summary.trials}"), tag.encode())
        if companions := [name for name in (summary.studies or {}).values() if name != study]:
            blobs[COMPANIONS_KEY] = json.dumps(companions).encode()
        if model is not None:
            blobs[f"model/{tag}"] = esn_core.to_bytes(model)
        storage.put_all(study, blobs)
        return cls(from_json(Summary, json.loads(text)), predictions, storage)


def _tag(trials: int, finish: str) -> str:
    """What tells a study's results apart, in their keys."""
    return str(trials) if finish == FIRST_FINISH else f"{trials}/{finish}"


def outcome_of(storage: Storage, summary: Summary) -> Outcome:
    """The search as far as it had come when a result was made."""
    return storage.outcome(summary.study).first(summary.trials)
