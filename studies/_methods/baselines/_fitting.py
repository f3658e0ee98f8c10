"""Fitting the neural baselines on a task's rows, and running them as any other model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from esn_core import Array, Indices
from studies._evaluation._folds import Folds
from studies._methods._candidate import score_of
from studies._search._declaration import Score

from ._fnn import fit_fnn
from ._lstm import WASHOUT, fit_lstm
from ._network import NeuralModel, Signals

_LONGEST_WARMUP = 500


@dataclass(frozen=True)
class Design:
    """What the networks of one study share.

    Attributes:
        kind: "fnn" or "lstm".
        tuned: Whether the LSTM is trained our way, and not the paper's.
        separate: Whether each output has a network of its own.
        delays: Per input, a dead time in rows.
    """

    kind: str
    seed: int
    tuned: bool
    separate: bool = False
    delays: tuple[int, ...] = ()

    def columns(self, table: Array, n_inputs: int) -> Signals:
        """A table's inputs, delayed, and its outputs."""
        delays = np.array(self.delays or (0,) * n_inputs, dtype=int)
        rows = np.maximum(np.arange(len(table))[:, None] - delays, 0)
        return np.take_along_axis(table[:, :n_inputs], rows, axis=0), table[:, n_inputs:]


@dataclass(frozen=True, eq=False)
class NeuralPredictor:
    """Fitted networks, each with the outputs that it predicts."""

    design: Design
    n_inputs: int
    parts: Sequence[tuple[slice, NeuralModel]]

    def free_runs(
        self,
        table: Array,
        starts: Indices,
        horizon: int,
        warmup: int | None = None,
        *,
        use_measured: bool = False,
    ) -> Array | None:
        inputs, outputs = self.design.columns(table, self.n_inputs)
        predicted = np.empty((len(starts), horizon, outputs.shape[1]))
        shown = np.minimum(starts, _LONGEST_WARMUP if warmup is None else warmup)
        for count in np.unique(shown):
            rows = starts[shown == count, None] + np.arange(-count, horizon)
            rows = np.minimum(rows, len(table) - 1)
            given = outputs[rows]
            if not use_measured:
                given[:, count:] = np.nan
            for columns, network in self.parts:
                run = network.simulate(inputs[rows], given[..., columns])
                predicted[shown == count, :, columns] = run[:, count:]
        return predicted if np.isfinite(predicted).all() else None


def fit(data: tuple[Folds, Design], params: Mapping[str, Any]) -> NeuralPredictor:
    """Fit on the training rows (part 0), and stop early on the selection rows (part 1)."""
    folds, design = data
    split: tuple[list[Signals], list[Signals]] = ([], [])
    for record in folds.records:
        inputs, outputs = design.columns(record.table, folds.n_inputs)
        for begin, end, part in record.stretches:
            if part >= 0:  # a network needs rows to settle on; for training, the washout will do
                rows = slice(max(begin - WASHOUT, 0) if part else 0, end)
                split[part].append((inputs[rows], outputs[rows]))
    train = fit_fnn if design.kind == "fnn" else partial(fit_lstm, tuned=design.tuned)
    each = [slice(k, k + 1) for k in range(folds.data.n_outputs)]
    parts = []
    for columns in each if design.separate else [slice(None)]:
        fitted, held = ([(u, y[:, columns]) for u, y in records] for records in split)
        parts.append((columns, train(fitted, held, seed=design.seed, **params)))
    return NeuralPredictor(design, folds.n_inputs, parts)


def score(data: tuple[Folds, Design], params: Mapping[str, Any]) -> Score:
    """The free-run error on the selection rows."""
    folds, networks = data[0], fit(data, params)
    return replace(score_of(folds, folds.predictions_by(networks)), product=networks)
