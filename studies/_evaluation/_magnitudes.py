"""Refusing columns whose squared errors could not be written down."""

from collections.abc import Sequence

import numpy as np

from esn_core import Array

# A double ends near 1e±308. This leaves room for a square, and for a sum or a small share of it.
_SMALLEST, _LARGEST = 1e-100, 1e100


def check_magnitudes(names: Sequence[str], tables: Sequence[Array]) -> None:
    """Raise ValueError if a column's largest value is out of range. A column of zeros is not."""
    peaks = np.max([np.fmax.reduce(np.abs(table), initial=0.0) for table in tables], axis=0)
    for name, peak in zip(names, peaks.tolist(), strict=True):
        if peak > _LARGEST or 0 < peak < _SMALLEST:
            raise ValueError(
                f"{name!r} reaches a size of {peak:.3g}, and tuning needs one from {_SMALLEST:g} "
                f"to {_LARGEST:g}; change its unit, or if that marks a gap, use `missing=...`."
            )
