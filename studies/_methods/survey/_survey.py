"""A survey of the plant: which inputs act and when, which outputs integrate, and on what scale."""

from dataclasses import dataclass

import numpy as np

from esn_core import Array, Settings, independent_count
from studies._evaluation._folds import Folds
from studies._evaluation._kind import Kind
from studies._evaluation._task import Task

from ._arx import ArxSearch, most_lags
from ._inputs import acting_inputs
from ._scale import best_knees, with_knees

_ROWS = 8000  # of a longer log, in excerpts from every fold
# An integrator must beat a model that settles by this much, in log10 of the MSE, plus the second
# over the number of the inputs' moves: a few moves of a slow plant look like ramps too.
_CLEARLY, _PER_MOVE = 0.1, 5.0
_CLEAN = -5.0  # log10 of a series' relative MSE, one step ahead


@dataclass(frozen=True, eq=False)
class Survey:
    """What the searches start from.

    Attributes:
        best, per_output: The best ARX settings over all outputs, and for each alone.
        relevant: Whether each input acts.
        least_delays: Per input, the dead time that no model may go below.
        knees: Per column, for `Scaling`.
        integrators_settled: Whether every member must integrate as `best` does, or may choose.
        clean: Whether the data is a series with next to no noise, as a simulation gives.
    """

    best: Settings
    per_output: tuple[Settings, ...]
    relevant: tuple[bool, ...]
    least_delays: tuple[int, ...]
    knees: Array
    integrators_settled: bool
    clean: bool

    def switches(self) -> list[str]:
        """The findings that a search may take or leave."""
        found = []
        if any(self.best.integrating) and not self.integrators_settled:
            found.append("integrate")
        if self.best.input_delays != self.least_delays:
            found.append("delay")
        return found


def survey(task: Task, integrate: bool | None = None) -> Survey:
    """Survey the seen rows. `integrate` overrules what they show."""
    folds, least_delays = task.folds(_ROWS), task.least_delays
    n_in, n_out = folds.n_inputs, folds.data.n_outputs
    if task.under_feedback:
        best, plain = ArxSearch(folds, least_delays).least_squares(), np.zeros(n_in + n_out)
        return Survey(best, (best,) * n_out, (True,) * n_in, least_delays, plain, True, False)

    def look(folds: Folds) -> tuple[ArxSearch, Settings, np.ndarray]:
        search, acting = ArxSearch(folds, least_delays), np.ones(n_in, dtype=bool)
        if n_in > 1:
            acting = acting_inputs(folds, np.maximum(search.echoes, least_delays).tolist())
        return search, _best_arx(search, acting, integrate), acting

    search, best, acting = look(folds)
    if (knees := best_knees(folds, best, lambda warped: look(warped)[1])).any():
        search, best, acting = look(with_knees(folds, knees))
    relevant = (acting | np.array(best.input_weights, dtype=bool)) & folds.data.scaling.varies[
        :n_in
    ]
    settled = folds.kind is Kind.PLANT or integrate is not None
    return Survey(
        best,
        search.per_output(best, same_integrators=settled),
        tuple(relevant.tolist()) if relevant.any() else (True,) * n_in,
        least_delays,
        knees,
        settled,
        clean=not n_in and _is_clean(folds),
    )


def _best_arx(search: ArxSearch, acting: np.ndarray, integrate: bool | None) -> Settings:
    """A plant's output regulates itself, unless the log clearly shows that it integrates."""
    data = search.folds.data
    none, every = (False,) * data.n_outputs, (True,) * data.n_outputs
    best = search.descend(acting, none if integrate is False else None)
    if integrate and not any(best.integrating):
        return search.descend(acting, every)
    if integrate is not None or search.folds.kind is not Kind.PLANT or not any(best.integrating):
        return best
    inputs = np.concatenate(data.tables)[:, np.flatnonzero(best.input_weights)]
    moves = max((independent_count(one) for one in inputs.T if one.any()), default=1.0)
    gains = search.errors(search.descend(acting, none)) - search.errors(best)
    clear = (gains > _CLEARLY + _PER_MOVE / moves) & best.integrating
    return (
        best if (clear == best.integrating).all() else search.descend(acting, tuple(clear.tolist()))
    )


def _is_clean(folds: Folds) -> bool:
    """Noise cannot be predicted, so a tiny error one step ahead bounds it."""
    fed = folds.with_runs(lambda run: run.whole(use_measured=True))
    settings = Settings(n_units=0, output_lags=most_lags(folds, folds.data.n_outputs))
    return bool(fed.errors(fed.predictions_of(fed.members(settings))).max() < _CLEAN)
