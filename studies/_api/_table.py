"""A user's table as an experiment."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import processes
from studies._evaluation._cleaning import (
    Cleaned,
    listed,
    without_ends,
    without_repeats,
    without_spikes,
)
from studies._evaluation._diagnostics import input_notes, loop_notes
from studies._evaluation._provenance import repeated
from studies._evaluation._task import Plan, Task
from studies._methods._experiment import Experiment


@dataclass(frozen=True, kw_only=True, eq=False)
class TableSource:
    """Where the data is and how to read it: the data options of `tune` and `split`."""

    data: Any
    outputs: Any
    inputs: Any = ()
    batch: str | None = None
    time: str | None = None
    test: Any = None
    horizon: int | None = None
    use_measured: bool = False
    missing: Any = ()
    exclude: Any = ()
    resample: str | float | None = None
    hold: Any = ()
    no_hold: Any = ()
    ignore_quality: bool = False
    table_format: "processes.TableFormat | None" = None
    open_loop: bool = False
    keep_outliers: bool = False
    unseen: float = Plan.unseen
    selection: float | None = None

    @cached_property
    def reading(self) -> "processes.Reading":
        return processes.read(
            self.data,
            inputs=() if self.inputs is None else self.inputs,
            outputs=self.outputs,
            batch=self.batch,
            time=self.time,
            missing=self.missing,
            exclude=self.exclude,
            resample=self.resample,
            hold=self.hold,
            no_hold=self.no_hold,
            ignore_quality=self.ignore_quality,
            table_format=self.table_format,
        )

    @cached_property
    def task(self) -> Task:
        dataset, notes = without_repeats(self.reading.dataset)
        dataset, cleaned = self._cleaned(dataset, transients=True)
        notes, test = notes + cleaned, tuple[processes.Batch, ...]()
        if self.test is not None:
            tested = processes.read(
                self.test, inputs=dataset.inputs, outputs=dataset.outputs, like=dataset.options
            ).dataset
            processes.check_units(tested, dataset.units)
            processes.check_sample_time(tested, dataset.sample_time, dataset.time_unit)
            tested, cleaned = self._cleaned(tested, transients=False)
            notes, test = notes + [f"In the test data: {note}" for note in cleaned], tested.batches
        plan = Plan(
            unseen=self.unseen,
            selection=self.selection,
            horizon=self.horizon,
            use_measured=self.use_measured,
            open_loop=self.open_loop,
            keep_outliers=self.keep_outliers,
        )
        task = Task(dataset, plan, test)
        _check_unseen(task)
        return replace(task, notes=(*notes, *loop_notes(task)), source=self._source)

    @cached_property
    def notes(self) -> list[str]:
        """What was done to the rows that were read, and which inputs are in doubt."""
        return [*self.task.notes, *input_notes(self.task)]

    @property
    def paths(self) -> list[str | os.PathLike[str]]:
        """The files that are read."""
        groups = [g if isinstance(g, list | tuple) else [g] for g in (self.data, self.test)]
        return [one for group in groups for one in group if isinstance(one, str | os.PathLike)]

    @property
    def _source(self) -> str | None:
        """The first file with its folder, or with two if it was named by them."""
        if not self.paths:
            return None
        first, *others = map(Path, self.paths)
        first = Path(*first.absolute().parts[-3 if first.parent.parent.name else -2 :])
        return f"{first} and {len(others)} more" if others else str(first)

    def experiment(self) -> Experiment:
        name = Path(self.paths[0]).stem if self.paths else "table"
        return Experiment(name[:60], "A user's table", lambda seed: self.task)

    def _cleaned(self, dataset: "processes.Dataset", *, transients: bool) -> Cleaned:
        if self.keep_outliers:
            return without_ends(dataset, transients=False)
        dataset, spikes = without_spikes(dataset)
        dataset, ends = without_ends(dataset, transients=transients)
        return Cleaned(dataset, spikes + ends)


def _check_unseen(task: Task) -> None:
    """Refuse test data whose scored rows were learned from. Its warm-up may overlap."""
    if not task.test:
        return
    repeats = repeated(task.batches, among=len(task.dataset.batches))
    scored = [(run.table, np.unique(run.rows)) for run in task.unseen_runs]
    rows = np.concatenate([task.batches[k].rows[at[repeats[k][at]]] for k, at in scored])
    if len(rows):
        raise ValueError(
            f"The test data repeats the training data in its {listed(rows)}, so it is not unseen; "
            "take those rows out of one of the two."
        )
