"""From settings to a network that lacks only its readout."""

import numpy as np

from ._random import BIAS_STREAM, tap_stream, uniform
from ._reservoir import DrivenReservoir, Reservoir, random_reservoir
from ._reservoir_kernels import INCREMENT, LEVEL, SQUASHED
from ._reservoir_member import ReservoirMember, depth_of
from ._saturation import UNBOUNDED
from ._settings import MAX_UNITS, Settings
from ._training_set import TrainingSet
from ._types import Array, Indices

# An output has diverged this many of its training ranges beyond that range.
_MARGIN, _LINEAR_MARGIN, _INTEGRATING_MARGIN = 4.0, 20.0, 1000.0


def wire(settings: Settings, data: TrainingSet, reservoir: Reservoir | None) -> ReservoirMember:
    """Draw the fixed weights. The readout is zero, and the initial state is at rest."""
    n_in, n_out = data.n_inputs, data.n_outputs
    reservoir = reservoir or random_reservoir(
        int(settings.n_units), int(settings.in_degree), int(settings.seed)
    )
    integrates = np.array(settings.integrating or [False] * n_out, dtype=float)
    if isinstance(reservoir, DrivenReservoir):
        gain, leak_rate = 1.0, reservoir.leak_rate
        taps, tap_gains, drive = _given_drive(settings, data, reservoir)
    else:
        gain, leak_rate = reservoir.gain_for(settings.spectral_radius), settings.leak_rate
        taps, tap_gains, drive = _random_drive(settings, data, reservoir.n_units)
    past = np.zeros((depth_of(taps), n_in + n_out))
    if data.from_rest:
        past[:, n_in:] = data.first_outputs
    return ReservoirMember(
        family="reservoir" if reservoir.n_units else "linear",
        reservoir=reservoir,
        gain=gain,
        leak_rate=leak_rate,
        taps=taps,
        tap_gains=tap_gains,
        drive=drive,
        readout=np.zeros((n_out, reservoir.n_units + len(drive))),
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
    ends, limits = data.scaling.ends, []
    for column, integrating in enumerate(integrates, data.n_inputs):
        low, high = ends[:, column]
        ranges = _INTEGRATING_MARGIN if integrating else _LINEAR_MARGIN if linear else _MARGIN
        margin = ranges * max(high - low, 1.0)
        limits.append((low - margin, high + margin))
    return np.array(limits)


def _given_drive(
    settings: Settings, data: TrainingSet, reservoir: DrivenReservoir
) -> tuple[Indices, Array, Array]:
    """The taps, their gains and the drive, for a reservoir that reads u[t] and perhaps y[t−1]."""
    n_in, fed = data.n_inputs, reservoir.w_feedback.shape[1] if settings.feeds_back else 0
    if reservoir.w_in.shape[1] != n_in or fed not in (0, data.n_outputs):
        raise ValueError(
            f"The data has {n_in} inputs and {data.n_outputs} outputs, but w_in has "
            f"{reservoir.w_in.shape[1]} columns and w_feedback {fed}; give a column for each."
        )
    taps = np.array([(k, k >= n_in, LEVEL) for k in range(n_in + fed)], np.int64).reshape(-1, 3)
    drive = np.vstack([reservoir.bias, reservoir.w_in.T, reservoir.w_feedback.T[:fed]])
    return taps, np.ones(len(taps)), drive


def _random_drive(
    settings: Settings, data: TrainingSet, n_units: int
) -> tuple[Indices, Array, Array]:
    """The taps, their gains and the drive. The bias is drawn like a tap's weights."""
    table = np.array([(0, 0, 0, BIAS_STREAM, 1.0, settings.bias_scale), *_taps(settings, data)])
    if len(table) > MAX_UNITS:
        raise ValueError(f"The lags make {len(table)} signals; the limit is {MAX_UNITS}.")
    drive = uniform(int(settings.seed), table[:, 3].astype(np.int64), n_units) * table[:, 5:]
    return table[1:, :3].astype(np.int64), table[1:, 4], drive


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
            stream = tap_stream(column, lag)
            taps.append((column, first + lag, kind, stream, gain, scale / lags**0.5))

    for column, (delay, weight) in enumerate(zip(delays, weights, strict=True)):
        add(column, delay, settings.input_lags, LEVEL, weight, settings.input_scale)
    for output in range(n_out if settings.feeds_back else 0):
        kind, gain = SQUASHED if settings.squash else LEVEL, 1.0
        if integrating[output]:
            kind, gain = INCREMENT, 1 / data.step_sizes[output]
        add(n_in + output, 1, settings.output_lags, kind, gain, settings.feedback_scale)
    return taps
