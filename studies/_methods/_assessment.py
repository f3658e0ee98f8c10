"""Scoring a model on the unseen rows, once, beside the baselines."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from esn_core import Array, Model
from studies._evaluation._calibration import intervals_of
from studies._evaluation._evidence import evidence
from studies._evaluation._metrics import coverage, metrics
from studies._evaluation._naive import Mean, Persistence
from studies._evaluation._runs import Predictor, ScoredRuns, gather, predict
from studies._evaluation._task import UNSEEN, Task
from studies._results._summary import Assessment, FedErrors

from ._setup import Setup


def assess(
    setup: Setup, predictor: Predictor, linear: Model
) -> tuple[Assessment, dict[str, np.ndarray]]:
    """Return the scores for a result's summary, and the predictions that they come from."""
    task, names, runs = setup.task, setup.task.dataset.outputs, setup.task.unseen_runs
    table = gather(task.tables, runs)
    measured, mean = table[:, task.n_inputs :], Mean.of(task)

    def run(who: Predictor, these: Sequence[ScoredRuns] = runs) -> Array:
        outputs = predict(who, task.tables, these)
        return (
            np.full((sum(r.lengths.sum() for r in these), len(names)), np.nan)
            if outputs is None
            else outputs
        )

    baselines = {"linear": run(linear), "mean": run(mean)}
    if not task.n_inputs:
        baselines["persistence"] = run(Persistence(mean))
    predicted = run(predictor)
    arrays = {"inputs": table[:, : task.n_inputs], "measured": measured, "predicted": predicted}
    arrays |= baselines | _positions(task)
    unseen = replace(metrics(names, predicted, measured), further=task.further_metrics(predictor))
    if isinstance(predictor, Model) and predictor.intervals is not None:
        arrays |= intervals_of(predictor, task.tables, runs, predicted)
        unseen = replace(unseen, coverage=coverage(names, arrays["low"], arrays["high"], measured))
    batches = with_measurements = None
    if len({batch.name for batch in task.batches}) > 1:
        rows = {name: arrays["batch"] == name for name in dict.fromkeys(arrays["batch"].tolist())}
        batches = {name: metrics(names, predicted[at], measured[at]) for name, at in rows.items()}
    if task.plan.use_measured:
        fed = [one.whole(use_measured=True) for one in runs]
        truth = gather(task.tables, fed)[:, task.n_inputs :]
        with_measurements = FedErrors(
            model=metrics(names, run(predictor, fed), truth),
            last_measurement=metrics(names, run(Persistence(mean), fed), truth),
        )
    assessment = Assessment(
        unseen=unseen,
        baselines={name: metrics(names, found, measured) for name, found in baselines.items()},
        diverged=bool(np.isnan(predicted).any()),
        horizon=max(one.horizon for one in runs),
        runs=sum(len(one.starts) for one in runs),
        splits=_splits(task),
        batches=batches,
        with_measurements=with_measurements,
        evidence=evidence(task, predictor, predicted, measured),
    )
    return assessment, arrays


def _positions(task: Task) -> dict[str, np.ndarray]:
    """Where each predicted row lies: its batch, row and time, its run, and its step in that."""
    runs, batches = task.unseen_runs, task.batches
    lengths = np.concatenate([run.lengths for run in runs])
    positions = {
        "batch": np.repeat([batches[r.table].name for r in runs], [r.lengths.sum() for r in runs]),
        "row": gather([batch.rows + 1 for batch in batches], runs),
        "run": np.repeat(np.arange(len(lengths)), lengths),
        "step": np.concatenate([np.arange(1, length + 1) for length in lengths]),
    }
    if all(batches[run.table].time is not None for run in runs):
        positions["time"] = gather([np.asarray(batch.time) for batch in batches], runs)
    return positions


def _splits(task: Task) -> dict[str, str]:
    """Each split's rows, counted from 1, or its batches, in words."""

    def describe(*wanted: int) -> str:
        pieces = zip(task.dataset.batches, task.roles, strict=False)
        chosen = [(batch.name, batch.rows[np.isin(roles, wanted)] + 1) for batch, roles in pieces]
        rows = np.concatenate([rows for _, rows in chosen])
        if not task.whole_batches:
            return f"rows {rows[0]}-{rows[-1]} ({len(rows)} rows)"
        names = list(dict.fromkeys(name for name, rows in chosen if len(rows)))
        listed = ", ".join(names if len(names) < 9 else [*names[:3], "...", *names[-3:]])
        return f"batch{'es' * (len(names) > 1)} {listed} ({len(rows)} rows)"

    if task.plan.selection is None:
        folds = range(max(int(roles.max()) for roles in task.roles) + 1)
        splits = {
            "train": describe(*folds),
            "selection": f"the same, in {len(folds)} blocked folds",
        }
    else:
        splits = {"train": describe(0), "selection": describe(1)}
    tested = f"the test data ({sum(map(len, task.test))} rows)"
    return splits | {"unseen": tested if task.test else describe(UNSEEN)}
