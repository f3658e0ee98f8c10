"""The three kinds of data, and what each asks of splits and runs."""

from collections.abc import Sequence
from enum import Enum

import numpy as np

from esn_core import Array
from processes import Batch, Dataset

_ALIKE = 0.01  # of an output's variance: batches whose first rows differ less share a start
_SHORT_BATCH = 500  # rows: shorter files are taken for runs of a recipe, not for logs of a plant
_SERIES_WARMUP = 100  # rows: nothing but its own past tells a series' state
_LEAST_WARMUP, _WARMUP_GAPS = 50, 3  # rows, and gaps between measurements of a sparse output


class Kind(Enum):
    """What a dataset is a record of.

    Attributes:
        SERIES: Nothing drives it, so it is forecast from many starts, and scored run by run.
        BATCH_PROCESS: Each batch starts at rest, and is run from its first row.
        PLANT: Excerpts from a running plant, whose runs begin cold, after a warm-up.
    """

    SERIES = "series"
    BATCH_PROCESS = "batch process"
    PLANT = "plant"

    @classmethod
    def of(cls, dataset: Dataset, seen_outputs: Sequence[Array], n_batches: int) -> "Kind":
        """Judge by each piece's outputs without the unseen rows."""
        if n_batches > 1 and (dataset.batch_column is not None or _repeats(dataset, seen_outputs)):
            return cls.BATCH_PROCESS
        return cls.PLANT if dataset.inputs else cls.SERIES

    @property
    def n_folds(self) -> int:
        """A series has fewer and longer folds, which hold more of its long runs."""
        return 4 if self is Kind.SERIES else 5

    def wanted_warmup(self, gap: float) -> float:
        """The rows that prime a run, where measurements lie `gap` rows apart."""
        return _SERIES_WARMUP if self is Kind.SERIES else max(_LEAST_WARMUP, _WARMUP_GAPS * gap)

    def starts_at_rest(self, batch: Batch) -> bool:
        """Whether a piece's first row tells its whole state, so that it needs no warm-up."""
        return self is Kind.BATCH_PROCESS and not batch.resumed


def _repeats(dataset: Dataset, seen_outputs: Sequence[Array]) -> bool:
    """Whether unlabelled batches look like runs of one recipe: short, or alike at the start."""
    pieces = zip(dataset.batches, seen_outputs, strict=True)
    firsts = [outputs for batch, outputs in pieces if len(outputs) and not batch.resumed]
    if len(firsts) < 2 or not dataset.inputs:
        return False
    outputs = np.ma.masked_invalid(np.concatenate(firsts))
    starts = np.ma.masked_invalid([batch[0] for batch in firsts])
    alike = np.ma.filled(starts.var(axis=0) <= _ALIKE * outputs.var(axis=0), True).all()
    return bool(alike or np.median([len(batch) for batch in firsts]) < _SHORT_BATCH)
