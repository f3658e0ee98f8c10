"""The end of every study: make the model, score it on the unseen rows, and store the result."""

import time
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from threadpoolctl import threadpool_limits

from esn_core import Model
from studies._evaluation._diagnostics import unlearnable
from studies._evaluation._provenance import batch_fingerprint
from studies._evaluation._task import Task
from studies._results._result import Result
from studies._results._verdict import verdict
from studies._search._outcome import Outcome
from studies._search._runner import Runner

from ._assessment import assess
from ._method import Method

LIBRARIES = ("esn-studies", "optuna", "cmaes", "numpy", "scipy", "numba")
_LONGEST_WARMUP = 1000


def conclude(runner: Runner, method: Method, outcome: Outcome, command: str = "") -> Result:
    """Return the study's stored result for this budget, making it first if there is none."""
    stored = Result.find(runner.storage, outcome.name, len(outcome.trials))
    if stored is not None and stored.summary["complete"] and outcome.complete:
        return stored
    if not outcome.trials:
        raise ValueError("No trial finished in time; run the command again, or raise --timeout.")
    began, task = time.perf_counter(), method.setup.task
    with threadpool_limits(1):
        fitted = method.finish(runner, outcome)
        scores, arrays = assess(method.setup, fitted.predictor)
        scores["unseen"] |= task.further_metrics(fitted.predictor)
    best = outcome.best
    summary: dict[str, Any] = {
        "study": outcome.name,
        "experiment": method.setup.name,
        "protocol": method.protocol,
        "method": method.name,
        "seed": method.search.seed,
        "trials": len(outcome.trials),
        "complete": outcome.complete,
        "best_params": {**method.fixed, **(best.params if best else {})},
        "best_score": best.value if best else None,
        "inputs": task.dataset.inputs,
        "outputs": task.dataset.outputs,
        "units": dict(task.dataset.units),
        "batch_process": task.from_rest,
        "time_column": task.dataset.time_column,
        "unlearnable": unlearnable(task),
        **scores,
        **fitted.details,
        "notes": list(fitted.notes),
        "command": command,
        "versions": {name: version(name) for name in LIBRARIES},
    }
    summary["verdict"] = verdict(summary)
    model = fitted.model and _described(fitted.model, task, summary)
    finishing, stages = time.perf_counter() - began, [*method.earlier, outcome]
    spent = [trial.seconds for stage in stages for trial in stage.trials]
    summary["seconds"] = sum(stage.seconds for stage in stages) + finishing
    summary["evaluations"] = sum(seconds > 0 for seconds in spent)
    summary["work_seconds"] = sum(spent) + finishing  # whatever else shared the pool
    return Result.store(runner.storage, summary, arrays, model)


def _described(model: Model, task: Task, summary: dict[str, Any]) -> Model:
    """Add what `esn predict` and a report need, when they have only the file."""
    dataset, warmup = task.dataset, task.warmup
    if task.is_series:
        warmup = max(warmup, min(max(map(len, dataset.batches)) // 4, _LONGEST_WARMUP))
    kept = ("study", "trials", "seed", "best_params", "units", "unseen", "baselines", "horizon")
    info = {name: summary[name] for name in (*kept, "batch_process", "verdict", "versions")}
    info |= {
        "warmup": warmup,
        "unlearnable": summary["unlearnable"],
        "batch_column": dataset.batch_column,
        "time_column": dataset.time_column,
        "sample_time": dataset.sample_time,
        "learned_from": sorted({batch_fingerprint(batch) for batch in dataset.batches}),
    }
    return replace(model, inputs=dataset.inputs, outputs=dataset.outputs, info=info)
