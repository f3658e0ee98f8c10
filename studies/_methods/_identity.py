"""What a built-in study's name is made of. No name of a class or a field enters it."""

from typing import Any

from processes import Batch, ReadOptions
from studies._evaluation._task import Task
from studies._search._fingerprint import fingerprint


def data_id(task: Task) -> str:
    """A hash of the data's arrays and labels: the unseen rows' too, which the result is on."""
    dataset = task.dataset
    names = [dataset.inputs, dataset.outputs, sorted(dataset.units.items())]
    columns = [dataset.batch_column, dataset.time_column, dataset.sample_time, dataset.time_unit]
    usual = ReadOptions().to_json()  # the saved model keeps the options, to read later files alike
    options = sorted(
        pair for pair in dataset.options.to_json().items() if pair[1] != usual[pair[0]]
    )
    batches = [list(map(_contents, group)) for group in (dataset.batches, task.test)]
    return fingerprint([names, columns, options, batches])


def _contents(batch: Batch) -> list[Any]:
    return [batch.name, batch.resumed, batch.inputs, batch.outputs, batch.rows, batch.time]


def splits(task: Task) -> dict[str, Any]:
    """How the data is split and scored, as JSON. The keys are part of stored names."""
    plan = task.plan
    overrides = {"open_loop": plan.open_loop, "keep_outliers": plan.keep_outliers}
    return {
        "unseen": plan.unseen,
        "selection": plan.selection,
        "horizon": plan.horizon and int(plan.horizon),
        "single_unseen_run": plan.single_unseen_run,
        "use_measured": plan.use_measured,
        "washout": plan.washout,
        "dead_time": int(task.dead_time),
    } | {key: True for key, given in overrides.items() if given}
