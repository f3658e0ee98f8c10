"""The best linear model: a baseline, a candidate, and a survey of the plant for the search.

A linear fit takes a millisecond, so it can try what a search of networks could not afford to:
every dead time, which outputs integrate, and which inputs matter.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from esn_core import Array, Settings
from studies._evaluation._folds import Folds

_LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48)
_MOST_TAPS, _LONGEST_DELAY, _SWEEPS, _FEW_INPUTS = 160, 1000, 3, 12
# How far a change must lower the score, in log10 of the MSE. Dead times are many, and one will
# look good by chance, so it must also do better in every fold. A tie goes to an integrator, which
# holds at levels that it has not seen.
_STEP, _DELAY_STEP, _INTEGRATOR_STEP = 0.004, 0.05, -0.02


class Move(NamedTuple):
    """A change of settings, the gain that it must bring, and whether in every fold too."""

    change: dict[str, Any]
    step: float
    in_every_fold: bool = False


Moves = Iterator[Move]


@dataclass(frozen=True)
class Survey:
    """The best linear settings over all outputs and for each alone, and the inputs that matter.

    Attributes:
        clean: Whether the data is a series with next to no noise, as a simulation gives.
    """

    best: Settings
    per_output: tuple[Settings, ...]
    relevant: tuple[bool, ...]
    clean: bool = False


class _Scores:
    """Free-run errors, each computed once."""

    def __init__(self, folds: Folds) -> None:
        self.folds = folds
        self.by_output: dict[Settings, Array] = {}
        self.by_fold: dict[Settings, Array] = {}

    def __call__(self, settings: Settings) -> float:
        if settings not in self.by_output:
            predictions = self.folds.predictions(self.folds.fits(settings))
            self.by_output[settings] = self.folds.errors(predictions)
            self.by_fold[settings] = self.folds.errors_by_fold(predictions)
        return float(self.by_output[settings].mean())

    def best(self, now: Settings, moves: Iterable[Move]) -> Settings:
        """The best of `now` and its alternatives, after each has paid for its step."""
        prices = {now: self(now)}
        for change, step, in_every_fold in moves:
            price = self(option := replace(now, **change)) + step
            if not in_every_fold or (self.by_fold[option] <= self.by_fold[now]).all():
                prices.setdefault(option, price)
        return min(prices, key=prices.__getitem__)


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
    score, echoes = _Scores(folds), _echoes(folds)
    best = Settings(
        n_units=0,
        direct_ridge=1e-3,
        input_lags=2,
        output_lags=2,
        input_delays=(0,) * n_in,
        input_weights=(1.0,) * n_in,
        integrating=(False,) * n_out,
        saturate=True,
        settle=0 if folds.data.from_rest else 100,
    )
    score(replace(best, output_lags=0))  # cannot diverge, so there is always an answer
    steps: list[Callable[[Settings], Moves]] = [
        *[partial(_output_lags, folds)] * (not n_in),  # or a cycle would pass for an integrator
        _smoothings,
        *(partial(_integrators, output) for output in range(n_out)),
        *(partial(_omissions, column) for column in range(n_in) if n_in > 1),
        *(partial(_delays, folds, column, echoes[column]) for column in range(n_in)),
        partial(_output_lags, folds),
        partial(_input_lags, folds),
        _ridges,
    ]
    for _ in range(_SWEEPS):
        before = best
        for moves in steps:
            best = score.best(best, moves(best))
        if best == before:
            break
    if not np.isfinite(score(best)):
        best = min(score.by_output, key=score)

    def best_for(output: int) -> Settings:
        alike = [s for s in score.by_output if s.input_delays == best.input_delays]
        return min(alike, key=lambda s: score.by_output[s][output] + _DELAY_STEP * (s != best))

    per_output = tuple(map(best_for, range(n_out)))
    return Survey(best, per_output, _relevant(score, best), not n_in and _is_clean(folds))


def _is_clean(folds: Folds) -> bool:
    """Noise cannot be predicted, so a tiny error one step ahead bounds it."""
    fed = folds.with_runs(lambda run: run.whole(use_measured=True))
    settings = Settings(n_units=0, output_lags=most_lags(folds, folds.data.n_outputs))
    return bool(fed.errors(fed.predictions(fed.fits(settings))).max() < -5)


def _relevant(score: _Scores, linear: Settings) -> tuple[bool, ...]:
    """Whether each input is of use to a small network, which sees nonlinear effects too."""
    n_in = len(linear.input_weights)
    if n_in < 2:
        return (True,) * n_in
    probe = replace(
        linear, n_units=60, input_scale=0.5, bias_scale=1.0, ridge=1e-2, direct_ridge=1.0
    )
    probe = replace(probe, input_lags=2, output_lags=0, input_weights=(1.0,) * n_in, tracking=0.0)
    probe = score.best(probe, (Move({"leak_rate": rate}, 0.0) for rate in (0.03, 0.1, 0.3)))
    for column in sorted(range(n_in), key=linear.input_weights.__getitem__):
        probe = score.best(probe, _omissions(column, probe))
    trusted = [probe] + [linear] * (score(linear) < score(probe) + _DELAY_STEP)
    return tuple(any(one.input_weights[column] for one in trusted) for column in range(n_in))


def _put(now: Settings, name: str, position: int, value: Any) -> dict[str, Any]:
    old = getattr(now, name)
    return {name: (*old[:position], value, *old[position + 1 :])}


def _smoothings(now: Settings) -> Moves:
    for rows in (1.0, 4.0, 16.0, 64.0, 1000.0):
        yield Move({"smoothing": rows}, _STEP)


def _integrators(output: int, now: Settings) -> Moves:
    wanted = not now.integrating[output]
    change = _put(now, "integrating", output, wanted)
    for smoothing in (now.smoothing, 16.0, 1000.0):
        for lags in (0 if now.input_weights else 1, now.output_lags):
            others = {
                "smoothing": smoothing,
                "output_lags": lags,
                "tracking": 0.3 * (wanted and not lags),
            }
            yield Move(change | others, _INTEGRATOR_STEP if wanted else -_INTEGRATOR_STEP)


def _omissions(column: int, now: Settings) -> Moves:
    wanted = not now.input_weights[column]
    change = _put(now, "input_weights", column, float(wanted)) | _put(
        now, "input_delays", column, 0
    )
    yield Move(change, _STEP if wanted else 0.0)


def _delays(folds: Folds, column: int, echo: int, now: Settings) -> Moves:
    longest = min(max(len(record.table) for record in folds.records) // 8, _LONGEST_DELAY)
    delayed, used = now.input_delays[column], _put(now, "input_weights", column, 1.0)
    near = {(delayed or echo) + shift for shift in (-8, -4, -2, -1, 0, 1, 2, 4)}
    tried = {0, *near, *np.geomspace(4, max(longest, 4), 8).astype(int).tolist()}
    for delay in sorted(tried if folds.n_inputs <= _FEW_INPUTS or delayed else {max(echo - 1, 0)}):
        if delay == 0 or 3 <= delay <= longest:
            new = bool(delay) and not (delayed and delay in near)
            step = _DELAY_STEP if new else _STEP
            yield Move(_put(now, "input_delays", column, delay) | used, step, new)


def _output_lags(folds: Folds, now: Settings) -> Moves:
    most = most_lags(folds, folds.data.n_outputs)
    for lags in (0 if folds.n_inputs else 1, *(k for k in _LAGS if k <= most)):
        yield Move({"output_lags": lags}, _STEP * np.log2(max(lags, 1) / max(now.output_lags, 1)))


def _input_lags(folds: Folds, now: Settings) -> Moves:
    for lags in (k for k in _LAGS if folds.n_inputs and k <= most_lags(folds, folds.n_inputs)):
        step = _STEP * np.log2(lags / now.input_lags)
        yield Move({"input_lags": lags}, step)
        if now.output_lags and lags <= most_lags(folds, folds.data.n_outputs):
            yield Move({"input_lags": lags, "output_lags": lags}, _STEP + abs(step))


def _ridges(now: Settings) -> Moves:
    for ridge in (1e-7, 1e-3, 0.1, 1.0, 10.0, 100.0):
        yield Move({"direct_ridge": ridge}, _STEP)
    for gain in (0.0, 0.03, 0.1, 0.3, 0.7) if now.input_weights else ():
        yield Move({"tracking": gain}, _STEP)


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
