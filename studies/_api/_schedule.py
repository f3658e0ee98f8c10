"""A scheduled job's predictions: only the rows that are new since it last ran."""

import math
import os
from dataclasses import asdict, dataclass, field, replace

import numpy as np

import processes
from esn_core import Array, Estimates, Model, Sensor, check_setting
from studies._evaluation._cleaning import listed
from studies._evaluation._later import usual_warmup

from ._prediction import Prediction, Sheet, check_steps

_TAIL = 50  # rows of a table with no times, by which the next table is lined up with it


@dataclass
class _Place:
    """How far the job has got. It is saved as the sensor's bookmark.

    Attributes:
        reached: By batch label, the time of the last row that it has had.
        label, warmup: Those of the sensor's present run.
        fed_since: The time from which every measurement has been fed, or None.
        counted: Without a time column, the rows so far, which then stand in for the times.
        length, tail: Without one, the last table's length, and its last rows.
    """

    reached: dict[str, float] = field(default_factory=dict)
    label: str | None = None
    warmup: int = 0
    fed_since: float | None = None
    counted: int = 0
    length: int = 0
    tail: list[list[float]] = field(default_factory=list)


def open_sensor(model: Model, path: str, out: str | None) -> Sensor:
    """The sensor that is saved at `path`, or a new one if there is no such file."""
    if out is not None and os.path.realpath(out) == os.path.realpath(path):
        raise ValueError("--state and --out are the same file; change one.")
    sensor = Sensor.load(path, model) if os.path.exists(path) else Sensor(model)
    processes.check_destination(path)
    if sensor.rows and set(sensor.bookmark) != set(vars(_Place())):
        raise ValueError(f"{path} was not saved by `esn predict`; name another file.")
    return sensor


def predict_new_rows(
    sensor: Sensor,
    reading: processes.Reading,
    *,
    warmup: int | None,
    steps: int,
    use_measured: bool,
) -> Prediction:
    """Take the sensor through the rows that it has not had, as `predict_table` would.

    With `use_measured`, a measurement that has since appeared in an old row is taken too.
    """
    model, dataset, place = sensor.model, reading.dataset, _Place(**sensor.bookmark)
    check_steps(model, dataset, steps)
    check_setting("--warmup", warmup or 0, (0, math.inf))
    sheet, feeds, skipped, late = Sheet(model, reading, steps), use_measured or steps > 0, 0, 0
    for whole, times in zip(dataset.batches, _times(model, reading, place), strict=True):
        label = whole.name if dataset.batch_column else ""
        had = int(np.searchsorted(times, place.reached.get(label, -math.inf), side="right"))
        skipped += had
        if label == place.label and feeds and place.fed_since is not None:
            first = int(np.searchsorted(times, place.fed_since))
            late += sensor.correct_all(times[first:had], whole.outputs[first:had])
        if had == len(whole):
            continue
        if label != place.label or (whole.resumed and not had):
            sensor.restart()
        elif not had:
            sensor.skip_to(times[0])
        if not sensor.rows:
            resumed = whole.resumed or label in place.reached
            place.warmup = usual_warmup(model, resumed=resumed) if warmup is None else warmup
        rest = {name: getattr(whole, name)[had:] for name in ("inputs", "outputs", "rows")}
        batch, times = replace(whole, **rest), times[had:]
        shown = len(batch) if steps else min(max(place.warmup - sensor.rows, 0), len(batch))
        fed = batch.outputs.copy()
        if not feeds:
            fed[shown:], place.fed_since = np.nan, None
        elif place.fed_since is None or label != place.label:
            place.fed_since = float(times[0])
        sheet.fill(batch, batch.rows, sensor.run(batch.inputs, fed, times), shown)
        place.label, place.reached[label] = label, float(times[-1])
    if steps:
        run = model.simulate(steps=steps, state=sensor.state, warn=False)
        last = dataset.batches[-1]
        none = replace(last, inputs=last.inputs[:0], outputs=last.outputs[:0], rows=last.rows[:0])
        sheet.fill(none, sheet.future(-1, steps), Estimates.of(run, model), 0)
    sensor.bookmark = asdict(place)
    sheet.notes += _notes(model, sheet.found, skipped, late)
    return sheet.prediction(use_measured=use_measured, only_filled=True)


def _times(model: Model, reading: processes.Reading, place: _Place) -> list[Array]:
    """Each batch's times, in seconds for dates. Without any, the rows are counted on."""
    batches = reading.dataset.batches
    times = [batch.time for batch in batches if batch.time is not None]
    if place.reached and bool(place.counted) == (len(times) == len(batches)):
        raise ValueError(
            f"The state was saved from a table {'without' if place.counted else 'with'} a time "
            "column, and this one differs; give the same columns, or name a new --state."
        )
    if len(times) == len(batches):
        epoch, second = np.datetime64(0, "s"), np.timedelta64(1, "s")
        numbers = [(t - epoch) / second if t.dtype.kind == "M" else t for t in times]
        return [one.astype(np.float64) for one in numbers]
    table = np.full((len(reading.index), model.n_inputs + model.n_outputs), np.nan)
    for batch in batches:
        table[batch.rows] = np.hstack([batch.inputs, batch.outputs])
    first = place.counted - _overlap(table, place)
    place.counted, place.length = first + len(table), len(table)
    place.tail = table[-_TAIL:].tolist()
    step = float(model.info.get("sample_time") or 1)
    return [(first + batch.rows).astype(np.float64) * step for batch in batches]


def _overlap(table: Array, place: _Place) -> int:
    """How many leading rows the last table had too: it has grown, or its window has moved on."""
    tail = np.reshape(place.tail, (-1, table.shape[1]))

    def agree(new: Array, old: Array) -> np.ndarray:
        return ((new == old) | np.isnan(old)).all(axis=1)  # a measurement may have come since

    ends = (np.flatnonzero(agree(table, tail[-1:])) + 1).tolist() if len(tail) else []
    for end in sorted(ends, key=lambda end: (end != place.length, -end)):
        old = tail[-end:]
        telling = end == place.length or (np.fmax.reduce(old) > np.fmin.reduce(old)).any()
        if telling and agree(table[end - len(old) : end], old).all():
            return int(end)
    return 0


def _notes(model: Model, found: Estimates, skipped: int, late: int) -> list[str]:
    notes = []
    if skipped:
        notes.append(f"Skipped {skipped} row(s) that the state has had.")
    if late:
        notes.append(f"Took {late} measurement(s) that have since appeared in those rows.")
    for name, rejected in zip(model.column_names[1], found.rejected.T, strict=True):
        if rejected.any():
            notes.append(f"Did not believe {name!r} in {listed(np.flatnonzero(rejected))}.")
    if found.diverged.any():
        notes.append(
            f"The run diverged in {listed(np.flatnonzero(found.diverged))}, and restarted."
        )
    return notes
