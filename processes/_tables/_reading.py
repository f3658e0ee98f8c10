"""What the reader hands back: the data, and an account of how it was read."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from .._dataset import Dataset


@dataclass(frozen=True)
class Column:
    """The summary of an input or output, over the rows that are in a batch.

    Attributes:
        first: The earliest measured value. It and the range are NaN if there is none.
        measured: How many cells hold a measurement.
        bridged: How many cells of an input were filled from an earlier measurement.
    """

    name: str
    role: Literal["input", "output"]
    unit: str | None
    first: float
    min: float
    max: float
    measured: int
    bridged: int


@dataclass(frozen=True, eq=False)
class Reading:
    """A dataset, and what a user should know of how it was read.

    Attributes:
        columns: The inputs, then the outputs.
        unused: The names of the columns that have no role.
        notes: Sentences on what was changed, left out or looks suspect.
        index: A row per data row of the sources (per grid row after resampling), with the batch
            and time columns as they were spelt. ``Batch.rows`` are positions in it.
    """

    dataset: Dataset
    columns: tuple[Column, ...]
    unused: tuple[str, ...]
    notes: tuple[str, ...]
    index: pd.DataFrame
