"""Running a saved model over a table. Needs neither Optuna nor scikit-learn, so it starts fast."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import numpy as np
import pandas as pd

import processes
from esn_core import Array, Estimates, Indices, Model, check_setting
from studies._evaluation._cleaning import listed
from studies._evaluation._later import usual_warmup
from studies._evaluation._metrics import Errors, coverage, metrics

MAX_STEPS = 10_000_000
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
    dataset = reading.dataset
    warmups = _warmups(model, dataset, warmup, steps, use_measured)
    followers = zip_longest(dataset.batches, dataset.batches[1:])
    ahead = [0 if b and b.resumed and b.name == a.name else steps for a, b in followers]
    sheet = Sheet(model, reading, sum(ahead))
    for index, (batch, shown) in enumerate(zip(dataset.batches, warmups, strict=True)):
        rows = np.concatenate([batch.rows, sheet.future(index, ahead[index])])
        inputs = np.zeros((len(rows), 0)) if steps else batch.inputs
        run = model.simulate(
            inputs, warmup=batch.outputs[: None if use_measured else shown], warn=False
        )
        sheet.fill(batch, rows, Estimates.of(run, model), shown)
        if run.diverged is not None:
            sheet.notes.append(
                f"The run diverged at row {rows[run.diverged] + 1}, so its predictions from there "
                "on are left empty and are not scored."
            )
    return sheet.prediction(use_measured=use_measured)


class Sheet:
    """Collects predictions by their row in the table, and then by their row past its end."""

    def __init__(self, model: Model, reading: processes.Reading, ahead: int) -> None:
        self.model, self.reading, self.notes = model, reading, list[str]()
        total = len(reading.index) + ahead
        self.found = Estimates.blank(total, model.n_outputs)
        self._measured, self._held = np.full((2, total, model.n_outputs), np.nan)
        self._phase, self._labels = np.full(total, "", dtype=object), [reading.index]
        self._places: list[tuple[str, Indices]] = []
        self._end, self._warmup, self._horizon = len(reading.index), 0, 0

    def future(self, batch: int, steps: int) -> Indices:
        """The rows for that many steps past the end of a batch."""
        if steps:
            step = self.model.info.get("sample_time")
            label = processes.continue_time(self.reading, steps, batch=batch, sample_time=step)
            self._labels.append(label)
        self._end += steps
        return np.arange(self._end - steps, self._end)

    def fill(self, batch: processes.Batch, rows: Indices, found: Estimates, shown: int) -> None:
        """Take the estimates for a batch's rows and any after it. `shown` were its warm-up."""
        for whole, part in zip(self.found, found, strict=True):
            whole[rows] = part
        believed = np.where(found.rejected[: len(batch)], np.nan, batch.outputs)
        self._phase[rows], self._phase[rows[:shown]] = "free", "warmup"
        self._measured[batch.rows[shown:]] = believed[shown:]
        self._held[batch.rows] = pd.DataFrame(believed).ffill().shift().to_numpy()
        self._places.append((batch.name, batch.rows))
        self._warmup = max(self._warmup, shown)
        self._horizon = max(self._horizon, len(rows) - shown)

    def prediction(self, *, use_measured: bool, only_filled: bool = False) -> Prediction:
        model, found, names = self.model, self.found, self.model.column_names[1]
        columns = {}
        for output, name in enumerate(names):
            columns[name] = found.values[:, output]
            if model.intervals is not None:
                columns[f"{name}_low"] = found.low[:, output]
                columns[f"{name}_high"] = found.high[:, output]
        frame = pd.concat(self._labels, ignore_index=True).reindex(range(len(self._phase)))
        extrapolated = pd.Series(found.extrapolated, dtype="Int8").mask(self._phase == "")
        marks = {"phase": self._phase, "extrapolated": extrapolated}
        _check_names([*frame.columns, *marks], names, model.intervals is not None)
        frame = pd.concat([frame, pd.DataFrame(columns | marks)], axis=1)
        frame = frame[self._phase != ""] if only_filled else frame
        beyond = _range_notes(model, self.reading.dataset, found.extrapolated, self._phase != "")
        summary = self._summary(len(frame), use_measured)
        return Prediction(frame, summary, _trust_notes(model) + beyond + self.notes)

    def _summary(self, rows: int, use_measured: bool) -> PredictionSummary:
        (predicted, low, high), names = self.found[:3], self.model.column_names[1]
        measured = np.where(np.isnan(predicted), np.nan, self._measured)
        summary = PredictionSummary(
            rows=rows,
            warmup=self._warmup,
            horizon=self._horizon,
            extrapolated=int(self.found.extrapolated.sum()),
            use_measured=use_measured,
        )
        if np.isnan(measured).all():
            return summary
        errors = metrics(names, predicted, measured)
        if self.model.intervals is not None:
            errors = replace(errors, coverage=coverage(names, low, high, measured))
        batches = _per_batch(names, self._places, predicted, measured)
        summary = replace(summary, errors=errors, batches=batches)
        if use_measured:
            known = np.where(np.isnan(self._held), np.nan, measured)
            summary = replace(summary, last_measurement=metrics(names, self._held, known))
        return summary


def check_steps(model: Model, dataset: processes.Dataset, steps: int) -> None:
    check_setting("--steps", steps, (0, MAX_STEPS // len(dataset.batches)))
    if steps and model.n_inputs:
        raise ValueError("--steps is for a model without inputs; add rows of inputs to the file.")


def _warmups(
    model: Model, dataset: processes.Dataset, warmup: int | None, steps: int, use_measured: bool
) -> list[int]:
    check_steps(model, dataset, steps)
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
    if unmeasured.all():
        return [0] * len(dataset.batches)
    return [min(usual_warmup(model, resumed=b.resumed), (len(b) + 1) // 2) for b in dataset.batches]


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


def _range_notes(
    model: Model, dataset: processes.Dataset, outside: np.ndarray, filled: np.ndarray
) -> list[str]:
    """Where the model extrapolates, and which inputs leave their range there."""
    inputs = np.concatenate([batch.inputs for batch in dataset.batches])
    rows = np.concatenate([batch.rows for batch in dataset.batches])
    inputs, rows, notes = inputs[filled[rows]], rows[filled[rows]], []
    if len(extrapolated := np.flatnonzero(outside)) > _STRAY * len(rows):
        notes.append(
            f"The model extrapolates in {len(extrapolated)} of the rows ({listed(extrapolated)}): "
            "it has not seen such inputs and outputs together."
        )
    for values, name, low, high in zip(
        inputs.T, dataset.inputs, model.scaling.low, model.scaling.high, strict=False
    ):
        slack = _SLACK * (high - low)
        if len(beyond := rows[(values < low - slack) | (values > high + slack)]):
            notes.append(
                f"Input {name!r} leaves its training range ({low:.4g} to {high:.4g}) in "
                f"{listed(beyond)}. It spans {values.min():.4g} to {values.max():.4g}."
            )
    return notes


def _trust_notes(model: Model) -> list[str]:
    """The verdict on each output that is not trusted."""
    trusted = model.info.get("trusted", {}).values()
    return [
        line for line, ok in zip(model.info.get("verdict", ()), trusted, strict=False) if not ok
    ]
