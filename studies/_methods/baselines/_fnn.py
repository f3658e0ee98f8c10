"""A feedforward network with one tanh layer, trained by Levenberg-Marquardt."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from esn_core import Array, marquardt

from ._gaps import bridged
from ._network import Encoding, NeuralModel, Signals, check_counts, feed_back

MAX_CELLS = 4000  # of the outputs in a fit; a longer record is sampled
MAX_WEIGHTS = 2000
PATIENCE = 15  # steps without a better validation error


class Perceptron(NamedTuple):
    """y = [tanh([z, 1] first), 1] second."""

    first: Array
    second: Array

    def rest(self, runs: int) -> None:
        """There is no memory."""

    def step(self, z: Array, memory: object = None) -> tuple[Array, Array]:
        """Return the outputs and the hidden layer."""
        hidden = np.tanh(z @ self.first[:-1] + self.first[-1])
        return hidden @ self.second[:-1] + self.second[-1], hidden

    def moved(self, change: Array) -> "Perceptron":
        """Return the weights plus a vector laid out like the Jacobian's columns."""
        first, second = np.split(change, [self.first.size])
        return Perceptron(
            self.first + first.reshape(self.first.shape),
            self.second + second.reshape(self.second.shape),
        )


class Windows(NamedTuple):
    """Free runs of equal length: z's parts, and the targets. Shapes are (runs, [rows,] columns)."""

    drive: Array
    past: Array
    targets: Array


def fit_fnn(
    train: Sequence[Signals],
    validation: Sequence[Signals],
    *,
    hidden: int,
    input_lags: int,
    output_lags: int,
    seed: int,
    horizon: int = 1,
    epochs: int = 100,
) -> NeuralModel:
    """Fit the network, and return it as it was at its best validation error.

    Args:
        train: Batches of (inputs, outputs), in the data's units.
        validation: Batches that only stop the training. May be empty.
        hidden: The number of tanh units.
        input_lags: How many rows of inputs are read, from u[t] back.
        output_lags: How many rows of outputs are fed back, from y[t−1] back.
        seed: Fixes the first weights and the sampling of a long record.
        horizon: Above 1, the one-step fit is refined on free runs of this many rows.
        epochs: The most steps in the fit, and again in the refinement.
    """
    check_counts(hidden=hidden, horizon=horizon, epochs=epochs)
    encoding = Encoding.learn(train, input_lags, output_lags)
    width, n_outputs = encoding.width, len(encoding.initial)
    count = (width + 1) * hidden + (hidden + 1) * n_outputs
    if count > MAX_WEIGHTS:
        raise ValueError(
            f"The network has {count} weights and the limit is {MAX_WEIGHTS}; "
            "lower hidden or the lags."
        )
    rng = np.random.default_rng(seed)
    first = rng.normal(0, 0.5 / np.sqrt(width), (width + 1, hidden))
    first[-1] = rng.uniform(-1, 1, hidden)
    layers = Perceptron(first, rng.normal(0, 0.1, (hidden + 1, n_outputs)))
    for length in _lengths(train, horizon) if output_lags else [1]:
        runs = cut(encoding, train, length, rng)
        if runs is None:
            raise ValueError(
                f"No output is measured after the first {output_lags} rows of a batch; "
                "lower output_lags."
            )
        layers = _descend(layers, runs, cut(encoding, validation, length, rng), epochs)
    return NeuralModel(encoding, layers)


def _lengths(train: Sequence[Signals], horizon: int) -> list[int]:
    """The runs' length in each stage. One step goes from a measurement to the next."""
    known = ~np.isnan(np.vstack([outputs for _, outputs in train]))
    gap = round(len(known) / known.sum(axis=0).min())
    longest = max(len(outputs) for _, outputs in train)
    return sorted({min(length, longest) for length in (gap, max(gap, horizon))})


