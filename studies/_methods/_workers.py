"""Starting the workers ahead of a search. Imports nothing heavy, so a command can do it first."""

from studies._search._runner import Runner

_FEW_TRIALS = 100  # on a small log, threads finish these before a process has started
_TINY_ROWS = 200  # enough to train on, in a few milliseconds


def warm_workers(runner: Runner, trials: int | None) -> None:
    """Have them load the objective in the background, unless the search may be too short to gain.

    Args:
        runner: Whose workers they are.
        trials: Over all searches; None for the default budget.
    """
    if trials is None or trials > _FEW_TRIALS:
        runner.warm("studies._methods.reservoirs._objective")
        runner.prepare(compile_trained_kernels)


def compile_trained_kernels() -> None:
    """Train and run a tiny network, which leaves its kernels in the cache for every process.

    After an install, a worker does this while the survey compiles the reservoirs' kernels.
    Otherwise all workers would compile the same kernels later, with the search waiting.
    """
    import numpy as np

    from esn_core import Model, Record, Trained, TrainedSettings, TrainingSet

    table = np.random.default_rng(0).normal(size=(_TINY_ROWS, 2))
    data = TrainingSet([Record(table, np.zeros(len(table), int))], 1)
    settings = TrainedSettings(
        states=1, units=1, subspace=False, inputs=((0, 0),), integrating=(False,)
    )
    member, _ = Trained.on(data, settings, steps=1).member(data)
    model = Model.of(member, data.scaling)
    model.free_runs(table, np.zeros(1, int), len(table))
    model.predict(table[:, :1])
