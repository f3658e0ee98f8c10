"""What a simulation gives back."""

from typing import NamedTuple

import numpy as np

from ._intervals import leads
from ._mixture import Mixture
from ._types import Array


class DivergenceWarning(RuntimeWarning):
    """A free run went far beyond anything in the training data, and was held at a limit."""


class SteadyStateWarning(RuntimeWarning):
    """An output has no steady state at the inputs that were given, and is NaN."""


class State(NamedTuple):
    """Where a run stopped. Pass it to `simulate` to carry on; what it holds is private."""

    members: tuple[Array, ...]
    rows: int
    last_measured: Array
    owner: int
    lost: frozenset[int] = frozenset()  # the members that have diverged


# What a run came from: the state before it, its inputs, which of its leading outputs were fed,
# and the tally of its members. A plain tuple, since a named one would slow a single step.
Source = tuple[State, Array, np.ndarray | None, Array]


class Run:
    """The result of `Model.simulate`. Intervals and flags are worked out when first asked for.

    Attributes:
        outputs: A row per simulated row, in the data's units.
        state: Carries the run on.
        diverged: The row from which the run cannot be trusted, or None.
    """

    __slots__ = ("_distance", "_ends", "_model", "_source", "diverged", "outputs", "state")

    def __init__(
        self, outputs: Array, state: State, diverged: int | None, model: Mixture, source: Source
    ) -> None:
        self.outputs, self.state, self.diverged = outputs, state, diverged
        self._model, self._source = model, source
        self._distance: Array | None = None
        self._ends: tuple[Array, Array] | None = None

    @property
    def low(self) -> Array:
        """The lower end of the 90 % interval, for a model that came from a study."""
        return self._interval()[0].reshape(self.outputs.shape)

    @property
    def high(self) -> Array:
        """The upper end of the 90 % interval."""
        return self._interval()[1].reshape(self.outputs.shape)

    @property
    def extrapolated(self) -> np.ndarray:
        """Shape (rows,): where the inputs, the outputs or their combination is new to the model."""
        return self._outside() > 0

    def _outside(self) -> Array:
        if self._distance is None:
            outputs = self.outputs.reshape(-1, self._model.n_outputs)
            self._distance = self._model.distance(self._source[1], outputs)
        return self._distance

    def _interval(self) -> tuple[Array, Array]:
        if self._ends is None:
            before, _, measured, (_, shares, squares) = self._source
            fed = np.zeros(shares.shape, dtype=bool)
            if measured is not None:
                fed[: len(measured)] = measured
            lead = leads(fed, before.last_measured, before.rows)
            outputs, scatter = self.outputs.reshape(fed.shape), np.sqrt(squares / shares)
            self._ends = self._model.interval(outputs, lead, scatter, self._outside())
        return self._ends
