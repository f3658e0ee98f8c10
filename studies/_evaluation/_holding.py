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
_LASTING = 0.5  # of the rows since a change must be off, or it was only an upset
_CHANGE = 2.0  # times the error before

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

    def fails(rows: Indices, doubtful: float = _DOUBTFUL, broken: float = _BROKEN) -> bool:
        ratio = np.sqrt(squares[rows].mean())
        return bool(ratio > broken or (ratio > doubtful and inside[rows].mean() < _FORESEEN))

    split = _change(squares[known], fewest)
    before, since = known[:split], known[split:]
    changed = split > 0 and not fails(before) and np.mean(~inside[since]) >= _LASTING
    # The worst stretch of a log is worse than the whole by chance, so it is held to a wider limit.
    if not (fails(known) or (changed and fails(since, _BROKEN))):
        return Holding(True)
    failing = since if split > 0 and not fails(before) else known
    usual = failing[familiar[failing]]
    plant = len(usual) >= min(fewest, len(failing)) and fails(usual)
    return Holding(False, int(failing[0]), "changed plant" if plant else "new inputs")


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
