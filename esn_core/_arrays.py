"""Checks on the arrays and DataFrames that users hand in."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._types import Array


def is_batches(data: Any) -> bool:
    """Whether `data` is a list of arrays or DataFrames. Nested lists of numbers are rows."""
    return isinstance(data, list | tuple) and len(data) > 0 and getattr(data[0], "ndim", 0) > 0


def names_of(data: Any) -> tuple[str, ...] | None:
    columns = getattr(data, "columns", None)
    return None if columns is None else tuple(str(name) for name in columns)


def as_rows(data: Any, what: str, names: Sequence[str] | None = None) -> Array:
    """Return `data` as (rows, columns). A DataFrame's columns are picked by `names`, if given."""
    if names and (found := names_of(data)) is not None:
        data = data[[data.columns[position(name, found, what)] for name in names]]
    try:
        rows = _as_floats(data)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The {what} must be an array of real numbers: {error}.") from None
    if rows.ndim not in (1, 2):
        raise ValueError(
            f"The {what} have shape {rows.shape}; give (rows,) or (rows, columns), time first."
        )
    rows = rows[:, None] if rows.ndim == 1 else rows
    return rows if rows.flags.carray else rows.copy()


def with_indicators(frame: Any, modes: Mapping[str, Sequence[str]]) -> Any:
    """Add a column "NAME=WORD" of 0 and 1 for each mode of each text input in a DataFrame."""
    found, added = names_of(frame) or (), dict[str, np.ndarray]()
    for name, words in modes.items():
        if f"{name}={words[-1]}" in found:
            continue
        cells = frame.iloc[:, position(name, found, "inputs")].astype(str).str.strip()
        folded = cells.str.casefold()
        if len(unknown := cells[~folded.isin([word.casefold() for word in words])]):
            raise ValueError(
                f"The input {name!r} has the unknown mode {unknown.iloc[0]!r}; "
                f"the known ones are {', '.join(map(repr, words))}."
            )
        added |= {f"{name}={word}": (folded == word.casefold()).to_numpy() for word in words[1:]}
    return frame.assign(**added) if added else frame


def _as_floats(data: Any) -> Array:
    """A masked cell, or one that pandas marks as missing, becomes NaN."""
    if hasattr(data, "toarray"):
        raise TypeError("sparse data is not supported, so call its toarray()")
    if np.asarray(data).dtype.kind == "c":
        raise TypeError("Complex data not supported")  # in scikit-learn's words
    if isinstance(data, np.ma.MaskedArray):
        return np.asarray(np.ma.filled(data.astype(float), np.nan))
    if hasattr(data, "iloc"):
        return data.to_numpy(dtype=float, na_value=np.nan)
    return np.asarray(data, dtype=float)


def as_matrix(given: Any, name: str, n_units: int) -> Array:
    """Return finite numbers, dense or sparse, as (units, columns). None has no columns."""
    if given is None:
        return np.zeros((n_units, 0))
    given = given.toarray() if hasattr(given, "toarray") else given
    if np.ndim(given) not in (1, 2) or len(given) != n_units:
        raise ValueError(f"{name} has shape {np.shape(given)}; give {n_units} rows, one a unit.")
    matrix = as_rows(given, f"values of {name}")
    refuse(~np.isfinite(matrix), matrix, f"values of {name}", "give finite numbers")
    return matrix


def position(name: str, found: Sequence[str], what: str) -> int:
    """Where a column is. As in a file, case and stray spaces matter only if they tell two apart."""
    if name in found:
        return found.index(name)
    near = [k for k, one in enumerate(found) if one.casefold().split() == name.casefold().split()]
    if len(near) != 1:
        raise ValueError(f"The {what} lack the column {name!r}; they have {', '.join(found)}.")
    return near[0]


def refuse(bad: np.ndarray, rows: Array, what: str, advice: str) -> None:
    """Raise ValueError, naming the first `bad` cell, if there is one."""
    if np.count_nonzero(bad):
        row, column = np.argwhere(bad)[0]
        raise ValueError(
            f"The {what} hold {rows[row, column]} in row {row}, column {column} (from 0); {advice}."
        )


def check_inputs(rows: Array, what: str = "inputs") -> None:
    refuse(
        ~np.isfinite(rows), rows, what, "an input needs a finite value in every row, not NaN or inf"
    )


def check_outputs(rows: Array, what: str) -> None:
    refuse(np.isinf(rows), rows, what, "use NaN for a value that was not measured")
