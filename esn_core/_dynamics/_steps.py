"""The step responses of an average at an operating point, and the times that sum one up."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._types import Array
from ._system import ROWS, System

# A first-order lag with dead time is laid through the times at which a response reaches these
# shares of its final value. The first is low, so that a second lag adds little dead time.
_EARLY, _LATE = 0.05, 1 - math.exp(-1)
_RETURNS = 0.02  # a response that ends below this share of its peak has no level to be timed by


class Times(NamedTuple):
    """Times in rows, and the overshoot as a share of the final value."""

    time_constant: float
    dead_time: float
    overshoot: float


class Steps(NamedTuple):
    """Responses to unit steps, on scaled signals. That of an integrating output is its rate.

    Attributes:
        values: Shape (rows, outputs, inputs), at the leading `ROWS`.
        final: Shape (outputs, inputs).
    """

    values: Array
    final: Array

    @classmethod
    def of(cls, system: System, integrates: np.ndarray) -> "Steps":
        gain, slope = system.gain, system.slope
        values = gain - np.concatenate(list(system.transient()))
        strides = np.diff(ROWS[: len(values)], prepend=-1)[:, None, None]
        rates = np.diff(values, axis=0, prepend=0) / strides
        rates[1:] += slope
        rated = integrates[:, None]
        return cls(np.where(rated, rates, values), np.where(rated, slope, gain))

    @classmethod
    def average(cls, shares: Sequence[Array], members: Sequence["Steps"]) -> "Steps":
        final = np.zeros(members[0].final.shape)
        values = np.zeros((max(len(one.values) for one in members), *final.shape))
        for share, one in zip(shares, members, strict=True):
            final += share[:, None] * one.final
            values[: len(one.values)] += share[:, None] * (one.values - one.final)
        return cls(values + final, final)

    def times(self, output: int, column: int, least: float) -> Times | None:
        """None for a response that ends below `least`, or back where it began."""
        values, final = self.values[:, output, column], self.final[output, column]
        if abs(final) <= max(least, _RETURNS * np.abs(values).max()):
            return None
        # A row's outputs follow its inputs, so the response at row 0 has had one row of time.
        elapsed, share = np.append(0, ROWS[: len(values)] + 1), np.append(0, values / final)
        if not (late := int((share >= _LATE).argmax())):
            return None
        early = int(np.flatnonzero(share[:late] < _EARLY)[-1]) + 1
        # On this scale a first-order lag is a straight line, which rises by 1 in a time constant.
        decay = -np.log(np.maximum(1 - share, np.finfo(float).tiny))
        levels = -math.log(1 - _EARLY), -math.log(1 - _LATE)
        first, second = (
            float(np.interp(level, decay[at - 1 : at + 1], elapsed[at - 1 : at + 1]))
            for level, at in zip(levels, (early, late), strict=True)
        )
        lag = (second - first) / (levels[1] - levels[0])
        return Times(lag, max(second - lag, 0.0), max(float(share.max()) - 1, 0.0))
