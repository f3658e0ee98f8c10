"""What to search: a space, a score and a budget. Workers import this, so it loads no Optuna."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ._fingerprint import code_fingerprint, fingerprint
from .samplers._settings import CMAES, GA, SAMPLERS_VERSION, TPE, Points, check_count

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution
    from optuna.samplers import BaseSampler

DEFINITION_FORMAT = 1
MAX_NAME_LENGTH = 400  # Optuna's column holds 512 characters, and we append to the name
_NAMED_SAMPLERS: dict[str, Any] = {"cmaes": CMAES(), "ga": GA(), "random": "random", "tpe": TPE()}


@dataclass(frozen=True)
class Score:
    """The result of one evaluation.

    Attributes:
        value: Lower is better. NaN and infinity count as diverged.
        metrics: Further numbers to keep with the trial.
        diverged: Whether the candidate failed. It then ranks last, whatever its value.
        product: What it fitted, if that is dear to fit again. The best trial's becomes the
            outcome's `product`. It is never stored.
    """

    value: float
    metrics: Mapping[str, float] = field(default_factory=dict)
    diverged: bool = False
    product: Any = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, eq=False)
class Search:
    """The declaration of a study, for a `Runner` to carry out.

    Everything here but `trials` and `metric` defines the study: a search that differs in
    anything else is stored under another name.

    Attributes:
        name: The readable start of the study's name.
        space: An Optuna distribution for each parameter. With nothing to vary, the study is
            one evaluation.
        score: Called as ``score(data, params)``. It must give the same result for the same
            arguments, and change neither.
        trials: The study's total, over all sittings and processes.
        data: Sent to each worker once.
        sampler: "cmaes", "ga", "random", "tpe", `CMAES`, `GA`, `TPE`, `Points` or any
            Optuna sampler.
        seed: Seeds the sampler, unless that is an Optuna sampler, which has its own.
        definition: Further JSON values that define the study, and are stored with it.
        version: Stands for the score function: raise it when that changes. By default the
            function's code, and everything that it refers to, is fingerprinted.
        data_id: Stands for `data`: change it when that changes. By default all that `data` holds
            is fingerprinted, with the names of its classes and their fields.
        metric: The score's name in the dashboard.
        genes: The length of ``params["chromosome"]``, an unbounded float64 array that is
            standard normal at the start. Zero for none.
        patience: Stop after this many generations without a better score.
        penalty: The value stored for a diverged trial. Set it a little above your worst
            scores to keep the dashboard's plots readable.
        batch: How many trials TPE (by default 8) or an Optuna sampler (by default 1) proposes
            before it learns their scores, and so how many can be evaluated at once.

    Example:
        >>> from optuna.distributions import FloatDistribution
        >>> search = Search(
        ...     "parabola",
        ...     space={"x": FloatDistribution(-1, 1)},
        ...     score=lambda data, params: (params["x"] - data) ** 2,
        ...     data=0.5,
        ...     trials=40,
        ... )
        >>> search.study_name.rsplit("-", 1)[0]
        'parabola-cmaes-seed0'
    """

    name: str
    _: KW_ONLY
    space: Mapping[str, BaseDistribution]
    score: Callable[[Any, dict[str, Any]], float | Score]
    trials: int
    data: Any = field(default=None, repr=False)
    sampler: str | CMAES | GA | TPE | Points | BaseSampler = "cmaes"
    seed: int = 0
    definition: Mapping[str, Any] = field(default_factory=dict)
    version: int | None = None
    data_id: str | None = None
    metric: str = "score"
    genes: int = 0
    patience: int | None = None
    penalty: float = 1e30
    batch: int | None = None

    def __post_init__(self) -> None:
        if not 0 < len(self.name) <= MAX_NAME_LENGTH:
            raise ValueError(f"A search's name needs 1 to {MAX_NAME_LENGTH} characters.")
        for option, least in {"trials": 1, "seed": 0, "genes": 0}.items():
            check_count(option, getattr(self, option), least)
        for option in ("patience", "batch"):
            if getattr(self, option) is not None:
                check_count(option, getattr(self, option), 1)
        if not math.isfinite(self.penalty):
            raise ValueError(f"penalty is {self.penalty}; give a finite number.")
        if isinstance(self.sampler, str) and self.sampler not in _NAMED_SAMPLERS:
            choices = ", ".join(_NAMED_SAMPLERS)
            raise ValueError(f"There is no sampler {self.sampler!r}; choose from {choices}.")
        try:
            json.dumps(dict(self.definition), sort_keys=True)
        except TypeError as error:
            raise ValueError(f"definition must hold only JSON values: {error}.") from None

    @property
    def method(self) -> str | CMAES | GA | TPE | Points | BaseSampler:
        """The sampler, with a name replaced by its default settings if it has any."""
        return _NAMED_SAMPLERS[self.sampler] if isinstance(self.sampler, str) else self.sampler

    @cached_property
    def record(self) -> dict[str, Any]:
        """Everything that defines the study, as the JSON that is stored with it."""
        from optuna.distributions import distribution_to_json

        from .samplers._catalogue import check_sampler, describe_sampler

        check_sampler(self.method, self.space, self.genes)
        record = {
            "format": DEFINITION_FORMAT,
            "name": self.name,
            "space": [[key, json.loads(distribution_to_json(d))] for key, d in self.space.items()],
            "genes": int(self.genes),
            "data": fingerprint(self.data) if self.data_id is None else self.data_id,
            "score": code_fingerprint(self.score) if self.version is None else self.version,
            "penalty": float(self.penalty),
            "sampler": {**describe_sampler(self.method, self.batch), "version": SAMPLERS_VERSION},
            "seed": int(self.seed),
            "patience": self.patience and int(self.patience),
            "definition": dict(self.definition),
        }
        return json.loads(json.dumps(record, sort_keys=True))

    @property
    def study_name(self) -> str:
        """The name in the database: `name`, the sampler, the seed and a hash of `record`."""
        return name_of(self.record)


def name_of(record: Mapping[str, Any]) -> str:
    """The name that a study with this record is given, whatever it has been renamed to."""
    digest = fingerprint(json.dumps(record, sort_keys=True))[:10]
    return f"{record['name']}-{record['sampler']['name']}-seed{record['seed']}-{digest}"
