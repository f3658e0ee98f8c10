"""Running a saved model over a table. Needs neither Optuna nor scikit-learn, so it starts fast."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import numpy as np
import pandas as pd

import processes
from esn_core import Array, DivergenceWarning, Indices, Model, check_setting
from studies._evaluation._cleaning import listed
from studies._evaluation._metrics import Errors, coverage, metrics

MAX_STEPS = 10_000_000
_DEFAULT_WARMUP = 100  # for a model that was not tuned, as ESN's washout
_STRAY = 0.01  # of the rows: so few extrapolate in any new log, and need no note
_SLACK = 0.05  # of an input's training range: noise alone takes new data a little beyond it


@dataclass(frozen=True, kw_only=True)
class PredictionSummary:
    """The warm-up and the horizon, and the errors where outputs were measured.

    Attributes:
        extrapolated: In how many rows the model left what it has seen.
        last_measurement: With `use_measured`, the errors of holding each measurement.
        batches: The errors by batch, if there are several.
    """

    rows: int
    warmup: int
    horizon: int
    extrapolated: int
    use_measured: bool
    errors: Errors | None = None
    last_measurement: Errors | None = None
    batches: Mapping[str, Errors] | None = None


@dataclass(frozen=True, eq=False)
class Prediction:
    """A row per row of the table, and an account of them.

    Attributes:
        notes: Reasons for doubt.
    """

    frame: pd.DataFrame
    summary: PredictionSummary
    notes: list[str] = field(default_factory=list)


def predict_table(
    model: Model,
    reading: processes.Reading,
    *,
    warmup: int | None = None,
    steps: int = 0,
    use_measured: bool = False,
) -> Prediction:
    """Warm the model up on each batch's first rows, and run it free over the rest.

    Args:
        reading: What `read_for` gave.
        steps: Rows to forecast past the end of each batch.
    """
    dataset, names = reading.dataset, model.column_names[1]
    warmups = _warmups(model, dataset, warmup, steps, use_measured)
    followers = zip_longest(dataset.batches, dataset.batches[1:])
    ahead = [0 if b and b.resumed and b.name == a.name else steps for a, b in followers]
    total = len(reading.index) + sum(ahead)
    predicted, low, high, measured, held = np.full((5, total, len(names)), np.nan)
    phase, labels, notes = np.full(total, "", dtype=object), [reading.index], []
    places, extrapolated, end = [], np.zeros(total, dtype=bool), len(reading.index)

    for index, (batch, shown) in enumerate(zip(dataset.batches, warmups, strict=True)):
        rows = np.concatenate([batch.rows, end + np.arange(ahead[index])])
        end += ahead[index]
        inputs = np.zeros((len(rows), 0)) if steps else batch.inputs
        with warnings.catch_warnings(action="ignore", category=DivergenceWarning):
            run = model.simulate(inputs, warmup=batch.outputs[: None if use_measured else shown])
        good = slice(run.diverged)
        predicted[rows[good]] = run.outputs.reshape(len(rows), -1)[good]
        extrapolated[rows] = run.extrapolated
        if model.intervals is not None:
            low[rows[good]], high[rows[good]] = run.low[good], run.high[good]
        if run.diverged is not None:
            notes.append(
                f"The run diverged at row {rows[run.diverged] + 1}, so its predictions from there "
                "on are left empty and are not scored."
            )
        phase[rows], phase[rows[:shown]] = "free", "warmup"
        measured[batch.rows[shown:]] = batch.outputs[shown:]
        if use_measured:
            held[batch.rows] = pd.DataFrame(batch.outputs).ffill().shift().to_numpy()
        if ahead[index]:
            step = model.info.get("sample_time")
            labels.append(processes.continue_time(reading, steps, batch=index, sample_time=step))
        places.append((batch.name, batch.rows))

    measured[np.isnan(predicted)] = np.nan
    summary = PredictionSummary(
        rows=total,
        warmup=max(warmups),
        horizon=int(max(np.add(list(map(len, dataset.batches)), ahead) - warmups)),
        extrapolated=int(extrapolated.sum()),
        use_measured=use_measured,
    )
    if not np.isnan(measured).all():
        errors = metrics(names, predicted, measured)
        if model.intervals is not None:
            errors = replace(errors, coverage=coverage(names, low, high, measured))
        batches = _per_batch(names, places, predicted, measured)
        summary = replace(summary, errors=errors, batches=batches)
        if use_measured:
            known = np.where(np.isnan(held), np.nan, measured)
            summary = replace(summary, last_measurement=metrics(names, held, known))

    columns = {}
    for output, name in enumerate(names):
        columns[name] = predicted[:, output]
        if model.intervals is not None:
            columns |= {f"{name}_low": low[:, output], f"{name}_high": high[:, output]}
    frame = pd.concat(labels, ignore_index=True).reindex(range(total))
    marks = {"phase": phase, "extrapolated": extrapolated.astype(int)}
    _check_names([*frame.columns, *marks], names, model.intervals is not None)
    frame = pd.concat([frame, pd.DataFrame(columns | marks)], axis=1)
    beyond = _range_notes(model, dataset, np.flatnonzero(extrapolated))
    return Prediction(frame, summary, _trust_notes(model) + beyond + notes)


def _warmups(
    model: Model, dataset: processes.Dataset, warmup: int | None, steps: int, use_measured: bool
) -> list[int]:
    check_setting("--steps", steps, (0, MAX_STEPS // len(dataset.batches)))
    if steps and model.n_inputs:
        raise ValueError("--steps is for a model without inputs; add rows of inputs to the file.")
    unmeasured = np.all([np.isnan(batch.outputs).all(axis=0) for batch in dataset.batches], axis=0)
    if unmeasured.all() and (warmup or use_measured or not model.n_inputs):
        raise ValueError(
            f"The file has no values of {', '.join(map(repr, dataset.outputs))} to start from; "
            + ("add them, or run with no warm-up." if model.n_inputs else "add that column.")
        )
    if warmup is not None:
        check_setting("--warmup", warmup, (0, np.inf))
        if warmup > (longest := max(map(len, dataset.batches))):
            raise ValueError(f"--warmup is {warmup} but there are only {longest} rows; lower it.")
        return [min(warmup, len(batch)) for batch in dataset.batches]
    if steps:
        return [len(batch) for batch in dataset.batches]
    stored = 0 if unmeasured.all() else model.info.get("warmup", _DEFAULT_WARMUP)
    at_start = min(stored, 1) if model.info.get("batch_process") else stored
    return [min(stored if b.resumed else at_start, (len(b) + 1) // 2) for b in dataset.batches]


def _per_batch(
    names: tuple[str, ...], places: list[tuple[str, np.ndarray]], predicted: Array, measured: Array
) -> dict[str, Errors] | None:
    pieces: dict[str, list[np.ndarray]] = {}
    for name, rows in places:
        pieces.setdefault(name, []).append(rows)
    joined = {name: np.concatenate(rows) for name, rows in pieces.items()}
    scores = {name: metrics(names, predicted[r], measured[r]) for name, r in joined.items()}
    return scores if len(scores) > 1 else None


def _check_names(taken: list[str], outputs: tuple[str, ...], intervals: bool) -> None:
    suffixes = ("", "_low", "_high") if intervals else ("",)
    names = pd.Index([*taken, *(name + suffix for name in outputs for suffix in suffixes)])
    if names.has_duplicates:
        clash = names[names.duplicated()][0]
        raise ValueError(f"Two columns of the predictions would be {clash!r}; rename it and refit.")


def _range_notes(model: Model, dataset: processes.Dataset, extrapolated: Indices) -> list[str]:
    """Where the model extrapolates, and which inputs leave their range there."""
    inputs = np.concatenate([batch.inputs for batch in dataset.batches])
    rows = np.concatenate([batch.rows for batch in dataset.batches])
    notes = []
    if len(extrapolated) > _STRAY * len(rows):
        notes.append(
            f"The model extrapolates in {len(extrapolated)} of the rows ({listed(extrapolated)}): "
            "it has not seen such inputs and outputs together."
        )
    for values, name, low, high in zip(
        inputs.T, dataset.inputs, model.scaling.low, model.scaling.high, strict=False
    ):
        slack = _SLACK * (high - low)
        if len(outside := rows[(values < low - slack) | (values > high + slack)]):
            notes.append(
                f"Input {name!r} leaves its training range ({low:.4g} to {high:.4g}) in "
                f"{listed(outside)}. It spans {values.min():.4g} to {values.max():.4g}."
            )
    return notes


def _trust_notes(model: Model) -> list[str]:
    """The verdict on each output that is not trusted."""
    trusted = model.info.get("trusted", {}).values()
    return [
        line for line, ok in zip(model.info.get("verdict", ()), trusted, strict=False) if not ok
    ]
