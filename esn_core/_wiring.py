"""From settings to a network that lacks only its readout."""

import numpy as np

from ._random import uniform
from ._reservoir import Reservoir, random_reservoir
from ._reservoir_kernels import INCREMENT, LEVEL, SQUASHED
from ._reservoir_member import ReservoirMember, depth_of
from ._saturation import UNBOUNDED
from ._settings import MAX_UNITS, Settings
from ._training_set import TrainingSet
from ._types import Array

# An output has diverged this many of its training ranges beyond that range.
_MARGIN, _LINEAR_MARGIN, _INTEGRATING_MARGIN = 4.0, 20.0, 1000.0
_STREAMS_PER_COLUMN = 4096


def wire(settings: Settings, data: TrainingSet, reservoir: Reservoir | None) -> ReservoirMember:
    """Draw the fixed weights. The readout is zero, and the initial state is at rest."""
    n_in, n_out = data.n_inputs, data.n_outputs
    reservoir = reservoir or random_reservoir(
        int(settings.n_units), int(settings.in_degree), int(settings.seed)
    )
    integrates = np.array(settings.integrating or [False] * n_out, dtype=float)
    # The bias is drawn like a tap's weights, from stream 0.
    table = np.array([(0, 0, 0, 0, 1.0, settings.bias_scale), *_taps(settings, data)])
    if len(table) > MAX_UNITS:
        raise ValueError(f"The lags make {len(table)} signals; the limit is {MAX_UNITS}.")
    taps, streams = table[1:, :3].astype(np.int64), table[:, 3].astype(np.int64)
    past = np.zeros((depth_of(taps), n_in + n_out))
    if data.from_rest:
        past[:, n_in:] = data.first_outputs
    radius = reservoir.spectral_radius if settings.spectral_radius else 0.0
    return ReservoirMember(
        family="reservoir" if reservoir.n_units else "linear",
        reservoir=reservoir,
        gain=settings.spectral_radius / radius if radius else 0.0,
        leak_rate=settings.leak_rate,
        taps=taps,
        tap_gains=table[1:, 4].copy(),
        drive=uniform(int(settings.seed), streams, reservoir.n_units) * table[:, 5:],
        readout=np.zeros((n_out, reservoir.n_units + len(streams))),
        integrates=integrates,
        limits=divergence_limits(data, integrates.tolist(), linear=not reservoir.n_units),
        bounds=data.bounds if settings.saturate else np.array([[-UNBOUNDED, UNBOUNDED]] * n_out),
        tracking=settings.tracking,
        settle=settings.settle,
        cold_settle=settings.settle,
        initial=np.concatenate([np.zeros(reservoir.n_units + n_out), past.ravel()]),
    )


def divergence_limits(data: TrainingSet, integrates: list[float], *, linear: bool) -> Array:
    """Per output, the scaled values beyond which a run has diverged."""
    ends, limits = data.scaling.apply(np.array([data.scaling.low, data.scaling.high])), []
    for column, integrating in enumerate(integrates, data.n_inputs):
        low, high = ends[:, column]
        ranges = _INTEGRATING_MARGIN if integrating else _LINEAR_MARGIN if linear else _MARGIN
        margin = ranges * max(high - low, 1.0)
        limits.append((low - margin, high + margin))
    return np.array(limits)


def _taps(settings: Settings, data: TrainingSet) -> list[tuple[float, ...]]:
    """Per tap: column, lag, kind, random stream, gain, and the scale of its drive weights."""
    n_in, n_out = data.n_inputs, data.n_outputs
    delays = settings.input_delays or (0,) * n_in
    weights = settings.input_weights or (1.0,) * n_in
    integrating = settings.integrating or (False,) * n_out
    if (len(delays), len(weights), len(integrating)) != (n_in, n_in, n_out):
        raise ValueError(f"The settings are not for {n_in} inputs and {n_out} outputs.")

    taps: list[tuple[float, ...]] = []

    def add(column: int, first: int, lags: int, kind: int, gain: float, scale: float) -> None:
        # A column that never varied has no effect that could be learned, so it is given none.
        for lag in range(lags if gain and data.scaling.varies[column] else 0):
            stream = 1 + column * _STREAMS_PER_COLUMN + lag
            taps.append((column, first + lag, kind, stream, gain, scale / lags**0.5))

    for column, (delay, weight) in enumerate(zip(delays, weights, strict=True)):
        add(column, delay, settings.input_lags, LEVEL, weight, settings.input_scale)
    for output in range(n_out if settings.feeds_back else 0):
        kind, gain = SQUASHED if settings.squash else LEVEL, 1.0
        if integrating[output]:
            kind, gain = INCREMENT, 1 / data.step_sizes[output]
        add(n_in + output, 1, settings.output_lags, kind, gain, settings.feedback_scale)
    return taps
