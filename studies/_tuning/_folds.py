"""Scoring a network by its free runs over rows that its readout was not fitted on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from esn_core import Array, Model, Record, Reservoir, Scaling, Settings, Training, TrainingSet

from ._runs import Predictor, Runs, gather, predict

_FLOOR = 1e-30


@dataclass(frozen=True, eq=False)
class Folds:
    """Train and selection rows. This is all that a search sees: the unseen rows are not in it.

    Attributes:
        runs: Per fold, the runs that score a fit on the other folds.
        per_run: Whether to weigh in the mean of the runs' log errors. On a chaotic series the
            pooled error alone is that of one or two unlucky runs.
        scaling: By default, zero mean and unit variance over the records.
    """

    records: Sequence[Record]
    n_inputs: int
    runs: Mapping[int, Sequence[Runs]]
    per_run: bool = False
    scaling: Scaling | None = None

    @cached_property
    def data(self) -> TrainingSet:
        return TrainingSet(self.records, self.n_inputs, self.scaling)

    @property
    def tables(self) -> list[Array]:
        return [record.table for record in self.records]

    @property
    def all_runs(self) -> list[Runs]:
        return [run for runs in self.runs.values() for run in runs]

    @cached_property
    def measured(self) -> Array:
        """What the runs should predict, end to end."""
        return gather(self.tables, self.all_runs)[:, self.n_inputs :]

    def with_runs(self, change: Callable[[Runs], Runs]) -> "Folds":
        return replace(self, runs={k: list(map(change, runs)) for k, runs in self.runs.items()})

    def fits(
        self, settings: Settings, reservoir: Reservoir | None = None
    ) -> Callable[[int], Model]:
        """Drive a network once, and return what fits it without a given fold."""
        training = Training(settings, self.data, reservoir)
        return lambda fold: Model.of(training.member(without=fold), self.data.scaling)

    def predictions(self, fit_without: Callable[[int], Predictor]) -> Array | None:
        """Predict `measured`, each fold by a fit that left it out. None if a run diverges."""
        pieces = []
        for fold, runs in self.runs.items():
            if (piece := predict(fit_without(fold), self.tables, runs)) is None:
                return None
            pieces.append(piece)
        return np.concatenate(pieces)

    def errors(self, predictions: Array | None) -> Array:
        """Per output, log10 of the mean squared error over the output's variance."""
        if predictions is None:
            return np.full(self.data.n_outputs, np.inf)
        return np.array([self.error(column, k) for k, column in enumerate(predictions.T)])

    def errors_by_fold(self, predictions: Array | None) -> Array:
        """Per fold, the mean over outputs of the log of the squared errors' sum."""
        if predictions is None:
            return np.full(len(self.runs), np.inf)
        sizes = [sum(run.lengths.sum() for run in runs) for runs in self.runs.values()]
        squares = np.nan_to_num(predictions - self.measured) ** 2
        sums = np.add.reduceat(squares, np.cumsum([0, *sizes[:-1]]))
        return np.log10(sums + 1e-300).mean(axis=1)

    def error(self, predictions: Array, output: int) -> float:
        known, firsts, counts = self._cells[output]
        if not len(firsts):
            return 0.0
        spread = self.data.scaling.spread[self.n_inputs + output]
        squares = ((predictions[known] - self.measured[known, output]) / spread) ** 2
        pooled = np.log10(squares.mean() + _FLOOR)
        if not self.per_run:
            return float(pooled)
        each = np.log10(np.add.reduceat(squares, firsts) / counts + _FLOOR)
        return float(pooled + each.mean()) / 2

    @cached_property
    def _cells(self) -> list[tuple[np.ndarray | slice, np.ndarray, np.ndarray]]:
        """Per output: its measured cells, where each run's begin among them, and their number."""
        lengths = np.concatenate([run.lengths for run in self.all_runs])
        run_of = np.repeat(np.arange(len(lengths)), lengths)
        cells = []
        for known in ~np.isnan(self.measured.T):
            _, firsts, counts = np.unique(run_of[known], return_index=True, return_counts=True)
            cells.append((slice(None) if known.all() else known, firsts, counts))
        return cells
