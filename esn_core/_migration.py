"""Reading the model files of earlier releases."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._intervals import by_lead_alone

_NUMBER = (int, float, type(None))
_TEXT = (str, type(None))
# What a study recorded in version 1, which had no digest to show that a header was edited.
_INFO: dict[str, Any] = {
    "study": str,
    "trials": int,
    "seed": int,
    "horizon": int,
    "warmup": int,
    "batch_process": bool,
    "batch_column": _TEXT,
    "time_column": _TEXT,
    "sample_time": _NUMBER,
    "best_params": {str: _NUMBER},
    "units": {str: _TEXT},
    "versions": {str: str},
    "unseen": {str: {str: _NUMBER}},
    "baselines": {str: {str: {str: _NUMBER}}},
    "verdict": [str],
    "unlearnable": [str],
    "learned_from": [str],
}


def from_version_1(
    header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the header and arrays of version 2. Every member was laid out as a reservoir."""
    _check_info(header["info"], header["outputs"])
    added, members = {"scaling.knee": np.zeros_like(arrays["scaling.centre"])}, []
    for index in range(header["members"]):
        added[f"member{index}.cold_settle"] = arrays[f"member{index}.settle"]
        family = "reservoir" if arrays[f"member{index}.weights"].size else "linear"
        members.append({"family": family, "layout": "reservoir"})
    if "intervals.growth" in arrays:
        others = by_lead_alone(len(arrays["intervals.growth"]))
        added |= {f"intervals.{name}": array for name, array in others.items()}
    return {**header, "members": members}, {**arrays, **added}


def _check_info(info: Mapping[str, Any], outputs: list[str] | None) -> None:
    if "study" not in info:  # no study made this model
        return
    scores = [info["unseen"], *info["baselines"].values()]
    if not (
        all(_matches(info[name], kind) for name, kind in _INFO.items())
        and info["warmup"] >= 0
        and all(list(found[key]) == outputs for found in scores for key in ("rmse", *found))
    ):
        raise ValueError("an edited header")


def _matches(value: Any, kind: Any) -> bool:
    if isinstance(kind, dict):
        return isinstance(value, dict) and all(_matches(one, kind[str]) for one in value.values())
    if isinstance(kind, list):
        return isinstance(value, list) and all(_matches(one, kind[0]) for one in value)
    return isinstance(value, kind)
