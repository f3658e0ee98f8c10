"""`esn compare` and `esn sweep`, from Python."""

from collections.abc import Sequence

from studies._methods import _compare, _sweep
from studies._methods._choices import Choices
from studies._methods._experiment import Experiment
from studies._methods._sweep import Sweep
from studies._reports._dashboard import explain_comparison
from studies._results._comparison import Comparison
from studies._search._runner import Runner

from ._catalogue import experiment_named


def compare(
    runner: Runner,
    experiment: Experiment | str,
    *,
    methods: Sequence[str] | None = None,
    seeds: int = 5,
    protocol: str = "tuned",
    choices: Choices | None = None,
    command: str = "",
) -> Comparison:
    """Run or resume a study for each method and seed, and store their comparison.

    Args:
        runner: Whose workers the studies share.
        experiment: A built-in one's name, or a declaration.
        methods: Samplers' names, "fixed", "linear", "mean", "polynomial", "fnn", "lstm", and any
            that the experiment adds.
        seeds: How many, counted up from the seed of `choices`.
        protocol: "tuned" gives every sampler the same budget, and "paper" the published ones.
        choices: For the searches of echo state networks; `trials` caps the baselines too. A
            sampler joins `methods`, or replaces the samplers among the default methods.
        command: Stored with the results.

    Example:
        >>> with Runner(workers=1, progress=False) as runner:
        ...     found = compare(runner, "conic-tank", methods=["mean", "linear"], seeds=3)
        >>> print(*found.verdict)
        level: linear has the lowest median. Its lead over mean is larger than the seeds' noise.
    """
    comparison = _compare.compare(
        runner,
        experiment_named(experiment),
        methods=methods,
        seeds=seeds,
        protocol=protocol,
        choices=choices,
        command=command,
    )
    explain_comparison(runner.storage, comparison)
    return comparison


def sweep(
    runner: Runner,
    experiment: Experiment | str,
    *,
    protocol: str = "tuned",
    parameters: Sequence[str] | None = None,
    points: int = 15,
    choices: Choices | None = None,
) -> Sweep:
    """Run or resume an experiment's study, and then vary one parameter at a time about its best.

    Args:
        runner: Whose workers the studies share.
        experiment: A built-in one's name, or a declaration.
        protocol: Gives the space and the score.
        parameters: By default, all that are searched.
        points: How many values of each, evenly spread as the sampler sees the range.
        choices: For the search.
    """
    return _sweep.sweep(
        runner,
        experiment_named(experiment),
        protocol=protocol,
        parameters=parameters,
        points=points,
        choices=choices,
    )
