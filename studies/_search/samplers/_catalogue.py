"""From a search's `sampler` to the islands that carry it out."""

import json
from collections.abc import Mapping
from typing import Any

from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler

from studies._search._fingerprint import code_fingerprint, fingerprint

from ._blind import PointsIsland, RandomIsland
from ._cmaes import CmaesIsland
from ._coordinates import CHROMOSOME, Coordinates
from ._ga import GaIsland
from ._island import Island
from ._optuna import OptunaIsland, TpeIsland
from ._settings import CMAES, GA, TPE, Points

Sampler = str | CMAES | GA | TPE | Points | BaseSampler
_TPE_BATCH = 8


def check_sampler(method: Sampler, space: Mapping[str, BaseDistribution], genes: int) -> None:
    """Refuse a space that is not one, or that the sampler cannot search."""
    for name, distribution in space.items():
        if not isinstance(distribution, BaseDistribution):
            raise ValueError(
                f"The space has {distribution!r} for {name!r}; give an Optuna distribution, "
                "such as optuna.distributions.FloatDistribution(0, 1)."
            )
    if not isinstance(method, Sampler):
        raise ValueError(
            f"sampler is {method!r}; give a name, CMAES(), GA(), TPE(), Points() "
            "or an Optuna sampler."
        )
    if genes and CHROMOSOME in space:
        raise ValueError(f"With genes, the name {CHROMOSOME!r} is taken; rename that parameter.")
    if genes and isinstance(method, TPE | BaseSampler):
        raise ValueError("This sampler cannot search a chromosome; choose ga, cmaes or random.")


def describe_sampler(method: Sampler, batch: int | None) -> dict[str, Any]:
    """Return the sampler's name, and its settings as JSON values."""
    if isinstance(method, BaseSampler):
        name = type(method).__name__.removesuffix("Sampler").lower()
        return {"name": name, "state": code_fingerprint(method), "batch": batch or 1}
    if isinstance(method, TPE):
        return {"name": "tpe", "batch": batch or _TPE_BATCH} | _first_trials(method)
    if isinstance(method, str):
        return {"name": method}
    if isinstance(method, Points):
        return {"name": "points", "points": fingerprint(_plain(method.points))}
    # Spelled out, because these keys are in the names of stored studies.
    found = {"population": method.population, "step": method.step}
    if isinstance(method, CMAES):
        return _plain(
            {"name": "cmaes", **found, "starts": method.starts, "restart": method.restart}
        )
    breeding = {
        "selection": method.selection,
        "tournament": method.tournament,
        "crossover": method.crossover,
        "mutation": method.mutation,
        "elites": method.elites,
    }
    return _plain({"name": "ga", **found, **breeding}) | _first_trials(method)


def _first_trials(method: GA | TPE) -> dict[str, Any]:
    """Not called "starts", which in a stored record are islands."""
    return {"first": _plain(method.starts)} if len(method.starts) else {}


def _plain(value: Any) -> Any:
    """Turn mappings, arrays and NumPy's numbers into JSON values."""
    text = json.dumps(value, default=lambda v: v.tolist() if hasattr(v, "tolist") else dict(v))
    return json.loads(text)


def make_islands(method: Sampler, space: Coordinates, seed: int, batch: int | None) -> list[Island]:
    """Return the search's islands, which are all of one size."""
    if isinstance(method, Points):
        return [PointsIsland(space, method)]
    if not space.dimensions:
        return [PointsIsland(space, Points([{}]))]
    if isinstance(method, CMAES):
        starts: list[Any] = list(method.starts) or [None]
        return [CmaesIsland(space, method, start, (seed, i)) for i, start in enumerate(starts)]
    if isinstance(method, GA):
        return [GaIsland(space, method, seed)]
    if isinstance(method, BaseSampler):
        return [OptunaIsland(space, method, batch or 1)]
    if isinstance(method, TPE):
        return [TpeIsland(space, method, seed, batch or _TPE_BATCH)]
    return [RandomIsland(space, seed)]