def cut(
    encoding: Encoding, records: Sequence[Signals], length: int, rng: np.random.Generator
) -> Windows | None:
    """Cut batches into runs that start after a measurement. None if there is nothing to score."""
    lags, parts = encoding.output_lags, []
    share = MAX_CELLS / max(1, sum(outputs.size for _, outputs in records))
    for record in records:
        drive, y = encoding.encode(*record)
        known = np.isfinite(y).sum(axis=1) > 0
        if lags:
            starts = lags + np.flatnonzero(known[lags - 1 : -1])
            starts = starts[np.unique(starts // length, return_index=True)[1]]
        else:
            starts = np.flatnonzero(known)
        starts = rng.permutation(starts)[: int(np.ceil(share * len(y) / length))]
        past = bridged(y)[starts[:, None] - 1 - np.arange(lags)]
        rows = np.minimum(starts[:, None] + np.arange(length), len(y))
        targets = np.pad(y, ((0, 1), (0, 0)), constant_values=np.nan)[rows]
        past = past.reshape(len(starts), lags * y.shape[1])
        parts.append((drive[np.minimum(rows, len(y) - 1)], past, targets))
    if all(np.isnan(targets).all() for *_, targets in parts):
        return None
    return Windows(*map(np.concatenate, zip(*parts, strict=True)))


def _forward(layers: Perceptron, runs: Windows) -> list[tuple[Array, Array, Array]]:
    """z, the outputs and the hidden layer at each row."""
    past, rows = runs.past, []
    for drive in runs.drive.swapaxes(0, 1):
        z = np.concatenate([drive, past], axis=1)
        y, hidden = layers.step(z)
        past = feed_back(past, y, np.nan)
        rows.append((z, y, hidden))
    return rows


def residuals(layers: Perceptron, runs: Windows) -> Array:
    """Return prediction minus target for each measured cell."""
    targets = runs.targets.swapaxes(0, 1)
    return (np.array([y for _, y, _ in _forward(layers, runs)]) - targets)[~np.isnan(targets)]


def jacobian(layers: Perceptron, runs: Windows) -> Array:
    """Return the residuals' derivatives by the weights, through the outputs fed back too."""
    count, length, n_outputs = runs.targets.shape
    split, fed = layers.first.size, runs.past.shape[1]
    feedback = layers.first[runs.drive.shape[2] : -1].T
    result = np.zeros((length, count, n_outputs, split + layers.second.size))
    ones = np.ones((count, 1))
    for t, (z, _, hidden) in enumerate(_forward(layers, runs)):
        slope = (1 - hidden**2)[:, None] * layers.second[:-1].T  # dy / d(a unit's sum)
        by_first = np.hstack([z, ones])[:, None, :, None] * slope[:, :, None]
        result[t, :, :, :split] = by_first.reshape(count, n_outputs, split)
        for output in range(n_outputs):
            result[t, :, output, split + output :: n_outputs] = np.hstack([hidden, ones])
        if lags := min(t, fed // n_outputs):
            earlier = result[t - lags : t][::-1].swapaxes(0, 1).reshape(count, lags * n_outputs, -1)
            result[t] += slope @ feedback[:, : lags * n_outputs] @ earlier
    return result[~np.isnan(runs.targets.swapaxes(0, 1))]


def _error(layers: Perceptron, runs: Windows) -> float:
    return float(np.mean(residuals(layers, runs) ** 2))


def _descend(start: Perceptron, runs: Windows, held: Windows | None, epochs: int) -> Perceptron:
    """Lower the error on `runs`, and return the weights that did best on `held`."""

    def cost(change: Array) -> float:
        return float(np.sum(residuals(start.moved(change), runs) ** 2) / 2)

    def normal(change: Array) -> tuple[Array, Array]:
        slopes = jacobian(layers := start.moved(change), runs)
        return slopes.T @ slopes, slopes.T @ residuals(layers, runs)

    judge, size = held or runs, start.first.size + start.second.size
    best, lowest, waited = start, _error(start, judge), 0
    for change, _ in islice(marquardt(np.zeros(size), cost, normal), epochs):
        layers, waited = start.moved(change), waited + 1
        if (error := _error(layers, judge)) < lowest:
            best, lowest, waited = layers, error, 0
        if waited == PATIENCE:
            break
    return best
