"""A training set, laid out for a network in training."""

from typing import NamedTuple

import numpy as np

from .._training_set import UNFITTED, TrainingSet
from .._types import Array
from ._kernels import Rows
from ._settings import TrainedSettings

_FEW_RECORDS = 16  # up to this many, each has a starting state of its own among the weights
_PRECIOUS = 0.025  # of a record: a washout that is more of it is worth learning from
_NEAR = 1e-3  # of the output's spread: a measurement this near to a bound is saturated


class Sums(NamedTuple):
    """Running sums of inputs, each of which begins at `first` and adds gain · (u − zero)."""

    columns: list[int]
    zeros: Array
    gains: Array
    firsts: Array

    @classmethod
    def learn(cls, data: TrainingSet, settings: TrainedSettings) -> "Sums":
        """Sum the inputs in their own units, and scale the sums as other signals are."""
        columns = [column for column, _ in settings.inputs if settings.accumulate]
        zeros = -(data.scaling.centre / data.scaling.spread)[columns]
        plain = cls(columns, zeros, np.ones(len(columns)), np.zeros(len(columns)))
        sums = np.concatenate([plain.of(table) for table in data.tables])
        gains = 1 / np.maximum(sums.std(axis=0), 1e-12)
        return cls(columns, zeros, gains, -gains * sums.mean(axis=0))

    def of(self, table: Array) -> Array:
        """Each row's sums over the rows before it."""
        terms = self.gains * (table[:, self.columns] - self.zeros)
        return self.firsts + terms.cumsum(axis=0) - terms


def training_rows(
    data: TrainingSet, settings: TrainedSettings, sums: Sums, without: int | None
) -> Rows:
    """Lay out the network's inputs, and fit every part but `without`.

    A record's features are [1, first outputs] if it is a batch or one of many. If there are few
    records, each also has a feature of its own.
    """
    few, n_in = len(data.records) <= _FEW_RECORDS, data.n_inputs
    columns, delays = np.array(settings.inputs, dtype=int).reshape(-1, 2).T
    inputs, fitted, firsts = [], [], []
    for record, table, measured in zip(data.records, data.tables, data.measured, strict=True):
        delayed = table[np.maximum(np.arange(len(table))[:, None] - delays, 0), columns]
        inputs.append(np.hstack([delayed, sums.of(table)]))
        parts, washout = record.parts.copy(), int((record.parts != UNFITTED).argmax())
        if few and washout > _PRECIOUS * len(parts):  # its start is fitted, so they can be too
            parts[delays.max(initial=0) : washout] = parts[washout]
        fitted.append((parts != UNFITTED) & (parts != without))
        firsts.append(table[measured.argmax(axis=0), n_in + np.arange(data.n_outputs)])
    levels = np.where(np.isnan(firsts), data.first_outputs, firsts)
    features = [np.eye(len(levels))] if few else []
    if data.from_rest or not few:
        features.insert(0, np.column_stack([np.ones(len(levels)), levels - data.first_outputs]))
    integrates = np.array(settings.integrating, dtype=float)
    return Rows(
        np.ascontiguousarray(np.concatenate(inputs)),
        np.ascontiguousarray(np.concatenate([table[:, n_in:] for table in data.tables])),
        np.concatenate(fitted),
        np.cumsum([0, *map(len, data.tables)]),
        np.ascontiguousarray(np.hstack(features)),
        np.ascontiguousarray(levels * integrates),
        integrates,
        data.bounds + np.array([_NEAR, -_NEAR]),
        np.full(data.n_outputs, float(settings.detrending)),
    )
