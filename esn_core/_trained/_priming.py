"""The gain K by which measurements correct a trained network's state.

It is a Kalman filter's, for the network's mean slopes. How much noise to assume is not known, so
a few amounts are tried, on primed runs over the fitted rows.
"""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np

from .._bare import Bare
from .._form import GeneralForm
from .._form_member import FormMember
from .._training_set import TrainingSet
from .._types import Array, Mapper
from ._kernels import Rows
from ._network import Network
from ._settings import TrainedSettings

# Variances per row, over that of a measurement: on the states, and on the outputs' bases.
_STATE_NOISES, _BASE_NOISES = (0.0, 1e-3, 0.03, 1.0, 30.0), (0.0, 1e-4, 1e-2, 1.0, 100.0)
_LEVEL_NOISE = 1e-2  # at least, or an integrator's level would never follow its measurements
_WORTH = 0.02  # a higher gain must lower the log of the MSE by this much
_STARTS, _RECORDS, _REACH, _LONGEST = 24, 8, 10, 5000  # the runs; a reach is in warm-ups
_DOUBLINGS = 14  # of the Riccati recursion's horizon

Noises = tuple[float, float]


def primed(
    form: GeneralForm,
    net: Network,
    settings: TrainedSettings,
    data: TrainingSet,
    rows: Rows,
    z: Array,
    noises: Noises | None,
    mapper: Mapper,
) -> tuple[FormMember, Noises]:
    """Return the member with the gain for `noises`, or else for the best that were tried."""
    n, n_v, n_out = net.n_states, net.P.shape[1], data.n_outputs
    slopes = net.M[:, :n] + net.M[:, n_v:] * (1 - np.mean(z[:, n_v:] ** 2, axis=0)) @ net.P[:, :n]
    H = np.hstack([slopes[n:], np.eye(n_out)])
    F = np.eye(n + n_out)
    F[:n, :n], F[n:, :n] = slopes[:n], slopes[n:] * rows.integrates[:, None]
    detrended = rows._replace(detrending=rows.integrates)
    R = net.squares(detrended) / np.maximum((~np.isnan(rows.outputs)).sum(axis=0), 1) + 1e-20
    information = max((H[:, :n] ** 2).sum(axis=1) @ (1 / R), 1e-20)

    @cache
    def member(state_noise: float, base_noise: float) -> FormMember:
        bases = R * np.maximum(base_noise, _LEVEL_NOISE * rows.integrates)
        K = np.zeros(form.K.shape)
        K[: n + n_out] = _kalman_gain(F, H, np.r_[[state_noise / information] * n, bases], R)
        return FormMember(settings.family, replace(form, K=K))

    @cache
    def error(noises: Noises) -> float:
        return _error(member(*noises), tables, settings, data.from_rest)

    def best(options: list[Noises]) -> Noises:
        errors = np.array(list(mapper(error, options)))
        return options[np.argmin(errors + _WORTH * np.arange(len(options)))]

    if noises is None:
        tables = _tables(data, rows)
        state_noise, _ = best([(noise, float(rows.integrates.any())) for noise in _STATE_NOISES])
        noises = best([(state_noise, noise) for noise in _BASE_NOISES])
    return member(*noises), noises


def _kalman_gain(F: Array, H: Array, Q: Array, R: Array) -> Array:
    """The steady predictor's gain, by doubling (Anderson, 1978). Zero where that fails."""
    A, G, P, identity = F.T, H.T / R @ H, np.diag(Q), np.eye(len(F))
    try:
        for _ in range(_DOUBLINGS if Q.any() else 0):
            W = np.linalg.inv(identity + G @ P)
            A, G, P = A @ W @ A, G + A @ W @ G @ A.T, P + A.T @ P @ W @ A
        gain = F @ P @ H.T @ np.linalg.inv(H @ P @ H.T + np.diag(R))
    except np.linalg.LinAlgError:
        return np.zeros(H.T.shape)
    return gain if np.isfinite(gain).all() else np.zeros(H.T.shape)


def _tables(data: TrainingSet, rows: Rows) -> list[Array]:
    """A few of the records, with no measurement but those that were fitted."""
    spans = zip(data.tables, pairwise(rows.begins), strict=True)
    used = [(table, rows.fitted[a:b]) for table, (a, b) in spans if rows.fitted[a:b].sum() > 2]
    tables = []
    for table, fitted in used[:: len(used) // (_RECORDS + 1) + 1]:
        tables.append(table.copy())
        tables[-1][~fitted, data.n_inputs :] = np.nan
    return tables


def _error(
    member: FormMember, tables: list[Array], settings: TrainedSettings, from_rest: bool
) -> float:
    """The log of the MSE after a warm-up, in runs that start as a user's will."""
    n_out, squares, counts = len(settings.integrating), 0.0, 0
    for table in tables:
        warmup = max(min(settings.warmup, len(table) // 3), 1)
        if from_rest or settings.use_measured:
            starts, horizon = np.array([warmup]), min(len(table) - warmup, _LONGEST)
        else:
            horizon = min(_REACH * warmup, (len(table) - warmup) // 2 + 1, _LONGEST)
            known = ~np.isnan(table[: len(table) - horizon - warmup + 1, -n_out:]).all(axis=1)
            firsts = np.flatnonzero(known) if known.any() else np.zeros(1, np.int64)
            starts = warmup + firsts[:: len(firsts) * len(tables) // _STARTS + 1]
        fed = settings.use_measured
        out = Bare(member).free_runs(table, starts, horizon, warmup, use_measured=fed)
        if out is None:
            return np.inf
        errors = out - table[starts[:, None] + np.arange(horizon), -n_out:]
        squares += np.nansum(errors**2, axis=(0, 1))
        counts += (~np.isnan(errors)).sum(axis=(0, 1))
    return float(np.log(squares / np.maximum(counts, 1) + 1e-30).mean())
