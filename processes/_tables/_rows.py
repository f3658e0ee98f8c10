"""Rows in the order of time, with the values that are recorded in them."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ._timeline import Run
from ._times import Clock


@dataclass(frozen=True, eq=False)
class Rows:
    """A table's own rows, or those of a grid.

    Attributes:
        recorded: A row per row of ``index``, inputs then outputs, as in a `Signal`.
        index: As in `Reading`.
        held: The inputs that are held until their next value.
        step: The sample time.
    """

    runs: list[Run]
    recorded: np.ndarray
    index: pd.DataFrame
    held: set[str]
    clock: Clock | None = None
    step: float | None = None
    weekdays: bool = False
    is_grid: bool = False
    notes: list[str] = field(default_factory=list)
