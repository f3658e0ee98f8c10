"""What the neural baselines share: scaling, lags, and the loop that feeds outputs back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from esn_core import Array

# One batch: inputs (rows, n_inputs) and outputs (rows, n_outputs), NaN if unmeasured.
Signals = tuple[Array, Array]


@dataclass(frozen=True, eq=False)
class Encoding:
    """From the data's units to what a network reads: z[t] = u[t], u[t−1], …, y[t−1], y[t−2], …

    Attributes:
        initial: The scaled outputs assumed before a first row: those at the training batches'
            starts, averaged.
    """

    input_lags: int
    output_lags: int
    input_mean: Array
    input_scale: Array
    output_mean: Array
    output_scale: Array
    initial: Array

    @classmethod
    def learn(cls, train: Sequence[Signals], input_lags: int, output_lags: int) -> "Encoding":
        """Scale each column to zero mean and unit variance."""
        if not train:
            raise ValueError("There are no training rows; give at least one batch.")
        u, y = (np.vstack(parts) for parts in zip(*train, strict=True))
        if min(input_lags, output_lags) < 0 or input_lags * u.shape[1] + output_lags == 0:
            raise ValueError(
                f"With {u.shape[1]} inputs, input_lags={input_lags} and output_lags={output_lags} "
                "the network has nothing to read; raise the lags."
            )
        if np.isnan(y).all(axis=0).any():
            raise ValueError("An output is never measured in the training rows; leave it out.")
        mean, scale = np.nanmean(y, axis=0), _spread(y)
        firsts = [
            outputs[np.isnan(outputs).argmin(axis=0), range(len(mean))] for _, outputs in train
        ]
        initial = (np.nanmean(firsts, axis=0) - mean) / scale
        return cls(input_lags, output_lags, u.mean(axis=0), _spread(u), mean, scale, initial)

    @property
    def width(self) -> int:
        """The length of z."""
        return self.input_lags * len(self.input_mean) + self.output_lags * len(self.initial)

    def encode(self, inputs: Array, outputs: Array) -> Signals:
        """Return the inputs' part of z, with the first row held before it, and scaled outputs."""
        u = (inputs - self.input_mean) / self.input_scale
        rows = np.maximum(np.arange(u.shape[-2])[:, None] - np.arange(self.input_lags), 0)
        drive = u[..., rows, :].reshape(*u.shape[:-1], self.input_lags * u.shape[-1])
        return drive, (outputs - self.output_mean) / self.output_scale

    def start(self, runs: int) -> Array:
        """Return the outputs' part of z at the first row of each run."""
        return np.tile(self.initial, (runs, self.output_lags))


def _spread(values: Array) -> Array:
    varies = np.nanmax(values, axis=0) > np.nanmin(values, axis=0)
    return np.where(varies, np.nanstd(values, axis=0), 1.0)


def feed_back(past: Any, predicted: Any, measured: Any, xp: Any = np) -> Any:
    """Push a row's outputs onto the lags: as measured where they are, else as predicted."""
    newest = xp.where(xp.isnan(measured), predicted, measured)
    return xp.concatenate([newest, past], axis=1)[:, : past.shape[1]]


def check_counts(**counts: int) -> None:
    """Refuse a setting that is less than 1."""
    for name, count in counts.items():
        if count < 1:
            raise ValueError(f"{name} is {count}; give 1 or more.")


class Layers(Protocol):
    """The weights of a network, which work on one row of many runs at a time."""

    def rest(self, runs: int) -> Any:
        """Return the memory before a first row."""

    def step(self, z: Array, memory: Any) -> tuple[Array, Any]:
        """Return the scaled outputs and the next memory."""


@dataclass(frozen=True, eq=False)
class NeuralModel:
    """A fitted neural baseline. It runs on NumPy alone."""

    encoding: Encoding
    layers: Layers

    def simulate(self, inputs: Array, outputs: Array) -> Array:
        """Predict every row, in the data's units and the shape of ``outputs``.

        Args:
            inputs: Shape (rows, n_inputs), or (runs, rows, n_inputs) for many runs at once.
            outputs: Shape (rows, n_outputs) or (runs, rows, n_outputs). A measured cell is fed
                back once its row has been predicted; at a NaN the prediction is fed back.
        """
        if outputs.ndim == 2:
            return self.simulate(inputs[None], outputs[None])[0]
        drive, measured = self.encoding.encode(inputs, outputs)
        past, memory = self.encoding.start(len(drive)), self.layers.rest(len(drive))
        predicted = np.empty(measured.shape)
        for t in range(measured.shape[1]):
            z = np.concatenate([drive[:, t], past], axis=1)
            predicted[:, t], memory = self.layers.step(z, memory)
            past = feed_back(past, predicted[:, t], measured[:, t])
        return predicted * self.encoding.output_scale + self.encoding.output_mean
