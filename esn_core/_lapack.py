"""The BLAS and LAPACK routines that take the time, called so that other threads can run meanwhile.

SciPy's Python wrappers keep the interpreter's lock. Its Cython interface has the same routines,
and ctypes lets go of the lock. That interface checks nothing, so these functions do. The squares
that they overwrite are in Fortran's order.
"""

import ctypes
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from ._types import Array

_PANEL = 32  # columns that QR factorises at a time
_REFERENCES: dict[type, Callable[[Any], Any]] = {
    bytes: bytes,
    int: lru_cache(lambda value: ctypes.byref(ctypes.c_int(value))),
    float: lru_cache(lambda value: ctypes.byref(ctypes.c_double(value))),
    ctypes.c_int: ctypes.byref,
    np.ndarray: lambda array: ctypes.c_void_p(array.ctypes.data),
}


def _routine(library: str, name: str) -> Callable[..., None]:
    """It takes letters as bytes, ints, floats and arrays, and passes them all by reference."""
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    function = ctypes.CFUNCTYPE(None)(address)
    return lambda *arguments: function(*[_REFERENCES[type(one)](one) for one in arguments])


_dsyrk = _routine("blas", "dsyrk")
_dposv, _dtpqrt = _routine("lapack", "dposv"), _routine("lapack", "dtpqrt")


def add_gram(triangle: Array, rows: Array) -> None:
    """Add rowsᵀ rows to the lower half of a square. `rows` may be in C's order or Fortran's."""
    count, width = rows.shape
    form, given = (b"T", rows) if rows.strides[0] == rows.itemsize else (b"N", rows.T)
    into = _columns(triangle, (width, width))
    _dsyrk(b"L", form, width, count, 1.0, *_columns(given, given.shape), 1.0, *into)


def solve_positive(triangle: Array, right: Array) -> Array | None:
    """Solve by Cholesky, which overwrites the lower half. None unless that is positive definite."""
    solution, n, failed = np.array(right, float, order="F"), len(right), ctypes.c_int()
    _dposv(b"L", n, solution.size // n, *_columns(triangle, (n, n)), solution, n, failed)
    return None if failed.value else solution


def absorb(triangle: Array, rows: Array, *, triangular: bool = False) -> None:
    """Make the upper half of a square the R of `rows` stacked under it."""
    (count, width), spent = rows.shape, np.array(rows, float, order="F")
    panel, upper = min(_PANEL, width), min(count, width) if triangular else 0
    factors, work = np.empty((2, panel * width))
    into = _columns(triangle, (width, width))
    _dtpqrt(count, width, upper, panel, *into, spent, count, factors, panel, work, ctypes.c_int())


def _columns(matrix: Array, shape: tuple[int, ...]) -> tuple[Array, int]:
    """A matrix, with the distance from each of its columns to the next."""
    (length, count), (down, across) = matrix.shape, matrix.strides
    step = across // matrix.itemsize if count > 1 else length
    in_order = (down == matrix.itemsize or length == 1) and step >= length > 0
    if not (in_order and matrix.shape == shape and matrix.dtype == float):
        raise ValueError(f"LAPACK needs {shape} doubles, a column after another.")
    return matrix, step
