"""The data of a user's own experiment."""

import warnings
from collections.abc import Sequence
from typing import Any

from esn_core import check_setting
from studies._evaluation._task import Plan, Task

from ._table import TableSource

_SHARES = (0.01, 0.9)  # of the data, for a split; what is left over must hold a fit


def split(
    data: Any,
    *,
    outputs: str | Sequence[str],
    inputs: str | Sequence[str] | None = None,
    batch: str | None = None,
    time: str | None = None,
    test: Any = None,
    unseen: float | None = None,
    selection: float | None = None,
    horizon: int | None = None,
    use_measured: bool = False,
    open_loop: bool = False,
    keep_outliers: bool = False,
) -> Task:
    """Cut a table into train, selection and unseen rows, in that order, for an `Experiment`.

    The table is read and checked as by `tune`, which describes the other arguments.

    Args:
        unseen: The share of the rows, or of four or more batches, that is scored once at the end.
            By default a fifth, unless `test` is given.
        selection: The share before those, on which candidates are scored. By default every row
            that is not unseen takes a turn, in blocked folds.

    Example:
        >>> import processes, studies
        >>> def task(seed):
        ...     log = processes.to_frame(processes.simulate("conic-tank", seed=seed, samples=900))
        ...     return studies.split(log, inputs="inflow", outputs="level", unseen=1 / 3)
        >>> experiment = studies.Experiment("short-tank", "A tank, from a short log", task)
        >>> with studies.Runner(workers=1, progress=False) as runner:
        ...     found = studies.compare(runner, experiment, methods=["mean", "linear"], seeds=2)
        >>> found.standings("level")[0].method
        'linear'
    """
    if test is not None and unseen is not None:
        raise ValueError("The test data is the unseen data; give test or unseen, not both.")
    unseen = Plan.unseen if unseen is None else unseen
    check_setting("unseen", unseen, _SHARES)
    if selection is not None:
        left = _SHARES[1] if test is not None else _SHARES[1] - unseen
        check_setting("selection", selection, (_SHARES[0], round(left, 9)))
    table = TableSource(
        data=data,
        outputs=outputs,
        inputs=inputs,
        batch=batch,
        time=time,
        test=test,
        horizon=horizon,
        use_measured=use_measured,
        open_loop=open_loop,
        keep_outliers=keep_outliers,
        unseen=unseen,
        selection=selection,
    )
    for note in (*table.reading.notes, *table.notes):
        warnings.warn(note, stacklevel=2)
    return table.task
