"""Where the populations of a plant's search begin."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from studies._methods._space import Space
from studies._search.workers._sharing import side_by_side

from ._objective import Objective, score

_DRAWS, _UNITS = 16, 100  # starts that are tried, each as a network of at most that size
# Where starts are drawn, log-uniformly: networks that are well behaved on some plant or other.
_USUAL = {
    "leak_rate": (0.05, 1.0),
    "feedback_scale": (0.03, 1.0),
    "input_scale": (0.1, 1.5),
    "bias_scale": (0.3, 2.0),
    "ridge": (1e-6, 1.0),
    "direct_ridge": (1e-4, 30.0),
    "input_lags": (1, 20),
    "output_lags": (1, 8),
    "smoothing": (1.0, 20.0),
}


def with_best_starts(space: Space, objective: Objective, seed: int) -> Space:
    """Keep the survey's first start. Its others must beat scattered ones to keep their places."""
    if not (objective.folds.n_inputs and space.starts):
        return space
    generator, (first, *others) = np.random.default_rng(seed), space.starts
    for _ in range(_DRAWS):
        drawn = {name: np.exp(generator.uniform(*np.log(ends))) for name, ends in _USUAL.items()}
        others.append({**first, **drawn, "integrate": 0})

    def error(start: Mapping[str, Any]) -> float:
        small = {**start, "n_units": min(start.get("n_units", _UNITS), _UNITS)}
        return score(objective, space.clipped(small)).value

    tried = [space.clipped(start) for start in others]
    order = np.argsort(list(side_by_side(error, tried)), kind="stable")
    best = [tried[k] for k in order[: max(len(space.starts) - 1, 1)]]
    return replace(space, starts=[first, *best]).changed({}, {})
