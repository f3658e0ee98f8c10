"""A one-layer LSTM, trained by Adam on JAX.

Each epoch first runs over whole batches with the measurements fed back. Its updates then take
short windows that start from the states so found, which keeps memory longer than a window.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from esn_core import Array

from ._network import Encoding, NeuralModel, Signals, check_counts, feed_back

LANE, MAX_LANES = 500, 16  # An epoch reads at most this many stretches of this many rows.
WASHOUT = 20
WINDOW, WINDOWS = 40, 16  # rows a window, windows an update
BRIEF, LONG = 4, 40  # updates an epoch
CHECK_EVERY = 5
INSTALL = "The LSTM needs JAX and optax; install them with: pip install 'esn-studies[lstm]'"


class Cell(NamedTuple):
    """The gates (input, forget, output, candidate) read [z, h], and the outputs are linear in h.

    The last two fields are not trained. In a network that learns changes, ``shortcut`` picks
    y[t−1] out of z and ``stride`` shrinks what is added to it; otherwise they are 0 and 1.
    """

    gates: Any
    gate_bias: Any
    readout: Any
    readout_bias: Any
    shortcut: Any
    stride: Any

    def rest(self, runs: int) -> tuple[Array, Array]:
        """Return h and c before a first row."""
        zeros = np.zeros((runs, len(self.readout)), self.readout.dtype)
        return zeros, zeros

    def step(self, z: Any, memory: Any, xp: Any = np) -> tuple[Any, Any]:
        """Return the outputs and the next (h, c). ``xp`` is NumPy, or JAX's in training."""
        h, c = memory
        n = h.shape[1]
        sums = xp.tanh(xp.concatenate([z, h], axis=1) @ self.gates + self.gate_bias)
        write, keep, show = ((1 + sums[:, i * n : (i + 1) * n]) / 2 for i in range(3))
        c = keep * c + write * sums[:, 3 * n :]
        h = show * xp.tanh(c)
        return z @ self.shortcut + self.stride * (h @ self.readout + self.readout_bias), (h, c)


class Lanes(NamedTuple):
    """Stretches of the batches, padded to one length. Arrays are (lanes, rows, columns)."""

    drive: Any
    measured: Any
    past: Any
    lengths: Any
    settled: Any  # each lane's first row that a window may start from


def fit_lstm(
    train: Sequence[Signals],
    validation: Sequence[Signals],
    *,
    hidden: int,
    input_lags: int,
    output_lags: int,
    seed: int,
    horizon: int = 1,
    epochs: int = 200,
    updates: int = BRIEF,
    learning_rate: float | None = None,
    tuned: bool = False,
) -> NeuralModel:
    """Fit the network, and return it as it was at its best validation error.

    The arguments before ``horizon`` are those of `fit_fnn`. Each element of a gradient is capped
    at 1. Several training batches are taken to be whole, and are learned from their first rows.

    Args:
        horizon: Above 1, all but the first fifth of the epochs train on free runs of this many
            rows. At 1 the measurements are fed back throughout. Neither always wins.
            Validation is in free run either way.
        epochs: The number of rounds of `updates` updates, whatever the record's length.
        updates: `BRIEF` is enough to reach the noise of most logs. A clean one gains from `LONG`.
        learning_rate: Adam's rate at the start: by default 0.005, or 0.02 if ``tuned``.
        tuned: Learn each output's change from the row before, if outputs are fed back, and lower
            the rate along a cosine. Otherwise it is divided by 5 after 100 epochs, as in the paper.

    Raises:
        ImportError: If the ``lstm`` extra is not installed.
    """
    check_counts(hidden=hidden, horizon=horizon, epochs=epochs, updates=updates)
    rates = learning_rates(learning_rate, epochs, tuned=tuned)
    begin, train_epoch, score = _compiled()
    encoding, rng = Encoding.learn(train, input_lags, output_lags), np.random.default_rng(seed)
    lanes = _lanes(encoding, train, whole=len(train) > 1)
    if lanes is None:
        raise ValueError("No output is measured after the first few rows; give a longer record.")
    held = _lanes(encoding, validation, whole=len(train) > 1)
    window, free = (horizon if horizon > 1 else WINDOW), horizon > 1
    check = held and _draw(held, (4 * WINDOWS,), window, np.random.default_rng(seed))
    cell = best = _first_weights(encoding, hidden, rng, changes=tuned and output_lags > 0)
    moments, lowest = begin(cell), math.inf
    for epoch, rate in enumerate(rates, start=1):
        sample = _draw(lanes, (updates, WINDOWS), window, rng)
        cell, moments = train_epoch(cell, moments, *sample, free and epoch > epochs / 5, rate)
        if check is None:
            best = cell
        elif (epochs - epoch) % CHECK_EVERY == 0 and (error := score(cell, *check)) < lowest:
            best, lowest = cell, error
    return NeuralModel(encoding, Cell(*(np.asarray(weights, float) for weights in best)))


def learning_rates(first: float | None, epochs: int, *, tuned: bool) -> Array:
    """Return the rate of each epoch."""
    if first is None:
        first = 0.02 if tuned else 0.005
    if not 0 < first < math.inf:
        raise ValueError(f"learning_rate is {first}; give a number above 0.")
    done = np.arange(epochs)
    if tuned:
        return first * (1 + np.cos(np.pi * done / epochs)) / 2
    return np.where(done < 100, first, first / 5)


