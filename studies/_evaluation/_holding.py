"""Whether a model's stated error holds on later rows; if not, since when, and why."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from esn_core import Array, Indices

from ._later import LaterRuns, integrates, stated_rmse, usual_warmup

# A stated error rests on a fifth of one log, and the next log's differs by chance. The limits lie
# between that and a tripled error.
_DOUBTFUL = 2.0  # times the stated error: a failure, unless the intervals foresaw it
_BROKEN = 3.0  # times the stated error: a failure in any case
_FORESEEN = 0.8  # of the rows in the 90 % interval
_LEAST_SHARE, _FEWEST = 0.05, 10  # of the measurements, to be judged apart from the rest
_CHANGE = 2.0  # times the error before. Most rows since must be so far off, or it was an upset

Cause = Literal["new inputs", "changed plant"]


@dataclass(frozen=True)
class Holding:
    """One output's.

    Attributes:
        onset: The position, among the predicted rows, from which the error is too large.
    """

    holds: bool
    onset: int | None = None
    cause: Cause | None = None


def holding(later: LaterRuns, found: dict[str, np.ndarray]) -> list[Holding]:
    """Judge each output on what `later.with_intervals` gave."""
    errors, familiar = found["predicted"] - later.measured, _familiar(later, found["extrapolated"])
    inside = np.zeros(errors.shape, bool)
    if "low" in found:
        inside = (found["low"] <= later.measured) & (later.measured <= found["high"])
    if np.isnan(found["predicted"]).any():
        cause: Cause = "changed plant" if familiar.all() else "new inputs"
        return [Holding(False, cause=cause)] * len(later.names)
    tiny = 1e-9 * later.model.scaling.spread[later.model.n_inputs :]  # rounding is no drift
    squares = np.square(errors / np.maximum(stated_rmse(later.model), tiny))
    return [
        _judge(squares[:, k], inside[:, k], familiar) if scored else Holding(True)
        for k, scored in enumerate(later.scored)
    ]


def _judge(squares: Array, inside: np.ndarray, familiar: np.ndarray) -> Holding:
    """The squared errors are in units of the stated one."""
    known = np.flatnonzero(~np.isnan(squares))
    fewest = max(int(_LEAST_SHARE * len(known)), _FEWEST)

    def ratio(rows: Indices) -> float:
        return float(np.sqrt(squares[rows].mean()))

    def fails(rows: Indices) -> bool:
        foreseen = inside[rows].mean() >= _FORESEEN
        return ratio(rows) > (_BROKEN if foreseen else _DOUBTFUL)

    split = _change(squares[known], fewest)
    before, since = known[:split], known[split:]
    if split and not fails(before):
        # The log's own earlier rows are a second yardstick, for when the stated error is generous.
        lasting = np.median(squares[since]) > max(1.0, _CHANGE**2 * ratio(before) ** 2)
        stepped = lasting and ratio(since) > max(_DOUBTFUL, _BROKEN * ratio(before))
    else:
        since, stepped = known, False
    if not (stepped or fails(known)):
        return Holding(True)
    usual = since[familiar[since]]
    plant = len(usual) >= min(fewest, len(since)) and ratio(usual) > _DOUBTFUL
    return Holding(False, int(since[0]), "changed plant" if plant else "new inputs")


def _change(squares: Array, fewest: int) -> int:
    """The likeliest place for a step up in the variance of normal errors, or 0 for none."""
    splits = np.arange(fewest, len(squares) - fewest + 1)
    if not len(splits):
        return 0
    sums, rest = np.cumsum(squares + 1e-12), len(squares) - splits
    before, after = sums[splits - 1] / splits, (sums[-1] - sums[splits - 1]).clip(1e-12) / rest
    costs = np.where(after > before, splits * np.log(before) + rest * np.log(after), np.inf)
    best = costs.argmin()
    return int(splits[best]) if after[best] > _CHANGE**2 * before[best] else 0


def _familiar(later: LaterRuns, extrapolated: np.ndarray) -> np.ndarray:
    """The rows at which the model neither extrapolates, nor still remembers having done so."""
    rows, model = np.arange(len(extrapolated)), later.model
    since = rows - np.maximum.accumulate(np.where(extrapolated, rows, -len(rows) - 1))
    memory = np.inf if integrates(model) else usual_warmup(model, resumed=True)
    return since > np.minimum(later.steps, memory)
