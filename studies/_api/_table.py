"""A user's table as an experiment."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import processes
from studies._evaluation._diagnostics import input_notes
from studies._evaluation._provenance import batch_fingerprint
from studies._evaluation._task import Plan, Task
from studies._methods._experiment import Experiment
from studies._methods.evolution._tables import tuned_then_evolved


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
        dataset, test = self.reading.dataset, tuple[processes.Batch, ...]()
        if self.test is not None:
            tested = processes.read(
                self.test, inputs=dataset.inputs, outputs=dataset.outputs, like=dataset.options
            ).dataset
            processes.check_units(tested, dataset.units)
            processes.check_sample_time(tested, dataset.sample_time, dataset.time_unit)
            test = tested.batches
            if set(map(batch_fingerprint, test)) & set(map(batch_fingerprint, dataset.batches)):
                raise ValueError("The test data repeats the training data, so it is not unseen.")
        plan = Plan(
            unseen=self.unseen,
            selection=self.selection,
            horizon=self.horizon,
            use_measured=self.use_measured,
        )
        return Task(dataset, plan, test)

    @property
    def input_notes(self) -> list[str]:
        """Inputs whose effect cannot be learned, or that give the answer away."""
        return input_notes(self.task)

    @property
    def paths(self) -> list[str | os.PathLike[str]]:
        """The files that are read."""
        groups = [g if isinstance(g, list | tuple) else [g] for g in (self.data, self.test)]
        return [one for group in groups for one in group if isinstance(one, str | os.PathLike)]

    def experiment(self) -> Experiment:
        name = Path(self.paths[0]).stem if self.paths else "table"
        protocols = {"tuned": tuned_then_evolved}
        return Experiment(name[:60], "A user's table", lambda seed: self.task, protocols)
