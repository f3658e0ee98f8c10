"""`esn fit` and `esn run`, from Python."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import processes
from studies._methods._choices import Choices
from studies._methods._experiment import Experiment
from studies._reports._dashboard import explain
from studies._search._runner import Runner

from ._catalogue import experiment_named
from ._result import Result
from ._table import TableSource


def tune(
    data: Any,
    *,
    outputs: str | Sequence[str],
    inputs: str | Sequence[str] | None = None,
    batch: str | None = None,
    time: str | None = None,
    test: Any = None,
    horizon: int | None = None,
    use_measured: bool = False,
    missing: Any = (),
    exclude: str | Sequence[str] = (),
    resample: str | float | None = None,
    hold: str | Sequence[str] = (),
    no_hold: str | Sequence[str] = (),
    ignore_quality: bool = False,
    table_format: "processes.TableFormat | None" = None,
    open_loop: bool = False,
    keep_outliers: bool = False,
    sampler: Any = "cmaes",
    seed: int = 0,
    trials: int | None = None,
    set: Mapping[str, float] | None = None,
    range: Mapping[str, Sequence[Any]] | None = None,
    coefficients: int | None = None,
    family: str | Sequence[str] | None = None,
    max_weights: int | None = None,
    timeout: float | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    storage: str | Path | None = None,
    progress: bool = True,
) -> Result:
    """Find the model that best simulates a table's outputs from its inputs.

    Calling it again with the same arguments resumes the study, or returns its stored result.

    Args:
        data: A DataFrame or a file's path, or a list of them, as `processes.read` takes them.
        outputs: The columns to predict. Empty cells are unmeasured.
        inputs: The columns that drive them; none for a pure series.
        batch: The column that labels batches.
        time: The column of times or dates.
        test: Unseen data, given like `data`. By default the last fifth of `data` is held out.
        horizon: The length of the free runs that are scored.
        use_measured: Tune for a soft sensor, which is fed each measurement after its row.
        missing: Further values that stand for no measurement.
        exclude: Ranges "FROM..TO" of rows or times to leave out.
        resample: The step of a regular grid to put the rows on.
        hold: Inputs that are logged only when they change. By default their records decide.
        no_hold: Inputs whose long holes are outages.
        ignore_quality: Keep the values that a quality column calls bad.
        table_format: Ways out of an ambiguous file.
        open_loop: Say that no controller computed an input from an output, if it seems so.
        keep_outliers: Take spikes, markers, a start-up and a shutdown for real.
        sampler: "cmaes", "ga", "random", "tpe", or any Optuna sampler.
        seed: Fixes the search and the reservoirs.
        trials: The study's total. The default follows from the size of the data.
        set: Parameters to hold fixed, such as ``{"n_units": 100}``.
        range: Parameters' ranges, such as ``{"ridge": (1e-6, 1, "log")}``.
        coefficients: After tuning, evolve the reservoir from this many DCT coefficients, and
            keep the result if it is better on selection data.
        family: The families that the model may have, of "reservoir", "trained" and "linear".
        max_weights: The most weights that the model may have.
        timeout: Seconds after which to stop searching, and make the model from the trials so far.
        workers: How many cores to use; by default all.
        scheduler: The address of a Dask scheduler, to evaluate on its cluster.
        storage: A SQLite file or a database URL; by default ``optuna.db``.
        progress: Whether to show progress on stderr.

    Example:
        >>> log = processes.to_frame(processes.simulate("conic-tank", samples=600))
        >>> result = tune(log, inputs="inflow", outputs="level", trials=20, workers=1)
        >>> result.summary["unseen"]["rmse"]["level"] < 0.5
        True
    """
    table = TableSource(
        data=data,
        outputs=outputs,
        inputs=inputs,
        batch=batch,
        time=time,
        test=test,
        horizon=horizon,
        use_measured=use_measured,
        missing=missing,
        exclude=exclude,
        resample=resample,
        hold=hold,
        no_hold=no_hold,
        ignore_quality=ignore_quality,
        table_format=table_format,
        open_loop=open_loop,
        keep_outliers=keep_outliers,
    )
    choices = Choices(
        sampler=sampler,
        seed=seed,
        trials=trials,
        set=set or {},
        range=range or {},
        coefficients=coefficients,
        family=family,
        max_weights=max_weights,
    )
    for note in (*table.reading.notes, *table.notes):
        warnings.warn(note, stacklevel=2)
    with Runner(storage, workers, scheduler, timeout, progress) as runner:
        return run(table.experiment(), choices=choices, runner=runner)


def run(
    experiment: Experiment | str,
    *,
    protocol: str = "tuned",
    choices: Choices | None = None,
    runner: Runner | None = None,
    command: str = "",
) -> Result:
    """Run a built-in experiment, by default with all cores and ``optuna.db``.

    `command` is stored with the result.
    """
    if runner is None:
        with Runner() as runner:
            return run(
                experiment, protocol=protocol, choices=choices, runner=runner, command=command
            )
    stored = experiment_named(experiment).run(
        runner, choices or Choices(), protocol=protocol, command=command
    )
    explain(stored)
    return Result.of(stored)
