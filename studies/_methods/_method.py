"""A way of making a model, and how any such way ends in a stored result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from esn_core import Model
from studies._evaluation._runs import Predictor
from studies._results._summary import Details
from studies._search._declaration import Search
from studies._search._outcome import Outcome
from studies._search._runner import Runner

from ._setup import Setup


@dataclass(frozen=True)
class Fitted:
    """What a method made of its search.

    Attributes:
        predictor: What is scored on the unseen rows. It has not learned from them.
        model: What is saved, if anything. It may have learned from them too.
        best_params: What the model was made with, if that is not the search's best trial.
    """

    predictor: Predictor
    model: Model | None = None
    details: Details = field(default_factory=Details)
    notes: Sequence[str] = ()
    best_params: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Method:
    """A search on a setup, and what turns its outcome into a model.

    Attributes:
        name: The sampler's, or the baseline's.
        fixed: Parameters that were not searched, reported beside the best ones.
        earlier: The stages that the search builds on, whose costs count as its own.
    """

    name: str
    protocol: str
    setup: Setup
    search: Search
    finish: Callable[[Runner, Outcome], Fitted]
    fixed: Mapping[str, Any] = field(default_factory=dict)
    earlier: Sequence[Outcome] = ()
