"""Networks that are all fed their average output (Jaeger and Haas, 2004), as one network."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ._reservoir import Reservoir, random_reservoir
from ._reservoir_member import ReservoirMember
from ._settings import Settings
from ._training import Training
from ._training_set import TrainingSet
from ._types import Array


def committee(settings: Settings, data: TrainingSet, size: int) -> ReservoirMember:
    """Fit `size` networks apart, with consecutive seeds, and join them.

    They share one pattern of links, so with unit i of network m at i · size + m they form a
    single reservoir on shifted diagonals, whose readout is their average.
    """
    members = [_member(settings, data, settings.seed + number) for number in range(size)]
    first, n = members[0], settings.n_units

    def joined(arrays: Sequence[np.ndarray]) -> Array:
        """Interleave the units on the last axis, and average what follows them."""
        stack = np.stack(arrays, axis=-1)
        units = stack[..., :n, :].reshape(*stack.shape[:-2], n * size)
        return np.concatenate([units, stack[..., n:, :].mean(axis=-1)], axis=-1)

    readout = joined([member.readout for member in members])
    readout[:, : n * size] /= size
    weights = joined([member.reservoir.weights for member in members]).astype(np.float32)
    return replace(
        first,
        reservoir=Reservoir(first.reservoir.offsets * size, weights),
        drive=joined([member.drive for member in members]),
        readout=readout,
        initial=joined([member.initial for member in members]),
    )


def _member(settings: Settings, data: TrainingSet, seed: int) -> ReservoirMember:
    """A network whose gain is the spectral radius, since the joined one has a single gain.

    The weights are scaled before the fit: rounding them afterwards would spoil a fine readout.
    """
    shape = settings.n_units, settings.in_degree
    offsets = random_reservoir(*shape, settings.seed).offsets
    drawn = Reservoir(offsets, random_reservoir(*shape, seed).weights)
    unit = Reservoir(offsets, drawn.weights / np.float32(drawn.spectral_radius or 1))
    radius = settings.spectral_radius * unit.spectral_radius
    return Training(replace(settings, seed=seed, spectral_radius=radius), data, unit).member()
