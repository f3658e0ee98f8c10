"""Telling a false measurement from a change in the plant."""

import math
from dataclasses import dataclass, field

import numpy as np

from .._types import Array

# Errors are measured in standard deviations of the output's training rows.
_WIDTHS = 5  # half-widths of the 90 % interval: about eight standard deviations of a normal error
_DEVIATIONS = 8  # the same, in terms of the recent errors
_HARMLESS = 0.2  # an error below this is let through, however exact the model
_MEMORY = 20  # errors that count as recent
_LASTING = 3  # measurements in a row that agree are a change, and no glitch


def is_plain(errors: Array, half_widths: Array) -> np.ndarray:
    """Whether errors are too small for any gate to doubt them. A NaN is no measurement."""
    return ~(np.abs(errors) > np.fmax(_WIDTHS * half_widths, _HARMLESS))


@dataclass
class Gate:
    """Judges one output's measurements, in the order in which they arrive.

    Attributes:
        recent: The latest errors that were believed.
        suspects: The row, value and error of each measurement that has been doubted since.
    """

    recent: list[float] = field(default_factory=list)
    suspects: list[tuple[int, float, float]] = field(default_factory=list)

    def believe(self, errors: list[float]) -> None:
        if errors:
            self.recent, self.suspects = (self.recent + errors)[-_MEMORY:], []

    def judge(self, row: int, value: float, error: float, plain: bool) -> list[tuple[int, float]]:
        """Return the rows and values to believe: none, this one, or the suspects as well."""
        if plain or not self._stands_out(error):
            self.believe([error])
            return [(row, value)]
        agreeing = [one for one in self.suspects if one[2] * error > 0 and one[0] != row]
        self.suspects = [*agreeing, (row, value, error)]
        if len(self.suspects) < _LASTING:
            return []
        believed = [(row, value) for row, value, _ in self.suspects]
        self.recent, self.suspects = [], []  # the errors before a change say nothing of those after
        return believed

    def _stands_out(self, error: float) -> bool:
        """Whether it is far from the last error too, so that a model's bias rejects nothing."""
        if not self.recent:  # a run's first measurement is what tells it where it is
            return False
        changes = np.abs(np.diff(self.recent))
        typical = 1.5 * np.median(changes) if len(changes) else 0.0  # a normal's deviation
        unproven = 1 / math.sqrt(len(self.recent)) if len(self.recent) < _MEMORY else 0.0
        low, high = sorted([0.0, self.recent[-1]])
        excess = max(low - error, error - high)
        return bool(excess > max(_DEVIATIONS * typical, unproven, _HARMLESS))
