"""From users' tables to a dataset."""

import numpy as np
import pandas as pd

from .._dataset import Batch, Dataset
from ._reading import Column, Reading


def read(
    sources,
    *,
    inputs=(),
    outputs,
    batch=None,
    time=None,
    missing=(),
    exclude=(),
    resample=None,
    optional_outputs=False,
    table_format=None,
):
    """Read tidy CSV files or DataFrames."""
    sources = sources if isinstance(sources, list | tuple) else [sources]
    frames = [
        s if isinstance(s, pd.DataFrame) else pd.read_csv(s, float_precision="round_trip")
        for s in sources
    ]
    whole = pd.concat(frames, ignore_index=True)

    def names(given):
        given = [given] if isinstance(given, str) else given
        return tuple(n for g in given for n in ([g] if g in whole else g.split(",")))

    u, y = names(inputs), names(outputs)
    for name in u + (() if optional_outputs else y):
        if name not in whole:
            raise ValueError(f"There is no column {name!r}.")
    keys = [k for k in (batch, time) if k in whole]
    values = whole.reindex(columns=u + y).to_numpy(float)
    source = np.repeat(np.arange(len(frames)), [len(f) for f in frames])
    groups = whole.groupby([source, whole[batch] if batch in whole else source], sort=False).indices
    batches = tuple(
        Batch(str(k[1]), values[r, : len(u)], values[r, len(u) :], r) for k, r in groups.items()
    )
    columns = tuple(
        Column(
            n,
            "input" if n in u else "output",
            None,
            v[0],
            v.min(),
            v.max(),
            int(np.isfinite(v).sum()),
            0,
        )
        for n, v in zip(u + y, values.T, strict=True)
    )
    unused = tuple(n for n in whole if n not in (*u, *y, *keys))
    return Reading(Dataset(u, y, batches, {}, batch, time), columns, unused, (), whole[keys])
