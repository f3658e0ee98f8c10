"""A reservoir's weights, given by a few DCT coefficients (EvoESN, doi:10.1145/3449726.3459457)."""

from functools import lru_cache

import numpy as np
from scipy.fft import idct

from ._random import uniform
from ._reservoir import Reservoir
from ._types import Array, Indices

_ORDER = -(2**40)  # a random stream that no link uses


def encoded_reservoir(pattern: Reservoir, chromosome: Array) -> Reservoir:
    """Give the M links of `pattern` the weights that C ≤ M coefficients α stand for.

    The chromosome is padded with zeros, and passed through the orthonormal inverse DCT::

        a[k] = α[0] / √M + √(2 / M) Σ α[c] cos(π c (k + ½) / M),  c from 1 to C − 1

    The links take these values in a fixed shuffled order, which depends only on M. In the order
    of the rows, a short chromosome would give all of a unit's links nearly the same weight.
    `Training` rescales the result to the spectral radius, as it does any reservoir.

    Example:
        >>> from esn_core import random_reservoir
        >>> encoded_reservoir(random_reservoir(2, 2, seed=0), np.array([3.0])).dense()
        array([[1.5, 1.5],
               [1.5, 1.5]])
    """
    chromosome, size = np.asarray(chromosome, dtype=float), pattern.weights.size
    if chromosome.ndim != 1 or not np.isfinite(chromosome).all():
        raise ValueError("A chromosome must be one row of finite numbers.")
    if not 1 <= len(chromosome) <= size:
        raise ValueError(
            f"A reservoir of {size} links takes 1 to {size} coefficients, not {len(chromosome)}."
        )
    weights = idct(chromosome, n=size, norm="ortho")[_order(size)]
    return Reservoir(pattern.offsets, weights.reshape(pattern.weights.shape).astype(np.float32))


@lru_cache(maxsize=4)
def _order(size: int) -> Indices:
    return np.argsort(uniform(0, np.array([_ORDER]), size)[0], kind="stable")
