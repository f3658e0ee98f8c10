"""How forecasts of a chaotic series are scored: NRMSE84, the 600-step error, the valid time."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from esn_core import Array, Indices, Model, ReservoirMember
from studies._evaluation._metrics import by_name
from studies._evaluation._runs import Predictor
from studies._evaluation._task import UNSEEN, Task

NRMSE84, ERROR600, VALID_TIME = "log10_nrmse84", "log10_error600", "valid_lyapunov_times"
ONE_RUN = "log10_nmse_one_run"
WARMUP, HORIZON, LONG_HORIZON = 1000, 84, 600
_SPACING = 100  # rows of the series for each starting point
_GOLDEN = (math.sqrt(5) - 1) / 2
_GUARD_STARTS = np.array([0, 230, 520, 790])
_THRESHOLD = 0.4  # of the series' standard deviation
_VALID_STARTS, _VALID_REACH = 25, (6, 20)  # Lyapunov times: a cheap try, and the most counted


@dataclass(frozen=True, eq=False)
class Forecasts:
    """A stretch of a series in which free runs start, each after at least WARMUP measured rows.

    Attributes:
        table: Shape (WARMUP + rows, 1), in the series' own units.
        lyapunov_exponent: The largest one, per row.
    """

    table: Array
    lyapunov_exponent: float

    def log_nrmse84(self, predictor: Predictor) -> float:
        """log10 of the RMS error at free step 84 over the series' standard deviation."""
        errors = self._errors(predictor, self._starts(HORIZON), HORIZON)[:, -1]
        return math.log10(np.sqrt(np.mean(errors**2)) / self.table.std() + 1e-300)

    def log_nmse_one_run(self, predictor: Predictor) -> float:
        """log10 of the first run's MSE over steps 1 to 84, over the series' variance."""
        errors = self._errors(predictor, np.array([WARMUP]), HORIZON)
        return math.log10(np.mean(errors**2) / self.table.var() + 1e-300)

    def log_instability(self, predictor: Predictor) -> float:
        """The log10 NRMSE84 from which the error at step 600 would have grown, in a few runs.

        That allows ten times the growth that chaos explains. A network with a tiny ridge can be
        exact for 84 steps and then blow up, and only then is this above its `log_nrmse84`.
        """
        errors = self._errors(predictor, WARMUP + _GUARD_STARTS, LONG_HORIZON)[:, -1]
        growth = 10 * math.exp(self.lyapunov_exponent * (LONG_HORIZON - HORIZON))
        return math.log10(np.median(errors) / growth / self.table.std() + 1e-300)

    def log_error600(self, predictor: Predictor) -> float:
        """log10 of the mean absolute error at free step 600."""
        errors = self._errors(predictor, self._starts(LONG_HORIZON), LONG_HORIZON)[:, -1]
        return math.log10(errors.mean() + 1e-300)

    def valid_time(self, predictor: Predictor) -> float:
        """The median Lyapunov times for which the error stays within 0.4 standard deviations."""
        horizons = [round(reach / self.lyapunov_exponent) for reach in _VALID_REACH]
        starts = self._starts(horizons[-1], _VALID_STARTS)
        for horizon in horizons:
            errors = self._errors(unlimited(predictor), starts, horizon)
            valid = np.logical_and.accumulate(errors <= _THRESHOLD * self.table.std(), axis=1)
            if (steps := np.median(valid.sum(axis=1))) < horizon:
                break
        return math.nan if np.isnan(errors).any() else float(steps * self.lyapunov_exponent)

    def metrics(self, predictor: Predictor, outputs: tuple[str, ...]) -> dict[str, Any]:
        """All four by output name, with None where a run diverged."""
        found = {
            NRMSE84: self.log_nrmse84(predictor),
            ONE_RUN: self.log_nmse_one_run(predictor),
            ERROR600: self.log_error600(predictor),
            VALID_TIME: self.valid_time(predictor),
        }
        return {metric: by_name(outputs, [value]) for metric, value in found.items()}

    def _starts(self, horizon: int, count: int | None = None) -> Indices:
        """One in each of `count` equal stretches. Even steps could lock onto the series' period."""
        rows = len(self.table) - WARMUP
        k = np.arange(count or rows // _SPACING)
        return WARMUP + ((k + k * _GOLDEN % 1) * (rows - horizon) / len(k)).astype(np.int64)

    def _errors(self, predictor: Predictor, starts: Indices, horizon: int) -> Array:
        """Absolute errors (starts, horizon); all NaN if a run diverged."""
        measured = self.table[starts[:, None] + np.arange(horizon), 0]
        outputs = predictor.free_runs(self.table, starts, horizon)
        return measured * np.nan if outputs is None else np.abs(outputs[..., 0] - measured)


def unlimited(predictor: Predictor) -> Predictor:
    """A model whose runs go on past its limits, so that what came before a divergence is known."""
    if not isinstance(predictor, Model):
        return predictor
    members = [
        replace(one, limits=one.limits * 1e100) if isinstance(one, ReservoirMember) else one
        for one in predictor.members
    ]
    return replace(predictor, members=tuple(members))


@dataclass(frozen=True, eq=False, kw_only=True)
class ChaoticTask(Task):
    """One series with a selection split, on which every method gets the scores of `Forecasts`."""

    lyapunov_exponent: float

    def forecasts(self, role: int) -> Forecasts:
        """The rows of one split, behind those that warm its first run up."""
        rows = np.flatnonzero(self.roles[0] == role)
        return Forecasts(self.tables[0][rows[0] - WARMUP : rows[-1] + 1], self.lyapunov_exponent)

    def further_metrics(self, predictor: Predictor) -> dict[str, Any]:
        return self.forecasts(UNSEEN).metrics(predictor, self.dataset.outputs)
