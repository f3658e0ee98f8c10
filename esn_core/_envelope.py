"""The region of inputs and outputs that a model has seen, described without keeping any row."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ._frozen import Frozen
from ._scaling import Scaling
from ._types import Array

_SLACK = 0.05  # of the extent in a direction: chance alone takes new data a little beyond it
_LEAST_SLACK = 0.1  # standard deviations, for a direction in which the data is thin
_MOST_PAIRED = 8  # columns, since their pairs grow as the square
_CHUNK = 4096  # rows at a time, so that their projections stay small


@dataclass(frozen=True, eq=False)
class Envelope(Frozen):
    """A convex region, given by how far it reaches in each of some directions.

    Its rows are inputs and then outputs, on the warped scale. The outputs stand for the state.

    Attributes:
        directions: Shape (directions, columns). Each measures in standard deviations.
        low, high: The region's ends in each direction.
    """

    directions: Array
    low: Array
    high: Array

    @classmethod
    def of_ranges(cls, scaling: Scaling) -> "Envelope":
        """The box of each column's own range."""
        ends = scaling.warp(np.array([scaling.low, scaling.high])) / scaling.spread
        return cls._with_slack(np.diag(1 / scaling.spread), *ends)

    @classmethod
    def learn(cls, rows: Array, acting: np.ndarray) -> "Envelope":
        """Bound complete rows along each column, each pair's diagonals and the principal axes.

        Args:
            acting: Per column, whether the model depends on it. Those that varied and still do
                not act are left unbounded.
        """
        scaling = Scaling.learn(rows)
        axes = np.eye(rows.shape[1])
        free = axes[acting & scaling.varies]
        directions = [*free, *axes[~scaling.varies]]
        if len(free) <= _MOST_PAIRED:
            pairs = combinations(free, 2)
            directions += [(a + sign * b) / np.sqrt(2) for a, b in pairs for sign in (1, -1)]
        if len(free) > 2:  # a pair's principal axes are its diagonals
            scaled = scaling.apply(rows) @ free.T
            directions += list(np.linalg.eigh(scaled.T @ scaled).eigenvectors.T @ free)
        # A constant has no spread, so a change in it is measured against its own size.
        spread = np.where(scaling.varies | (scaling.low == 0), scaling.spread, abs(scaling.low))
        along = np.reshape(directions, (-1, len(axes))) / spread
        chunks = (rows[first : first + _CHUNK] @ along.T for first in range(0, len(rows), _CHUNK))
        ends = np.concatenate([[chunk.min(axis=0), chunk.max(axis=0)] for chunk in chunks])
        return cls._with_slack(along, ends.min(axis=0), ends.max(axis=0))

    @classmethod
    def _with_slack(cls, directions: Array, low: Array, high: Array) -> "Envelope":
        slack = np.maximum(_SLACK * (high - low), _LEAST_SLACK)
        return cls(directions, low - slack, high + slack)

    def distance(self, rows: Array) -> Array:
        """How far each row lies outside, in standard deviations; 0 for one inside."""
        found = np.empty(len(rows))
        for first in range(0, len(rows), _CHUNK):
            along = rows[first : first + _CHUNK] @ self.directions.T
            beyond = np.maximum(along - self.high, self.low - along)
            found[first : first + _CHUNK] = beyond.max(axis=1, initial=0.0)
        return found

    def is_consistent(self, n_columns: int) -> bool:
        return bool(
            self.directions.shape == (len(self.low), n_columns)
            and self.low.shape == self.high.shape == (len(self.low),)
            and all(np.isfinite(array).all() for array in (self.directions, self.low, self.high))
        )
