"""Which of a search's reservoirs are offered to the average."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from esn_core import Array, Settings
from studies._evaluation._folds import Folds
from studies._evaluation._kind import Kind
from studies._methods._candidate import HeldOut, held_out
from studies._search._outcome import Outcome, Trial
from studies._search._runner import Runner

from ._objective import Objective, ReadoutCandidate

_BEST, _BEST_OF_A_SERIES = 6, 18
_STAGES, _LEAST_ERAS = 12, 3  # the leaders of all islands together; and of each, at least
_HOPELESS = 1.0  # behind the best, in log10 of the MSE
_GROWTH, _GAIN = 2.5, 0.02  # a factor on the units; and what it must bring, in log10 of the MSE
_FOREMOST = 2  # how many are grown at first
_ROWS_PER_UNIT, _MOST_UNITS = 4, 1000  # at least, and at most


def leading_reservoirs(
    runner: Runner,
    folds: Folds,
    objective: Objective,
    outcome: Outcome,
    rivals: Sequence[HeldOut],
    *,
    may_grow: bool,
) -> list[HeldOut]:
    """The leading trials on `folds`, with fresh reservoirs, and larger ones if they `may_grow`.

    Fresh reservoirs take the luck out of a best trial's score, but over the many runs of a series
    a good reservoir is no luck. A search can afford only small networks, whose settings suit larger
    ones too. They are grown while that pays, unless the `rivals` are out of reach on every output.
    """

    def tried(networks: Iterable[Settings]) -> list[HeldOut]:
        return list(filter(None, runner.map(held_out, folds, map(ReadoutCandidate, networks))))

    def grown(networks: Sequence[Settings]) -> list[Settings]:
        most = min(objective.folds.data.n_rows // _ROWS_PER_UNIT, _MOST_UNITS)
        sizes = ((one, min(round(_GROWTH * one.n_units), most)) for one in networks)
        return [replace(one, n_units=size) for one, size in sizes if size > one.n_units]

    leaders = _leaders(objective, outcome)
    if objective.folds.kind is Kind.SERIES:
        return tried(leaders)
    small = tried([*leaders[:1], *(replace(one, seed=one.seed + 1) for one in leaders)])
    if not (may_grow and (_least(small) < _least(rivals) + _HOPELESS).any()):
        return small
    large = tried(foremost := grown(leaders[:_FOREMOST]))
    if (_least(large) < _least(small) - _GAIN).any():
        large += tried(grown([*foremost, *leaders[_FOREMOST:_BEST]]))
    return small + large


def _least(pool: Sequence[HeldOut]) -> Array:
    """Per output, the least error."""
    return np.min([one.errors for one in pool] or [np.array([np.inf])], axis=0)


def _leaders(objective: Objective, outcome: Outcome) -> list[Settings]:
    """The best trials, and each island's best of each era of the search.

    Unlike networks make unlike errors, which averaging removes, and a search's early trials are
    less alike than its last.
    """
    ranked = [trial for trial in outcome.ranked if not trial.diverged]
    eras = max(_STAGES // len({trial.island for trial in outcome.trials}), _LEAST_ERAS)
    leaders: dict[tuple[int, int], Trial] = {}
    for trial in ranked:
        if trial.value < ranked[0].value + _HOPELESS:
            leaders.setdefault((eras * trial.index // len(outcome.trials), trial.island), trial)
    series = objective.folds.kind is Kind.SERIES
    trials = [*ranked[: _BEST_OF_A_SERIES if series else _BEST], *leaders.values()]
    return list(dict.fromkeys(objective.settings(trial.params) for trial in trials))
