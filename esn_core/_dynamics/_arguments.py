"""Checks on the operating points and plans that users hand in."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._arrays import as_rows, check_inputs, is_batches, position
from .._kernels import all_finite
from .._mixture import Mixture
from .._timing import check_times
from .._types import Array
from ._log import typical_point


def need_inputs(model: Mixture, purpose: str) -> None:
    if not model.n_inputs:
        raise ValueError(f"This model has no inputs, so there is nothing to {purpose}.")


def as_points(model: Mixture, given: Any) -> tuple[Array, bool]:
    """Return operating points as (points, inputs), and whether a single one was given.

    A mapping or a Series names its inputs, and those that it leaves out are typical.
    """
    names = model.column_names[0]
    if getattr(given, "ndim", 0) == 1 and hasattr(given, "iloc") and given.index.dtype.kind != "i":
        given = _named_in(given.to_dict(), names) if model.inputs else given.to_numpy()
    if given is None or isinstance(given, Mapping):
        given = _typical_but_for(model, given or {})
    given = [given] if np.ndim(given) == 0 else given
    points = as_rows(given, "inputs", model.inputs)
    single = np.ndim(given) == 1 and (model.n_inputs != 1 or len(points) == 1)
    points = points.T if single else points
    if points.shape[1] != model.n_inputs:
        raise ValueError(
            f"An operating point needs {model.n_inputs} values ({', '.join(names)}), "
            f"not {points.shape[1]}."
        )
    check_inputs(points)
    return points, single


def _typical_but_for(model: Mixture, chosen: Mapping[Any, Any]) -> Array:
    point, names = typical_point(model), model.column_names[0]
    for name, value in chosen.items():
        try:
            column = position(str(name), names, "inputs")
        except ValueError:
            raise ValueError(
                f"The model has no input {name!r}; it has {', '.join(names)}."
            ) from None
        try:
            point[column] = float(value)
        except (TypeError, ValueError):
            point[column] = np.nan
        if not np.isfinite(point[column]):
            raise ValueError(f"Give one number for {name!r}, not {value!r}.")
    return point


def _named_in(row: dict[Any, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """The inputs in a row of a table, which may hold other columns too."""
    found, values = [str(key) for key in row], list(row.values())
    return {name: values[position(name, found, "inputs")] for name in names}


def as_point(model: Mixture, given: Any) -> Array:
    points, _ = as_points(model, given)
    if len(points) != 1:
        raise ValueError(f"Give one operating point, not {len(points)}.")
    return points[0]


def as_plans(model: Mixture, given: Any) -> Array:
    """Return plans as (plans, rows, inputs). With one input, the last axis may be left out."""
    width = model.n_inputs
    if is_batches(given):
        for plan in given:
            check_times(plan, "plans", model.info)
        given = [as_rows(plan, "plans", model.inputs) for plan in given]
        if len({plan.shape for plan in given}) > 1:
            raise ValueError("The plans differ in shape; give each the same rows and columns.")
    shape = np.shape(given)
    bare = len(shape) == 2 and width == 1 and shape[1] != 1 and not hasattr(given, "columns")
    if not bare and shape[2:] != (width,):
        raise ValueError(
            f"The plans have shape {shape}; give (plans, rows, {width}), or a list of DataFrames."
        )
    rows = as_rows(np.reshape(given, (shape[0] * shape[1], width)), "plans")
    plans = rows.reshape(*shape[:2], width)
    if not all_finite(rows):
        index = np.isfinite(plans).all(axis=(1, 2)).argmin()
        check_inputs(plans[index], f"inputs of plan {index}")
    return plans
