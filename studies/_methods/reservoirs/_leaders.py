"""Which of a search's reservoirs are offered to the average."""

from dataclasses import replace

from studies._evaluation._kind import Kind
from studies._search._outcome import Outcome, Trial

from ._objective import Objective, ReadoutCandidate

_BEST, _BEST_OF_A_SERIES = 6, 18
_STAGES, _LEAST_ERAS = 12, 3  # the leaders of all islands together; and of each, at least
_GROWN, _GROWTH = 2, 3  # how many are tried larger, and by what factor
_ROWS_PER_UNIT, _MOST_UNITS = 4, 1000  # at least, and at most
_HOPELESS = 1.0  # behind the best trial, in log10 of the MSE


def leading_reservoirs(
    objective: Objective, outcome: Outcome, *, may_grow: bool
) -> list[ReadoutCandidate]:
    """The best trials, and each island's best of each era of the search, on fresh reservoirs.

    Unlike networks make unlike errors, which averaging removes, and a search's early trials are
    less alike than its last. Fresh reservoirs take the luck out of a best trial's score, but over
    the many runs of a series a good reservoir is no luck. If they `may_grow`, the very best are
    also tried larger than the search could afford.
    """
    ranked = [trial for trial in outcome.ranked if not trial.diverged]
    eras = max(_STAGES // len({trial.island for trial in outcome.trials}), _LEAST_ERAS)
    leaders: dict[tuple[int, int], Trial] = {}
    for trial in ranked:
        if trial.value < ranked[0].value + _HOPELESS:
            leaders.setdefault((eras * trial.index // len(outcome.trials), trial.island), trial)
    series = objective.folds.kind is Kind.SERIES
    trials = [*ranked[: _BEST_OF_A_SERIES if series else _BEST], *leaders.values()]
    found = list(dict.fromkeys(objective.settings(trial.params) for trial in trials))
    if not series:  # only the very best keeps its own reservoir too
        most = min(objective.folds.data.n_rows // _ROWS_PER_UNIT, _MOST_UNITS) if may_grow else 0
        sizes = ((one, min(_GROWTH * one.n_units, most)) for one in found[:_GROWN])
        grown = [replace(one, n_units=size) for one, size in sizes if size > one.n_units]
        found = [*found[:1], *(replace(one, seed=one.seed + 1) for one in found), *grown]
    return [ReadoutCandidate(settings) for settings in found]
