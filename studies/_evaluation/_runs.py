"""Free runs to be scored, and what can make them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from esn_core import Array, Indices


class Predictor(Protocol):
    """Anything that runs free as `esn_core.Model.free_runs` does."""

    def free_runs(
        self,
        table: Array,
        starts: Indices,
        horizon: int,
        warmup: int | None = None,
        *,
        use_measured: bool = False,
    ) -> Array | None: ...


@dataclass(frozen=True, eq=False)
class ScoredRuns:
    """Runs of equal length in one table.

    Attributes:
        table: The table's position in its list.
        end: No run goes past this row.
        warmup: The measured rows shown before each run; None for all earlier ones.
    """

    table: int
    starts: Indices
    horizon: int
    end: int
    warmup: int | None
    use_measured: bool = False

    @property
    def rows(self) -> Indices:
        """The rows of all the runs, one run after another."""
        return (self.starts[:, None] + np.arange(self.horizon))[self._inside]

    @cached_property
    def lengths(self) -> Indices:
        return np.minimum(self.horizon, self.end - self.starts)

    @property
    def _inside(self) -> np.ndarray:
        return np.arange(self.horizon) < self.lengths[:, None]

    def whole(self, *, use_measured: bool) -> "ScoredRuns":
        """One run over the same stretch."""
        horizon = self.end - int(self.starts[0])
        return replace(self, starts=self.starts[:1], horizon=horizon, use_measured=use_measured)


def predict(
    predictor: Predictor, tables: Sequence[Array], runs: Sequence[ScoredRuns]
) -> Array | None:
    """Return the predictions (rows, outputs) of all runs end to end, or None if one diverged."""
    pieces = []
    for run in runs:
        table = tables[run.table][: run.end]
        outputs = predictor.free_runs(
            table, run.starts, run.horizon, run.warmup, use_measured=run.use_measured
        )
        if outputs is None:
            return None
        pieces.append(outputs[0, : run.lengths[0]] if len(outputs) == 1 else outputs[run._inside])
    return np.concatenate(pieces)


def gather(tables: Sequence[np.ndarray], runs: Sequence[ScoredRuns]) -> np.ndarray:
    """Return the tables' rows that `predict` predicts, in its order."""
    return np.concatenate([tables[run.table][run.rows] for run in runs])
