"""What a simulation gives back."""

from typing import NamedTuple

import numpy as np

from ._intervals import Intervals, leads
from ._types import Array


class DivergenceWarning(RuntimeWarning):
    """A free run went far beyond anything in the training data, and was held at a limit."""


class State(NamedTuple):
    """Where a run stopped. Pass it to `simulate` to carry on; what it holds is private."""

    members: tuple[Array, ...]
    rows: int
    last_measured: Array
    owner: int
    lost: frozenset[int] = frozenset()  # the members that have diverged


class Run:
    """The result of `Model.simulate`.

    Attributes:
        outputs: A row per simulated row, in the data's units.
        state: Carries the run on.
        diverged: The row from which the run cannot be trusted, or None.
    """

    __slots__ = ("_before", "_fed", "_intervals", "diverged", "outputs", "state")

    def __init__(
        self,
        outputs: Array,
        state: State,
        diverged: int | None,
        before: State,
        fed: np.ndarray | None,
        intervals: Intervals | None,
    ) -> None:
        self.outputs, self.state, self.diverged = outputs, state, diverged
        self._before, self._fed, self._intervals = before, fed, intervals

    @property
    def low(self) -> Array:
        """The lower end of the 90 % interval, for a model that came from a study."""
        return self.outputs - self._half_widths()

    @property
    def high(self) -> Array:
        """The upper end of the 90 % interval."""
        return self.outputs + self._half_widths()

    def _half_widths(self) -> Array:
        if self._intervals is None:
            raise ValueError("This model has no intervals; `esn fit` and `studies.tune` add them.")
        fed = np.zeros((len(self.outputs), len(self._before.last_measured)), dtype=bool)
        if self._fed is not None:
            fed[: len(self._fed)] = self._fed
        lead = leads(fed, self._before.last_measured, self._before.rows)
        return self._intervals.half_widths(lead).reshape(self.outputs.shape)
