"""What a model is made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from ._envelope import Envelope
from ._frozen import Frozen
from ._intervals import Intervals
from ._member import Member
from ._scaling import Scaling
from ._types import Array


@dataclass(frozen=True, eq=False, repr=False)
class Mixture(Frozen):
    """One or more fitted networks, whose outputs are mixed. Each runs on its own feedback.

    A member that diverges leaves the mixture from that row on. The model itself has diverged once
    half of an output's shares are gone. The members' scaled outputs are averaged, and then
    taken back to the data's units.

    Attributes:
        shares: Shape (members, outputs); each column sums to 1.
        inputs: The inputs' names, by which a DataFrame's columns are picked, or None.
        outputs: The outputs' names, or None.
        flat: Whether the one output is returned as a vector, as it was given.
        info: What a study recorded: its name, the scores, and the default warm-up.
        envelope: The region that a study's model has seen.
    """

    members: tuple[Member, ...]
    shares: Array
    scaling: Scaling
    inputs: tuple[str, ...] | None = None
    outputs: tuple[str, ...] | None = None
    flat: bool = False
    intervals: Intervals | None = None
    info: Mapping[str, Any] = field(default_factory=dict)
    envelope: Envelope | None = None

    @classmethod
    def of(cls, member: Member, scaling: Scaling) -> Self:
        """Return the model that is one network."""
        return cls((member,), np.ones((1, len(member.integrates))), scaling)

    def __repr__(self) -> str:
        units = [member.n_units for member in self.members]
        inputs, outputs = self.inputs or self.n_inputs, self.outputs or self.n_outputs
        return f"Model(inputs={inputs}, outputs={outputs}, units={units})"

    @cached_property
    def n_outputs(self) -> int:
        return self.shares.shape[1]

    @cached_property
    def n_inputs(self) -> int:
        return len(self.scaling.centre) - self.n_outputs

    @cached_property
    def column_names(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The inputs' and outputs' names. Those of a model fitted on arrays are numbers from 1."""
        numbers = tuple(str(k + 1) for k in range(self.n_inputs + self.n_outputs))
        return self.inputs or numbers[: self.n_inputs], self.outputs or numbers[self.n_inputs :]

    @property
    def n_weights(self) -> int:
        """The weights, learned or random, that a step multiplies by."""
        return sum(member.n_weights for member in self.members)

    @cached_property
    def integrates(self) -> np.ndarray:
        """Per output, whether a member with a share in it integrates."""
        return (self.shares * [member.integrates for member in self.members]).sum(axis=0) > 0

    @cached_property
    def reads(self) -> np.ndarray:
        """Per input, whether it has any effect."""
        found = np.zeros(self.n_inputs, dtype=bool)
        for member in self.members:
            if not found.all():  # a reservoir's form takes a while to write out
                found |= member.form.reads
        return found

    def distance(self, inputs: Array, outputs: Array) -> Array:
        """How far each row lies outside what the model has seen, in standard deviations."""
        return self._seen.distance(np.hstack([inputs, self.scaling.warp(outputs)]))

    def interval(
        self, outputs: Array, leads: Array, scatter: Array, distance: Array
    ) -> tuple[Array, Array]:
        """The ends of the 90 % interval round `outputs`. See `Intervals.half_widths`."""
        if self.intervals is None:
            raise ValueError("This model has no intervals; `esn fit` and `studies.tune` add them.")
        half = self.intervals.half_widths(leads, scatter, distance[:, None])
        middle, (least, most) = self.scaling.warp(outputs), self.intervals.bounds
        low, high = (self.scaling.unwarp(end) for end in (middle - half, middle + half))
        return np.minimum(np.maximum(low, least), most), np.minimum(np.maximum(high, least), most)

    @cached_property
    def _seen(self) -> Envelope:
        return self.envelope or Envelope.of_ranges(self.scaling)
