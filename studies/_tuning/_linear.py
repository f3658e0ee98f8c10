"""The best linear model: a baseline, a candidate, and a survey of the plant for the search.

A linear fit takes a millisecond, so it can try what a search of networks could not afford to:
every dead time, which outputs integrate, and which inputs matter.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from esn_core import Array, Settings

from ._folds import Folds

_LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48)
_MOST_TAPS, _LONGEST_DELAY, _SWEEPS = 160, 1000, 3
# How far a change must lower the score, in log10 of the MSE. Changes of structure are many and
# can look good by chance, so they need more.
_STEP, _STRUCTURAL_STEP = 0.002, 0.04


@dataclass(frozen=True)
class Survey:
    """The best linear settings over all outputs, and for each output alone."""

    best: Settings
    per_output: tuple[Settings, ...]


def most_lags(folds: Folds, n_signals: int) -> int:
    """As many lags of each of `n_signals` as the data can pay for."""
    shortest = np.median([len(record.table) for record in folds.records])
    return int(
        np.clip(
            min(_MOST_TAPS, folds.data.n_rows / 8) / max(n_signals, 1), 2, max(shortest / 4, 2)
        ).clip(max=_LAGS[-1])
    )


def survey(folds: Folds) -> Survey:
    """Search linear models by their free-run error, one setting at a time."""
    n_in, n_out = folds.n_inputs, folds.data.n_outputs
    tried: dict[Settings, Array] = {}

    def score(settings: Settings) -> float:
        if settings not in tried:
            tried[settings] = folds.errors(folds.predictions(folds.fits(settings)))
        return float(tried[settings].mean())

    best = Settings(
        n_units=0,
        direct_ridge=1e-3,
        input_lags=2,
        output_lags=2,
        input_delays=(0,) * n_in,
        input_weights=(1.0,) * n_in,
        integrating=(False,) * n_out,
        settle=0 if folds.data.from_rest else 100,
    )
    score(replace(best, output_lags=0))  # cannot diverge, so there is always an answer
    echoes = _echoes(folds)
    for _ in range(_SWEEPS):
        before = best
        for index in range(5 + n_out + 2 * n_in):
            options = [(replace(best, **c), step) for c, step in _moves(folds, best, index, echoes)]
            best = min([(best, 0.0), *options], key=lambda option: score(option[0]) + option[1])[0]
        if best == before:
            break
    if not np.isfinite(score(best)):
        best = min(tried, key=score)

    def best_for(output: int) -> Settings:
        return min(tried, key=lambda s: tried[s][output] + _STRUCTURAL_STEP * (s != best))

    return Survey(best, tuple(map(best_for, range(n_out))))


def _moves(
    folds: Folds, now: Settings, index: int, echoes: list[int]
) -> Iterator[tuple[dict[str, Any], float]]:
    """The alternatives for the `index`-th setting, each with the gain that it must bring."""
    n_in, n_out = folds.n_inputs, folds.data.n_outputs

    def put(name: str, position: int, value: Any) -> dict[str, Any]:
        old = getattr(now, name)
        return {name: (*old[:position], value, *old[position + 1 :])}

    if index == 0:
        yield from (({"smoothing": rows}, _STEP) for rows in (1.0, 4.0, 16.0, 64.0, 1000.0))
    elif (position := index - 1) < n_in:
        longest = min(max(len(record.table) for record in folds.records) // 8, _LONGEST_DELAY)
        centre = now.input_delays[position] or echoes[position]
        near = {centre + shift for shift in (-8, -4, -2, -1, 0, 1, 2, 4)}
        for delay in sorted({0, *near, *np.geomspace(4, max(longest, 4), 8).astype(int).tolist()}):
            if delay == 0 or 3 <= delay <= longest:
                structural = delay and not now.input_delays[position]
                yield (
                    put("input_delays", position, delay),
                    _STRUCTURAL_STEP if structural else _STEP,
                )
    elif (position := position - n_in) < n_out:
        change = put("integrating", position, not now.integrating[position])
        for smoothing in (now.smoothing, 16.0, 1000.0):
            for lags in {0 if n_in else 1, now.output_lags}:
                yield change | {"smoothing": smoothing, "output_lags": lags}, _STEP
    elif (position := position - n_out) == 0:
        for lags in (0 if n_in else 1, *(k for k in _LAGS if k <= most_lags(folds, n_out))):
            yield {"output_lags": lags}, _STEP
    elif position == 1 and n_in:
        for lags in (k for k in _LAGS if k <= most_lags(folds, n_in)):
            yield {"input_lags": lags}, _STEP
            if now.output_lags and lags <= most_lags(folds, n_out):
                yield {"input_lags": lags, "output_lags": lags}, _STEP
    elif position == 2:
        yield from (({"direct_ridge": r}, _STEP) for r in (1e-7, 1e-3, 0.1, 1.0, 10.0, 100.0))
    elif position == 3 and not now.feeds_back:
        yield from (({"tracking": gain}, _STEP) for gain in (0.0, 0.03, 0.2, 0.7))
    elif position >= 4 and n_in > 1:
        yield put("input_weights", position - 4, 1.0 - now.input_weights[position - 4]), _STEP


def _echoes(folds: Folds) -> list[int]:
    """Per input, the lag at which its changes correlate most with those of an output."""
    table = max(folds.data.tables, key=len)
    changes = np.nan_to_num(np.diff(table, axis=0, prepend=table[:1]))
    changes /= np.maximum(changes.std(axis=0), 1e-12)
    spectra = np.fft.rfft(changes, 2 * len(changes), axis=0)
    longest, echoes = min(len(table) // 8, _LONGEST_DELAY) + 1, []
    for column in range(folds.n_inputs):
        cross = spectra[:, folds.n_inputs :] * spectra[:, column, None].conj()
        echoes.append(int(np.abs(np.fft.irfft(cross, axis=0)[:longest]).max(axis=1).argmax()))
    return echoes
