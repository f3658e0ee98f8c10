"""The errors that an update lowers, and how its candidates are compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from esn_core import Array, Indices, Model, independent_count, mse
from studies._evaluation._later import LaterRuns, settles, stated_rmse
from studies._evaluation._runs import gather, predict

N_FOLDS = 4
_FLOOR = 0.7  # of the stated error. Gains below it count for little: they may be the log's chance
_LEAST_PRICE = 0.04  # of a knob, as the share by which it must lower the held-out error
_CAUTION = 4  # times that price, where nothing shows that the plant has changed
_TINY = 1e-9  # in standard deviations of an output


@dataclass(frozen=True, eq=False)
class Residuals:
    """Errors have shape (ways, rows, outputs), are scaled, and are NaN where they are not fitted.

    The first way is the primed run. The second, for outputs that settle, is a run that sees no
    measurement: a warm-up corrects an offset, and so would hide it from the fit.

    Attributes:
        end: How many of the predicted rows are fitted.
        holds: Whether the old model passes validation on the rows, so that it may need no change.
    """

    later: LaterRuns
    end: int
    holds: bool

    def of(self, model: Model) -> Array:
        """The errors are infinite if a run diverged."""
        outputs = self.outputs(model, self.later.tables)
        if outputs is None:
            return np.where(self.known, np.inf, np.nan)
        errors = (model.scaling.warp(outputs) - self._measured) / self._spread
        return np.where(self.known, errors, np.nan)

    def outputs(self, model: Model, tables: list[Array]) -> Array | None:
        later = self.later
        if (primed := predict(model, tables, later.runs)) is None:
            return None
        if not settles(later.model).any():
            return primed[None, : self.end]
        if (unprimed := predict(model, tables, later.unprimed)) is None:
            return None
        return np.array([primed, unprimed[self._after_warmup]])[:, : self.end]

    @cached_property
    def known(self) -> np.ndarray:
        known, settling = ~np.isnan(self._measured), settles(self.later.model)
        return np.array([known, known & settling]) if settling.any() else known[None]

    @cached_property
    def folds(self) -> Indices:
        """Each row's block of time."""
        return np.arange(self.end) * N_FOLDS // self.end

    def weights(self, errors: Array) -> Array:
        """Factors that give each way and output a unit variance for each independent error."""
        worth = np.array([[independent_count(column) for column in way.T] for way in errors])
        weights = np.sqrt(worth / np.maximum(np.nansum(errors**2, axis=1), _TINY**2))
        return self.known * weights[:, None]

    def score(self, errors: Array) -> float:
        """The sum over the outputs of the log of their RMSE, so that 0.1 less is a tenth less."""
        squares = np.nansum(errors**2, axis=1) / np.maximum(self.known.sum(axis=1), 1)
        used = self.known.any(axis=1)
        logs = np.log(squares + (_FLOOR * self.stated) ** 2) / 2
        return float((logs * used / np.maximum(used.sum(axis=0), 1)).sum())

    def price(self, errors: Array) -> float:
        """What a knob must take off the score. Among n independent errors, chance takes 1 / 2n."""
        counts = [independent_count(c[np.isfinite(c)]) for c in errors[0].T if np.isfinite(c).any()]
        worth = np.median(counts or [1.0])
        return max(_LEAST_PRICE * (_CAUTION if self.holds else 1), 1 / float(worth))

    @cached_property
    def stated(self) -> Array:
        """The old model's stated error, scaled as these are."""
        model, scaling = self.later.model, self.later.model.scaling
        typical = np.sqrt(mse(np.zeros(model.n_outputs), self.later.measured))
        slope = scaling.unwarp_slope(scaling.warp(typical))
        return np.fmax(stated_rmse(model) / slope / self._spread, _TINY)

    @cached_property
    def _measured(self) -> Array:
        return self.later.model.scaling.warp(self.later.measured[: self.end])

    @property
    def _spread(self) -> Array:
        return self.later.model.scaling.spread[self.later.model.n_inputs :]

    @cached_property
    def _after_warmup(self) -> np.ndarray:
        later, marks = self.later, [np.zeros(len(table), bool) for table in self.later.tables]
        for run in later.runs:
            marks[run.table][run.starts[0] :] = True
        return gather(marks, later.unprimed)
