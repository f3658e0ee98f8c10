"""What a trial evaluates. Workers import this, so it must stay light."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from esn_core import Settings, encoded_reservoir, random_reservoir
from studies._evaluation._folds import Folds
from studies._methods._candidate import trial_score
from studies._methods.reservoirs._objective import ReadoutCandidate
from studies._search._declaration import Score

CHROMOSOME = "chromosome"


def candidate(base: Settings, params: Mapping[str, Any]) -> ReadoutCandidate:
    """The network of a trial. A chromosome gives new weights to the links of the random one."""
    settings = replace(base, **scalars(params))
    if CHROMOSOME not in params:
        return ReadoutCandidate(settings)
    pattern = random_reservoir(settings.n_units, settings.in_degree, settings.seed)
    return ReadoutCandidate(settings, encoded_reservoir(pattern, params[CHROMOSOME]))


def scalars(params: Mapping[str, Any]) -> dict[str, Any]:
    """A trial's parameters without its chromosome."""
    return {name: value for name, value in params.items() if name != CHROMOSOME}


def held_out_score(data: tuple[Folds, Settings], params: Mapping[str, Any]) -> Score:
    """The score that tuning gives a network of a user's table."""
    folds, base = data
    return trial_score(folds, candidate(base, params))