def _first_weights(
    encoding: Encoding, hidden: int, rng: np.random.Generator, *, changes: bool
) -> Cell:
    width, n_outputs = encoding.width, len(encoding.initial)
    newest_output = width - encoding.output_lags * n_outputs
    cell = Cell(
        gates=rng.normal(0, 0.5 / np.sqrt(width + hidden), (width + hidden, 4 * hidden)),
        # The forget gate starts mostly open, unless the shortcut does the remembering.
        gate_bias=np.repeat([0, -1 if changes else 0.5, 0, 0], hidden),
        readout=rng.normal(0, 1 / np.sqrt(hidden), (hidden, n_outputs)),
        readout_bias=np.zeros(n_outputs),
        shortcut=changes * np.eye(width, n_outputs, -newest_output),
        stride=0.1 if changes else 1,
    )
    return Cell(*(np.asarray(weights, np.float32) for weights in cell))


def _lanes(encoding: Encoding, records: Sequence[Signals], *, whole: bool) -> Lanes | None:
    """Cut overlapping stretches, unscored while the state settles. None if nothing is scored."""
    parts, settled = [], []
    for record in records:
        drive, y = encoding.encode(*record)
        washout = min(WASHOUT + encoding.output_lags, len(y) // 4, LANE // 2)
        pieces = math.ceil((len(y) - washout) / (LANE - washout))
        edges = np.linspace(0, len(y) - washout, pieces + 1).astype(int)
        for first, last in zip(edges[:-1], edges[1:] + washout, strict=True):
            skipped = 0 if whole and first == 0 else washout
            if not np.isnan(y[first + skipped : last]).all():
                parts.append((drive[first:last], y[first:last]))
                settled.append(skipped)
    if not parts:
        return None
    lengths = np.array([len(drive) for drive, _ in parts])

    def stacked(kind: int, fill: float) -> Any:
        # One row more than the longest, for windows that run past the end.
        block = np.full((len(parts), lengths.max() + 1, parts[0][kind].shape[1]), fill, np.float32)
        for lane, part in zip(block, parts, strict=True):
            lane[: len(part[kind])] = part[kind]
        return block

    past = encoding.start(len(parts)).astype(np.float32)
    return Lanes(stacked(0, 0), stacked(1, np.nan), past, lengths, np.array(settled))


def _draw(
    lanes: Lanes, shape: tuple[int, ...], window: int, rng: np.random.Generator
) -> tuple[Lanes, Any, Any]:
    """Some of the lanes, and random windows in them: each one's lane, and its rows."""
    chosen = rng.permutation(len(lanes.lengths))[:MAX_LANES]
    lanes = Lanes(*(part[chosen] for part in lanes))
    lane = rng.choice(len(chosen), shape, p=lanes.lengths / lanes.lengths.sum())
    lengths, settled = lanes.lengths[lane], lanes.settled[lane]
    # Starts past either end are moved inside, so that rows near the ends get their share.
    starts = rng.integers(settled, lengths) - window // 2
    starts = np.maximum(np.minimum(starts, lengths - window), settled)
    return lanes, lane, np.minimum(starts[..., None] + np.arange(window), lengths[..., None])


@cache
def _compiled() -> tuple[Callable, Callable, Callable]:
    """The functions that start the optimiser, train for an epoch, and score windows."""
    try:
        import jax
        import jax.numpy as jnp
        import optax
    except ImportError as error:
        raise ImportError(INSTALL) from error
    optimiser = optax.chain(optax.clip(1.0), optax.scale_by_adam())

    def run(cell: Cell, state: Any, drive: Any, measured: Any) -> Any:
        """The outputs at each row and the state before it, time first."""

        def advance(state: Any, row: Any) -> Any:
            past, memory = state
            y, memory = cell.step(jnp.concatenate([row[0], past], axis=1), memory, jnp)
            return (feed_back(past, y, row[1], jnp), memory), (y, state)

        return jax.lax.scan(advance, state, (drive.swapaxes(0, 1), measured.swapaxes(0, 1)))[1]

    def settle(cell: Cell, lanes: Lanes) -> Any:
        return run(cell, (lanes.past, cell.rest(len(lanes.past))), lanes.drive, lanes.measured)[1]

    def loss(cell: Cell, states: Any, lanes: Lanes, lane: Any, rows: Any, free: Any) -> Any:
        drive, measured = lanes.drive[lane[:, None], rows], lanes.measured[lane[:, None], rows]
        state = jax.tree.map(lambda part: part[rows[:, 0], lane], states)
        predicted, _ = run(cell, state, drive, jnp.where(free, jnp.nan, measured))
        known = ~jnp.isnan(measured)
        misses = jnp.where(known, predicted.swapaxes(0, 1) - measured, 0)
        return jnp.mean((misses**2).sum(axis=(0, 1)) / jnp.maximum(known.sum(axis=(0, 1)), 1))

    def train_epoch(
        cell: Cell, moments: Any, lanes: Lanes, lane: Any, rows: Any, free: Any, rate: Any
    ) -> Any:
        states = settle(cell, lanes)

        def update(carried: Any, windows: Any) -> Any:
            cell, moments = carried
            gradient = jax.grad(loss)(cell, states, lanes, windows[0], windows[1], free)
            change, moments = optimiser.update(gradient, moments)
            moved = jax.tree.map(lambda weights, step: weights - rate * step, cell, change)
            return (moved._replace(shortcut=cell.shortcut, stride=cell.stride), moments), None

        return jax.lax.scan(update, (cell, moments), (lane, rows))[0]

    def score(cell: Cell, lanes: Lanes, lane: Any, rows: Any) -> Any:
        return loss(cell, settle(cell, lanes), lanes, lane, rows, True)

    return jax.jit(optimiser.init), jax.jit(train_epoch), jax.jit(score)
