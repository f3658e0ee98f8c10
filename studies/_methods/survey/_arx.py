"""The best ARX model, by its free-run error.

A linear fit takes a millisecond, so it can try what a search of networks could not afford to:
every dead time, and which outputs integrate.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from esn_core import Array, ReservoirMember, Settings
from studies._evaluation._folds import Folds
from studies._evaluation._kind import Kind
from studies._search.workers._sharing import side_by_side

_LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48)
_MOST_TAPS, _LONGEST_DELAY, _SWEEPS, _FEW_INPUTS = 160, 1000, 3, 12
# How far a change must lower the score, in log10 of the MSE. Dead times are many, and one will
# look good by chance, so it must also do better in every fold. An integrator is tried at a tie,
# since the other settings have yet to suit it.
_STEP, _DELAY_STEP, _INTEGRATOR_STEP = 0.004, 0.05, -0.02
_SHORTEST_DELAY = 3  # the lags cover a shorter one
_AMPLE_LAGS = 8  # to describe the noise as well as the plant
_SHARED_ROWS = 4000  # with fewer, a fit is mostly Python, and threads would wait for each other
_SETTLE = 100  # steps for which a first row is held


class Move(NamedTuple):
    """A change of settings, the gain that it must bring, and whether in every fold too."""

    change: dict[str, Any]
    step: float
    in_every_fold: bool = False


Moves = Iterator[Move]


class ArxSearch:
    """Searches ARX models one setting at a time. Each one's errors are computed once."""

    def __init__(self, folds: Folds, least_delays: tuple[int, ...]) -> None:
        self.folds, self.least_delays, self.echoes = folds, least_delays, _echoes(folds)
        self._by_output: dict[Settings, Array] = {}
        self._by_fold: dict[Settings, Array] = {}

    def errors(self, settings: Settings) -> Array:
        """Per output, as `Folds.errors`. A plant's model that never settles has diverged."""
        self._measure([settings])
        return self._by_output[settings]

    def descend(self, acting: np.ndarray, integrating: tuple[bool, ...] | None) -> Settings:
        """The best settings that small changes lead to. With None, any output may integrate."""
        folds, n_in, n_out = self.folds, self.folds.n_inputs, self.folds.data.n_outputs
        few = n_in <= _FEW_INPUTS or not acting.any()
        best = Settings(
            n_units=0,
            direct_ridge=1e-3,
            input_lags=2,
            output_lags=2,
            input_delays=self.least_delays,
            input_weights=tuple(float(few or one) for one in acting),
            integrating=integrating or (False,) * n_out,
            saturate=True,
            settle=0 if folds.data.from_rest else _SETTLE,
        )
        safe = replace(best, output_lags=0)  # cannot diverge, so there is always an answer
        tried = [column for column in range(n_in) if few or acting[column]]
        steps: list[Callable[[Settings], Moves]] = [_smoothings]
        if not n_in:  # or a cycle would pass for an integrator
            steps.insert(0, partial(_output_lags, folds))
        if integrating is None:
            steps += [partial(_integrators, output) for output in range(n_out)]
        elif any(integrating):
            steps.append(partial(_integrator_filters, {}, 0.0))
        steps += [partial(_omissions, column) for column in tried if n_in > 1]
        steps += [partial(self._delays, column) for column in tried]
        steps += [partial(_output_lags, folds), partial(_input_lags, folds), _ridges]
        for _ in range(_SWEEPS):
            before = best
            for moves in steps:
                best = self._best(best, moves(best))
            if best == before:
                break
        return min((best, safe), key=self._score)

    def least_squares(self) -> Settings:
        """The one model that feedback does not bias: plain least squares, with ample lags."""
        folds = self.folds
        most = most_lags(folds, max(folds.n_inputs, folds.data.n_outputs))
        plain = Settings(
            n_units=0,
            direct_ridge=1e-7,
            input_delays=self.least_delays,
            input_weights=(1.0,) * folds.n_inputs,
            integrating=(False,) * folds.data.n_outputs,
            saturate=True,
        )
        orders = {min(lags, most) for lags in _LAGS if lags >= _AMPLE_LAGS}
        options = [replace(plain, input_lags=k, output_lags=k) for k in sorted(orders)]
        errors = [folds.errors(folds.predictions_of(folds.members(one))).mean() for one in options]
        return options[np.argmin(errors)]

    def per_output(self, best: Settings, *, same_integrators: bool) -> tuple[Settings, ...]:
        """For each output, the best of all that were tried with the dead times of `best`."""
        alike = [one for one in self._by_output if one.input_delays == best.input_delays]
        if same_integrators:
            alike = [one for one in alike if one.integrating == best.integrating]
        prices = [self.errors(one) + (0.0 if one == best else _DELAY_STEP) for one in alike]
        return tuple(alike[index] for index in np.argmin(prices, axis=0))

    def _measure(self, options: Sequence[Settings]) -> None:
        folds, new = self.folds, [k for k in dict.fromkeys(options) if k not in self._by_output]

        def errors(settings: Settings) -> tuple[Array, Array]:
            members, predictions = folds.members(settings), None
            if folds.kind is not Kind.PLANT or _settles(members[max(members)], folds):
                predictions = folds.predictions_of(members)
            return folds.errors(predictions), folds.errors_by_fold(predictions)

        mapper = side_by_side if folds.data.n_rows >= _SHARED_ROWS else map
        for settings, found in zip(new, mapper(errors, new), strict=True):
            self._by_output[settings], self._by_fold[settings] = found

    def _score(self, settings: Settings) -> float:
        return float(self.errors(settings).mean())

    def _best(self, now: Settings, moves: Moves) -> Settings:
        """The best of `now` and its alternatives, after each has paid for its step."""
        options = [(replace(now, **move.change), move) for move in moves]
        self._measure([now, *(option for option, _ in options)])
        prices = {now: self._score(now)}
        for option, (_, step, in_every_fold) in options:
            price = self._score(option) + step
            if not in_every_fold or (self._by_fold[option] <= self._by_fold[now]).all():
                prices.setdefault(option, price)
        return min(prices, key=prices.__getitem__)

    def _delays(self, column: int, now: Settings) -> Moves:
        longest = min(max(len(record.table) for record in self.folds.records) // 8, _LONGEST_DELAY)
        least, used = self.least_delays[column], _put(now, "input_weights", column, 1.0)
        delayed = now.input_delays[column] > least
        centre = now.input_delays[column] if delayed else self.echoes[column]
        near = {centre + shift for shift in (-8, -4, -2, -1, 0, 1, 2, 4)}
        for delay in sorted(
            {least, *near, *np.geomspace(4, max(longest, 4), 8).astype(int).tolist()}
        ):
            if delay == least or max(_SHORTEST_DELAY, least) <= delay <= longest:
                new = delay > least and not (delayed and delay in near)
                step = _DELAY_STEP if new else _STEP
                yield Move(_put(now, "input_delays", column, delay) | used, step, new)


def _settles(member: ReservoirMember, folds: Folds) -> bool:
    """Whether its slowest time constant, integrators aside, is shorter than the log."""
    n_out = folds.data.n_outputs
    fed = np.flatnonzero(member.taps[:, 0] >= folds.n_inputs)
    if not len(fed):
        return True
    columns, lags, _ = member.taps[fed].T
    companion = np.eye(n_out * lags.max(), k=-n_out)
    weights = member.readout[:, 1 + fed] * member.tap_gains[fed]
    companion[:n_out, (lags - 1) * n_out + columns - folds.n_inputs] = weights
    return np.abs(np.linalg.eigvals(companion)).max() < 1 - 1 / folds.data.n_rows


def most_lags(folds: Folds, n_signals: int) -> int:
    """As many lags of each of `n_signals` as the data can pay for."""
    shortest = np.median([len(record.table) for record in folds.records])
    return int(
        np.clip(
            min(_MOST_TAPS, folds.data.n_rows / 8) / max(n_signals, 1), 2, max(shortest / 4, 2)
        ).clip(max=_LAGS[-1])
    )


def _put(now: Settings, name: str, position: int, value: Any) -> dict[str, Any]:
    old = getattr(now, name)
    return {name: (*old[:position], value, *old[position + 1 :])}


def _smoothings(now: Settings) -> Moves:
    for rows in (1.0, 4.0, 16.0, 64.0, 1000.0):
        yield Move({"smoothing": rows}, _STEP)


def _integrators(output: int, now: Settings) -> Moves:
    wanted = not now.integrating[output]
    change = _put(now, "integrating", output, wanted)
    return _integrator_filters(change, _INTEGRATOR_STEP if wanted else -_INTEGRATOR_STEP, now)


def _integrator_filters(change: dict[str, Any], step: float, now: Settings) -> Moves:
    """An integrator's changes are mostly noise, so it needs its own smoothing and feedback."""
    integrates = any(change.get("integrating", now.integrating))
    for smoothing in (now.smoothing, 16.0, 1000.0):
        for lags in (0 if now.input_weights else 1, now.output_lags):
            tracking = 0.3 if integrates and not lags else 0.0
            others = {"smoothing": smoothing, "output_lags": lags, "tracking": tracking}
            yield Move(change | others, step)


def _omissions(column: int, now: Settings) -> Moves:
    wanted = not now.input_weights[column]
    yield Move(_put(now, "input_weights", column, float(wanted)), _STEP if wanted else -_STEP)


def _output_lags(folds: Folds, now: Settings) -> Moves:
    most = most_lags(folds, folds.data.n_outputs)
    for lags in (0 if folds.n_inputs else 1, *(k for k in _LAGS if k <= most)):
        yield Move({"output_lags": lags}, _STEP * np.log2(max(lags, 1) / max(now.output_lags, 1)))


def _input_lags(folds: Folds, now: Settings) -> Moves:
    most = most_lags(folds, sum(map(bool, now.input_weights))) if folds.n_inputs else 0
    for lags in (k for k in _LAGS if k <= most):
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
