"""The end of every study: make the model, score it on the unseen rows, and store the result."""

import time
from dataclasses import replace
from importlib.metadata import version

from esn_core import Model, log_facts
from studies._evaluation._calibration import refitted
from studies._evaluation._diagnostics import unlearnable
from studies._evaluation._kind import Kind
from studies._evaluation._provenance import record_of
from studies._evaluation._task import Task
from studies._results._json import to_json
from studies._results._result import StoredResult
from studies._results._summary import Summary
from studies._results._verdict import trusted, verdict
from studies._search._outcome import Outcome
from studies._search._runner import Runner
from studies._search.workers._worker import one_thread

from ._assessment import assess
from ._method import Method

LIBRARIES = ("esn-studies", "optuna", "cmaes", "numpy", "scipy", "numba")
# Rises whenever the same trials would give another model or summary. They are then finished anew,
# and the old result is kept.
FINISH_VERSION = "3"
_LONGEST_WARMUP = 1000


def conclude(runner: Runner, method: Method, outcome: Outcome, command: str = "") -> StoredResult:
    """Return the study's stored result for this budget, making it first if there is none."""
    stages = [*method.earlier, outcome]
    complete = all(stage.complete for stage in stages)
    stored = StoredResult.find(runner.storage, outcome.name, len(outcome.trials), FINISH_VERSION)
    if stored is not None and stored.summary.complete and complete:
        return stored
    if not outcome.trials:
        raise ValueError("No trial finished in time; run it again, or raise `timeout=...`.")
    began, task = time.perf_counter(), method.setup.task
    with one_thread():
        fitted = method.finish(runner, outcome)
        assessment, arrays = assess(method.setup, fitted.predictor, method.setup.linear(runner))
    best, dataset = outcome.best, task.dataset
    finishing = time.perf_counter() - began
    trials = [trial for stage in stages for trial in stage.trials]
    summary = Summary(
        study=outcome.name,
        experiment=method.setup.name,
        source=task.source,
        protocol=method.protocol,
        method=method.name,
        seed=method.search.seed,
        trials=len(outcome.trials),
        complete=complete,
        best_params=fitted.best_params or {**method.fixed, **(best.params if best else {})},
        best_score=best.value if best else None,
        inputs=dataset.inputs,
        outputs=dataset.outputs,
        units=dataset.units,
        batch_process=task.kind is Kind.BATCH_PROCESS,
        time_column=dataset.time_column,
        unlearnable=unlearnable(task),
        **vars(assessment),
        **vars(fitted.details),
        verdict=(),
        notes=[*task.notes, *fitted.notes],
        command=command,
        finish=FINISH_VERSION,
        versions={name: version(name) for name in LIBRARIES},
        seconds=sum(stage.seconds for stage in stages) + finishing,
        evaluations=sum(trial.evaluated for trial in trials),
        work_seconds=sum(trial.seconds for trial in trials) + finishing,
    )
    summary = replace(summary, verdict=verdict(summary), trusted=trusted(summary))
    model = fitted.model
    learned_unseen = model is not fitted.predictor and not task.test
    if model and learned_unseen and isinstance(fitted.predictor, Model):
        model = refitted(model, fitted.predictor, task.records(with_unseen=True), arrays)
    model = model and _described(model, task, summary)
    return StoredResult.store(runner.storage, summary, arrays, model)


def _described(model: Model, task: Task, summary: Summary) -> Model:
    """Add what `esn predict` and a report need, when they have only the file."""
    dataset, warmup = task.dataset, task.warmup
    if task.kind is Kind.SERIES:
        warmup = max(warmup, min(max(map(len, dataset.batches)) // 4, _LONGEST_WARMUP))
    info = to_json(summary.headline) | {
        "bias": {name: one.bias for name, one in (summary.evidence or {}).items()},
        "warmup": warmup,
        "batch_column": dataset.batch_column,
        "time_column": dataset.time_column,
        "sample_time": dataset.sample_time,
        "time_unit": dataset.time_unit,
        "reading": dataset.options.to_json(),
        "keep_outliers": task.plan.keep_outliers,
        **log_facts(dataset.inputs, [batch.inputs for batch in dataset.batches]),
        **record_of(dataset.batches),
    }
    return replace(model, inputs=dataset.inputs, outputs=dataset.outputs, info=info)
