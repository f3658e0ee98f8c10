"""One part of a reproduction."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from studies._methods._compare import compare
from studies._methods._experiment import Experiment
from studies._reports._dashboard import explain_comparison
from studies._reports._section import Section
from studies._results._comparison import Comparison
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


def compare_and_explain(runner: Runner, experiment: Experiment, **options: Any) -> Comparison:
    """Run or resume a comparison, and give its studies their notes in the dashboard."""
    comparison = compare(runner, experiment, **options)
    explain_comparison(runner.storage, comparison)
    return comparison
