"""One part of a reproduction."""

from collections.abc import Callable
from dataclasses import dataclass

from studies._reports._section import Section
from studies._search._runner import Runner


@dataclass(frozen=True)
class Step:
    """Runs or resumes some studies, and presents them.

    Attributes:
        cost: About how many seconds it takes on two cores, for the estimate of the time left.
    """

    title: str
    cost: float
    make: Callable[[Runner], Section]
