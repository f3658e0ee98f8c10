"""The recurrent weights: every unit has the same number of links, on shifted diagonals."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._random import uniform
from ._reservoir_kernels import power_steps
from ._simd import WIDTH
from ._types import Array, Indices

# Streams below zero belong to the reservoir; the others to the taps.
_PATTERN, _PROBE, _FIRST_LINK = -1, -2, -3


@dataclass(frozen=True, eq=False)
class Reservoir:
    """A sparse matrix with W[i, (i + offsets[k]) mod n] = weights[k, i].

    Diagonals are read without gathers, which is what makes the update fast. Any matrix can be
    written this way, with up to n of them. The weights are kept in single precision, to halve the
    memory traffic; all arithmetic with them is in double precision.

    Attributes:
        offsets: Shape (links,), distinct, each in [0, n).
        weights: Shape (links, n).
    """

    offsets: Indices
    weights: NDArray[np.float32]

    @property
    def n_units(self) -> int:
        return self.weights.shape[1]

    def dense(self) -> Array:
        """Return W as an (n, n) matrix."""
        units = np.arange(self.n_units)
        matrix = np.zeros((self.n_units, self.n_units))
        matrix[units, (units + self.offsets[:, None]) % max(self.n_units, 1)] = self.weights
        return matrix

    def sparse(self) -> Any:
        """Return W as a SciPy sparse array."""
        from scipy.sparse import csr_array

        units = np.broadcast_to(np.arange(self.n_units), self.weights.shape)
        sources = (units + self.offsets[:, None]) % max(self.n_units, 1)
        entries = self.weights.ravel().astype(float), (units.ravel(), sources.ravel())
        return csr_array(entries, shape=(self.n_units, self.n_units))

    @cached_property
    def blocks(self) -> NDArray[np.float32]:
        return in_blocks(self.weights.astype(np.float32, copy=False))

    @cached_property
    def spectral_radius(self) -> float:
        """The largest absolute eigenvalue, to within 1 %."""
        if not self.weights.any():
            return 0.0
        if len(self.offsets) == 1:  # separate cycles, each with its geometric mean as radius
            cycles = self.weights.reshape(-1, math.gcd(int(self.offsets[0]), self.n_units))
            with np.errstate(divide="ignore"):
                return math.exp(np.log(np.abs(cycles), dtype=float).mean(axis=0).max())
        return self._growth_rate()

    def _growth_rate(self) -> float:
        """Gelfand's formula: |W^k v| grows as radius^k. Run until the rate has settled."""
        vector = uniform(0, np.array([_PROBE]), self.n_units)[0]
        growth, steps = np.empty(0), 128 * max(4, 20 // len(self.offsets))
        while True:
            more = np.empty(steps - len(growth))
            power_steps(self.offsets, self.blocks, vector, more)
            growth = np.concatenate([growth, more])
            # Averaging the log length over a stretch smooths the beat of complex eigenvalues.
            lengths = growth.cumsum().reshape(4, -1).sum(axis=1) / (steps // 4) ** 2
            rate = lengths[3] - lengths[2]
            if abs(rate - (lengths[2] - lengths[1])) < 0.001 or steps > 20_000:
                return math.exp(rate) if rate > -100 else 0.0
            steps *= 2


def in_blocks(weights: NDArray) -> NDArray:
    """Rearrange (rows, n) as (blocks, rows, WIDTH), the order in which the kernels read."""
    rows, n_units = weights.shape
    blocks = -(-n_units // WIDTH)
    padded = np.zeros((rows, blocks * WIDTH), weights.dtype)
    padded[:, :n_units] = weights
    return np.ascontiguousarray(padded.reshape(rows, blocks, WIDTH).transpose(1, 0, 2))


@lru_cache(maxsize=16)
def random_reservoir(n_units: int, in_degree: int, seed: int) -> Reservoir:
    """Draw `in_degree` diagonals (at most `n_units`), with weights uniform in ±1."""
    links = min(in_degree, n_units)
    free = list(range(n_units))
    draws = uniform(seed, np.array([_PATTERN]), links)[0].tolist()
    offsets = [free.pop(int((draw + 1) / 2 * len(free))) for draw in draws]
    weights = uniform(seed, _FIRST_LINK - np.arange(links), n_units)
    return Reservoir(np.array(offsets, dtype=np.int64), weights.astype(np.float32))
