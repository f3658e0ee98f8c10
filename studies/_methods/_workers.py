"""Starting the workers ahead of a search. Imports nothing heavy, so a command can do it first."""

from studies._search._runner import Runner

_FEW_TRIALS = 100  # on a small log, threads finish these before a process has started


def warm_workers(runner: Runner, trials: int | None) -> None:
    """Have them load the objective in the background, unless the search may be too short to gain.

    Args:
        runner: Whose workers they are.
        trials: Over all searches; None for the default budget.
    """
    if trials is None or trials > _FEW_TRIALS:
        runner.warm("studies._methods.reservoirs._objective")
