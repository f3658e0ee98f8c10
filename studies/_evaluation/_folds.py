"""Scoring a network by its free runs over rows that its readout was not fitted on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from esn_core import (
    Array,
    Bare,
    Indices,
    Member,
    Record,
    Reservoir,
    ReservoirMember,
    Scaling,
    Settings,
    Training,
    TrainingSet,
)

from ._kind import Kind
from ._runs import Predictor, ScoredRuns, gather, predict

_BLOCKS, _EVENNESS, _FLOOR = 20, 0.02, 1e-30


def typical_error(squares: Array) -> Array:
    """log10 of the geometric mean, over axis 0, of blocks' mean squared errors.

    A pooled error is that of a record's one hardest stretch, or of one unlucky run of a chaotic
    series, and a search would fit itself to that. A small share of it is added to every block, so
    that neither a blow-up nor a perfect stretch goes unweighed.
    """
    return np.log10(squares + _EVENNESS * squares.mean(axis=0) + _FLOOR).mean(axis=0)


@dataclass(frozen=True, eq=False)
class Folds:
    """Train and selection rows. This is all that a search sees: the unseen rows are not in it.

    Attributes:
        runs: Per fold, the runs that score a fit on the other folds.
    """

    records: Sequence[Record]
    n_inputs: int
    runs: Mapping[int, Sequence[ScoredRuns]]
    kind: Kind
    scaling: Scaling | None = None

    @cached_property
    def data(self) -> TrainingSet:
        return TrainingSet(self.records, self.n_inputs, self.scaling)

    @property
    def tables(self) -> list[Array]:
        return [record.table for record in self.records]

    @property
    def all_runs(self) -> list[ScoredRuns]:
        return [run for runs in self.runs.values() for run in runs]

    @cached_property
    def measured(self) -> Array:
        """What the runs should predict, end to end."""
        return gather(self.tables, self.all_runs)[:, self.n_inputs :]

    @cached_property
    def cells(self) -> int:
        """How many output values were measured."""
        return sum(int(mask.sum()) for mask in self.data.measured)

    def fewer(self, count: int) -> "Folds":
        """Score only that many folds, at least one: the last, and others evenly before it."""
        folds, count = sorted(self.runs, reverse=True), int(np.clip(count, 1, len(self.runs)))
        kept = sorted(folds[k * len(folds) // count] for k in range(count))
        fewer = replace(self, runs={fold: self.runs[fold] for fold in kept})
        return self if np.isnan(fewer.measured).all(axis=0).any() else fewer

    def with_runs(self, change: Callable[[ScoredRuns], ScoredRuns]) -> "Folds":
        return replace(self, runs={k: list(map(change, runs)) for k, runs in self.runs.items()})

    def members(
        self, settings: Settings, reservoir: Reservoir | None = None, *, rough: bool = False
    ) -> dict[int, ReservoirMember]:
        """Drive a network once, and fit it without each fold. See `Training.member` for `rough`."""
        training = Training(settings, self.data, reservoir, single=rough)
        return {fold: training.member(fold, rough=rough) for fold in self.runs}

    def predictions_of(self, members: Mapping[int, Member]) -> Array | None:
        """Predict `measured`, each fold by its member. None if a run diverges."""
        scaled = self._by_fold(lambda fold: Bare(members[fold]), self.data.tables)
        return None if scaled is None else self.data.scaling.restore(scaled)

    def predictions(self, fit_without: Callable[[int], Predictor]) -> Array | None:
        """Predict `measured`, each fold by a fit that left it out. None if a run diverges."""
        return self._by_fold(fit_without, self.tables)

    def _by_fold(self, predictor: Callable[[int], Predictor], tables: list[Array]) -> Array | None:
        pieces = []
        for fold, runs in self.runs.items():
            if (piece := predict(predictor(fold), tables, runs)) is None:
                return None
            pieces.append(piece)
        return np.concatenate(pieces)

    def predictions_by(self, predictor: Predictor) -> Array | None:
        """Predict `measured` by one predictor that is already fitted. None if a run diverges."""
        return predict(predictor, self.tables, self.all_runs)

    def errors(self, predictions: Array | None) -> Array:
        """Per output, log10 of the typical squared error over the output's variance."""
        if predictions is None:
            return np.full(self.data.n_outputs, np.inf)
        return np.array([self.error(column, k) for k, column in enumerate(predictions.T)])

    def errors_by_fold(self, predictions: Array | None) -> Array:
        """Per fold, the mean over outputs of the log of the squared errors' sum."""
        if predictions is None:
            return np.full(len(self.runs), np.inf)
        squares = np.nan_to_num(predictions - self.measured) ** 2
        sums = np.add.reduceat(squares, self._fold_firsts)
        return np.log10(sums + 1e-300).mean(axis=1)

    def error(self, predictions: Array, output: int) -> float:
        residuals, firsts = self.residuals(predictions, output), self.blocks[output]
        if not len(residuals):
            return 0.0
        sizes = np.diff(firsts, append=len(residuals))
        return float(typical_error(np.add.reduceat(residuals**2, firsts) / sizes))

    def residuals(self, predictions: Array, output: int) -> Array:
        """An output's errors at its measured cells, over its standard deviation."""
        errors = predictions - self.measured[:, output]
        return (errors if self.data.complete else errors[~np.isnan(errors)]) / self._spreads[output]

    @cached_property
    def _fold_firsts(self) -> Indices:
        sizes = [sum(run.lengths.sum() for run in runs) for runs in self.runs.values()]
        return np.cumsum([0, *sizes[:-1]])

    @cached_property
    def _spreads(self) -> Array:
        """The outputs' standard deviations, in the data's units even where they are warped."""
        scaling = self.data.scaling
        plain = Scaling.learn(np.concatenate(self.tables)) if scaling.warps else scaling
        return plain.spread[self.n_inputs :]

    @cached_property
    def blocks(self) -> list[Indices]:
        """Per output, where each block begins among its residuals."""
        lengths = np.concatenate([run.lengths for run in self.all_runs])
        run_of, firsts = np.repeat(np.arange(len(lengths)), lengths), []
        for known in ~np.isnan(self.measured.T):
            if self.kind is Kind.SERIES:
                firsts.append(np.unique(run_of[known], return_index=True)[1])
            else:
                count = int(np.clip(known.sum() // 10, 1, _BLOCKS))
                firsts.append(np.arange(count) * known.sum() // count)
        return firsts
