"""Data made ready for training: scaled once, and cut into parts that can be left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ._saturation import piles_up_at_zero, saturation
from ._scaling import Scaling
from ._types import Array

UNFITTED = -1
_HEADROOM = 5.0  # times the highest value seen, for an output that is warped
_HAIR = 1e-12  # above a floor, so that rounding leaves no prediction below it


@dataclass(frozen=True, eq=False)
class Record:
    """One uninterrupted run.

    Attributes:
        table: Shape (rows, inputs + outputs), in the data's units; NaN for unmeasured outputs.
        parts: Per row, the number of the part that it belongs to, or UNFITTED for a row that
            only drives the reservoir, such as the washout.
    """

    table: Array
    parts: NDArray[np.integer]

    @cached_property
    def stretches(self) -> list[tuple[int, int, int]]:
        """(begin, end, part) for each stretch of rows in one part."""
        edges = [0, *((self.parts[1:] != self.parts[:-1]).nonzero()[0] + 1).tolist()]
        return [(a, b, int(self.parts[a])) for a, b in pairwise([*edges, len(self.parts)])]


class TrainingSet:
    """Records that many networks can be trained on.

    Args:
        records: Each with at least one row.
        n_inputs: How many leading columns are inputs.
        scaling: By default, zero mean and unit variance over the records.
    """

    def __init__(
        self, records: Sequence[Record], n_inputs: int, scaling: Scaling | None = None
    ) -> None:
        whole = np.concatenate([record.table for record in records])
        self.records, self.n_inputs = records, n_inputs
        self.n_rows, self.n_outputs = len(whole), whole.shape[1] - n_inputs
        self.scaling = scaling or Scaling.learn(whole)
        self.tables = [self.scaling.apply(record.table) for record in records]
        self.measured = [~np.isnan(table[:, n_inputs:]) for table in self.tables]
        self.complete = all(mask.all() for mask in self.measured)
        self.parts = sorted({s[2] for record in records for s in record.stretches} - {UNFITTED})

    @cached_property
    def patterns(self) -> list[int]:
        """Per output, the first output that is measured in just the same rows."""
        if self.complete:
            return [0] * self.n_outputs
        masks = [column.tobytes() for column in np.concatenate(self.measured).T]
        return [masks.index(mask) for mask in masks]

    @cached_property
    def from_rest(self) -> bool:
        """Whether records are fitted from their first row, as the batches of a process are."""
        return any(record.parts[0] != UNFITTED for record in self.records)

    @cached_property
    def begins_at_rest(self) -> bool:
        """Whether all records are."""
        return all(record.parts[0] != UNFITTED for record in self.records)

    def last(self, n_rows: int) -> "TrainingSet":
        """Return about that many of the latest rows, scaled alike. Batches stay whole."""
        kept, left = list[Record](), n_rows
        for record in reversed(self.records):
            if left > 0:
                first = 0 if self.from_rest else max(len(record.table) - max(left, n_rows // 10), 0)
                parts = record.parts[first:].copy()
                parts[: int((record.parts != UNFITTED).argmax())] = UNFITTED
                kept.insert(0, Record(record.table[first:], parts))
                left -= len(parts)
        return TrainingSet(kept, self.n_inputs, self.scaling)

    @cached_property
    def floored(self) -> np.ndarray:
        """Per output, whether zero is its floor."""
        outputs = np.concatenate([record.table[:, self.n_inputs :] for record in self.records])
        return np.array([piles_up_at_zero(column) for column in outputs.T])

    @cached_property
    def first_outputs(self) -> Array:
        """Per output, the mean of the first measured value of the records that are batches."""
        firsts = np.zeros((2, self.n_outputs))
        outputs = np.arange(self.n_outputs)
        for record, table, mask in zip(self.records, self.tables, self.measured, strict=True):
            if record.parts[0] != UNFITTED:
                values = table[mask.argmax(axis=0), self.n_inputs + outputs]
                firsts += [np.nan_to_num(values), ~np.isnan(values)]
        return firsts[0] / np.maximum(firsts[1], 1)

    @cached_property
    def step_sizes(self) -> Array:
        """Per output, the root mean square of its change per row."""
        sizes = np.ones(self.n_outputs)
        for output in range(self.n_outputs):
            steps = []
            for table, mask in zip(self.tables, self.measured, strict=True):
                rows = np.flatnonzero(mask[:, output])
                steps.append(np.diff(table[rows, self.n_inputs + output]) / np.diff(rows))
            if (joined := np.concatenate(steps)).any():
                sizes[output] = np.sqrt(np.mean(joined**2))
        return sizes

    @cached_property
    def bounds(self) -> Array:
        """Per output, the scaled values at which it saturates below and above."""
        columns = range(self.n_inputs, self.n_inputs + self.n_outputs)
        bounds = np.array([saturation([table[:, k] for table in self.tables]) for k in columns])
        zeros = (-self.scaling.centre / self.scaling.spread)[self.n_inputs :] + _HAIR
        bounds[:, 0] = np.where(self.floored, np.maximum(bounds[:, 0], zeros), bounds[:, 0])
        # An error on a logarithmic scale is a factor, which must not grow without end.
        ceilings = self.scaling.apply(_HEADROOM * self.scaling.high)[self.n_inputs :]
        warped = self.scaling.knee[self.n_inputs :] > 0
        bounds[:, 1] = np.where(warped, np.minimum(bounds[:, 1], ceilings), bounds[:, 1])
        return bounds
