"""A dataset as a table."""

from typing import TYPE_CHECKING

import numpy as np

from .._dataset import Dataset

if TYPE_CHECKING:
    import pandas as pd


def to_frame(dataset: Dataset) -> "pd.DataFrame":
    """Return a tidy table: the batch and time columns if there are any, inputs, then outputs.

    Example:
        >>> import processes
        >>> list(to_frame(processes.simulate("conic-tank", samples=5, batches=2)))
        ['batch', 'inflow', 'level']
    """
    import pandas as pd

    batches = dataset.batches
    columns: dict[str, np.ndarray] = {}
    if dataset.batch_column is not None:
        lengths = [len(batch) for batch in batches]
        columns[dataset.batch_column] = np.repeat([batch.name for batch in batches], lengths)
    times = [batch.time for batch in batches if batch.time is not None]
    if dataset.time_column is not None and times:
        columns[dataset.time_column] = np.concatenate(times)
    values = np.vstack([np.hstack([batch.inputs, batch.outputs]) for batch in batches])
    columns.update(zip(dataset.inputs + dataset.outputs, values.T, strict=True))
    return pd.DataFrame(columns)
