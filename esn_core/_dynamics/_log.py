"""What a model's file keeps of its log, so that it can be described without it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._mixture import Mixture
from .._scaling import Scaling
from .._types import Array

# The share of an input's variance that is its own, below which it moved with others. Its gain is
# then over 4 times less certain than it would be had it moved alone.
_OWN_SHARE = 0.05
_PARTNER = 0.5  # of the largest weight among the inputs that explain it
_RIDGE = 1e-6  # keeps the inverse finite where inputs are exact copies


def log_facts(names: Sequence[str], inputs: Sequence[Array]) -> dict[str, Any]:
    """Entries for a model's `info`, from each batch's inputs. They hold none of its rows.

    Returns:
        ``operating_point``, each input's median; ``moved_together``, by input, the others that
        explain it; and ``longest_batch``, in rows.
    """
    whole = np.concatenate(inputs)
    return {
        "operating_point": np.median(whole, axis=0).tolist(),
        "moved_together": _moved_together(names, whole) if names else {},
        "longest_batch": max(map(len, inputs)),
    }


def typical_point(model: Mixture) -> Array:
    """The log's median inputs or, for a model that has no record of them, their centre."""
    centre = model.scaling.centre[: model.n_inputs]
    return np.array(model.info.get("operating_point", centre), dtype=float)


def sample_time(model: Mixture) -> float:
    """The time between rows, or 1 if the log has no time."""
    return float(model.info.get("sample_time") or 1.0)


def time_unit(model: Mixture) -> str | None:
    """What `sample_time` is in, or None if the log's time column names no unit."""
    return model.info.get("time_unit") if model.info.get("sample_time") else "rows"


def _moved_together(names: Sequence[str], inputs: Array) -> dict[str, list[str]]:
    scaling = Scaling.learn(inputs)
    varying = [name for name, varies in zip(names, scaling.varies, strict=True) if varies]
    scaled, found = scaling.apply(inputs)[:, scaling.varies], {}
    precision = np.linalg.inv(scaled.T @ scaled / len(scaled) + _RIDGE * np.eye(len(varying)))
    for column, name in enumerate(varying):
        if 1 / precision[column, column] < _OWN_SHARE:
            weights = np.abs(precision[column])
            weights[column] = 0.0
            found[name] = [varying[k] for k in np.flatnonzero(weights >= _PARTNER * weights.max())]
    return found
