"""Checks on the operating points and plans that users hand in."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._arrays import as_rows, check_inputs, is_batches, position, with_indicators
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
        given = _as_inputs(model, given.to_frame().T, "inputs")[0]  # a row of a table
    if given is None or isinstance(given, Mapping):
        given = _typical_but_for(model, given or {})
    given = [given] if np.ndim(given) == 0 else given
    points = _as_inputs(model, given, "inputs")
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
    numbers = dict(chosen)
    for name, words in _modes(model).items():
        if name in numbers:
            if (word := numbers.pop(name)) not in words:
                raise ValueError(f"{name!r} has no mode {word!r}; it has {', '.join(words)}.")
            numbers |= {f"{name}={other}": other == word for other in words[1:]}
    for name, value in numbers.items():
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


def _modes(model: Mixture) -> Mapping[str, Sequence[str]]:
    """The words of each text input. All but the first have an input "NAME=WORD" of 0 and 1."""
    return model.info.get("reading", {}).get("modes", {})


def _as_inputs(model: Mixture, given: Any, what: str) -> Array:
    if hasattr(given, "columns"):
        given = with_indicators(given, _modes(model))
    return as_rows(given, what, model.inputs)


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
        given = [_as_inputs(model, plan, "plans") for plan in given]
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
