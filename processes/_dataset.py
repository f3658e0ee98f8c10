"""The one form in which data reaches a model, whether it was read or simulated."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ._options import ReadOptions


@dataclass(frozen=True, eq=False)
class Batch:
    """One uninterrupted, regularly sampled run of a process, oldest row first.

    Attributes:
        name: The batch's label, or its file's name. The pieces of a split batch share it.
        inputs: Shape (rows, n_inputs), all finite.
        outputs: Shape (rows, n_outputs), NaN where unmeasured.
        rows: Each row's position in the table that it came from, counted from 0.
        time: Numbers or ``datetime64`` values, one per row, if there is a time column.
        resumed: Whether this piece follows a gap, and so is not the start of its batch.
    """

    name: str
    inputs: NDArray[np.float64]
    outputs: NDArray[np.float64]
    rows: NDArray[np.int64]
    time: NDArray | None = None
    resumed: bool = False

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Named inputs and outputs over one or more batches.

    Attributes:
        units: The unit of each column that has one.
        sample_time: The step between rows: seconds for dates, otherwise the time column's unit.
        time_unit: What ``sample_time`` is in, such as "s" or "h", if the table shows it.
        options: How it was read. Give them to `read` as ``like`` to read a later table alike.
    """

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    batches: tuple[Batch, ...]
    units: Mapping[str, str] = field(default_factory=dict)
    batch_column: str | None = None
    time_column: str | None = None
    sample_time: float | None = None
    time_unit: str | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
