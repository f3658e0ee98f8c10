"""The live sensor, against `simulate` on the rows that it should have believed."""

from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from core.test_kernels import plant, train
from deployment.handmade import models

from esn_core import Intervals, Model, Sensor, Settings

NAMES = ("feed", "heat", "level", "purity")
TABLE = plant(700, seed=3)


@pytest.fixture(scope="module")
def model():
    training, data = train(Settings(n_units=60, ridge=1e-3, tracking=0.3), plant(900))
    errors = np.random.default_rng(0).normal(0, 0.05, (400, 2))
    leads = np.tile(np.arange(1.0, 9), 100).reshape(2, -1).T
    intervals = Intervals.calibrate(errors, leads, np.zeros(2), np.ones(2))
    named = {"inputs": NAMES[:2], "outputs": NAMES[2:], "info": {"sample_time": 60.0}}
    return replace(Model.of(training.member(), data.scaling), intervals=intervals, **named)


def feed(sensor, table):
    return [sensor.step(dict(zip(NAMES, row, strict=True))) for row in table]


def column(estimates, part="values"):
    return np.array([list(getattr(one, part).values()) for one in estimates])


def fed(model, table):
    return model.simulate(table[:, :2], use_measured=table[:, 2:])


def test_on_clean_rows_it_is_simulate(model):
    table = TABLE.copy()
    table[30:60, 2] = table[100:, 3] = np.nan
    estimates, run = feed(Sensor(model), table), fed(model, table)
    for part, expected in [("values", run.outputs), ("low", run.low), ("high", run.high)]:
        np.testing.assert_allclose(column(estimates, part), expected, atol=1e-12)
    assert [one.extrapolated for one in estimates] == run.extrapolated.tolist()
    assert {flag for one in estimates for flag in one.flags} <= {"extrapolated"}


def test_a_short_hole_is_held_and_a_long_one_restarts_the_run(model):
    table, filled = TABLE[:60].copy(), TABLE[:60].copy()
    table[10:13, 0] = table[30:38, 1] = np.nan
    table[:, 2:] = filled[:, 2:] = np.nan
    filled[10:13, 0], filled[30:38, 1] = TABLE[9, 0], TABLE[29, 1]
    estimates = feed(Sensor(model), table)
    values = column(estimates)
    np.testing.assert_allclose(values[:35], fed(model, filled[:35]).outputs, atol=1e-12)
    np.testing.assert_allclose(values[38:], fed(model, filled[38:]).outputs, atol=1e-12)
    assert np.isnan(values[35:38]).all()
    assert (estimates[12].held, estimates[35].missing) == (("feed",), ("heat",))
    assert [t for t, one in enumerate(estimates) if one.restarted] == [38]


@pytest.mark.parametrize("with_intervals", [True, False])
def test_false_measurements_are_as_if_they_had_not_come(model, with_intervals):
    model = model if with_intervals else replace(model, intervals=None)
    table, blank, false = TABLE[:200].copy(), TABLE[:200].copy(), [0, 50, 90, 91, *range(120, 130)]
    table[false, 2], blank[false, 2] = [-9999, 4, -4, -4, *[-9999] * 10], np.nan
    estimates = feed(Sensor(model), table)
    assert [t for t, one in enumerate(estimates) if one.rejected] == false
    np.testing.assert_allclose(column(estimates), fed(model, blank).outputs, atol=1e-12)


def test_a_lasting_change_is_believed_from_its_start(model):
    table = TABLE[:600].copy()
    table[499:, 2] += 2.0
    estimates = feed(Sensor(model), table)
    assert [t for t, one in enumerate(estimates) if one.rejected] == [499, 500]
    np.testing.assert_allclose(column(estimates)[502:], fed(model, table).outputs[502:], atol=1e-12)


def test_many_rows_at_once_equal_a_row_at_a_time(model):
    table, rng = TABLE.copy(), np.random.default_rng(0)
    table[rng.integers(0, 700, 20), rng.integers(2, 4, 20)] += rng.normal(0, 3, 20)
    table[300:, 2] += 2.0
    estimates = feed(Sensor(model), table)
    found = Sensor(model).run(table[:, :2], table[:, 2:], np.full(700, np.nan))
    np.testing.assert_allclose(found.values, column(estimates), atol=1e-12)
    assert found.rejected.sum(axis=1).tolist() == [len(one.rejected) for one in estimates]


def test_a_late_value_counts_for_the_time_when_it_was_sampled(model):
    table, sensor, start = TABLE.copy(), Sensor(model), datetime(2024, 3, 1)
    table[:, 2:] = np.nan
    for t, row in enumerate(table[:520]):
        sensor.step(pd.Series(row, NAMES), time=start + timedelta(minutes=t))
    table[490, 2], table[515, 3] = TABLE[490, 2] + 0.1, TABLE[515, 3]
    assert sensor.correct({"level": table[490, 2]}, time="2024-03-01T08:10:20") == ()
    assert sensor.correct({" Purity": table[515, 3]}, rows_ago=4) == ()
    assert sensor.correct({"level": -9999}, rows_ago=0) == ("level",)
    run, estimates = fed(model, table), feed(sensor, table[520:])
    np.testing.assert_allclose(column(estimates), run.outputs[520:], atol=1e-12)
    np.testing.assert_allclose(column(estimates, "low"), run.low[520:], atol=1e-12)
    for when in ({"rows_ago": 700}, {"rows_ago": -1}, {"time": datetime(2024, 3, 2)}):
        with pytest.raises(ValueError, match="not among the 700 rows"):
            sensor.correct({"level": 0.0}, **when)


def test_skipped_times_are_holes_and_a_repeated_one_is_refused(model):
    sensor, rows = Sensor(model), [dict(zip(NAMES, row, strict=False)) for row in TABLE[:3, :2]]
    sensor.step(rows[0], time=0)
    with pytest.raises(ValueError, match="each row once"):
        sensor.step(rows[1], time=0)
    found = column([sensor.step(rows[1], time=181)])
    np.testing.assert_allclose(found, model.predict(TABLE[[0, 0, 0, 1], :2])[3:], atol=1e-12)
    assert sensor.step(rows[2], time=6000).restarted


@pytest.mark.parametrize("stop", [0, 41, 500, 1100])
def test_a_restart_carries_on_exactly(model, stop):
    table = np.vstack([TABLE, TABLE])[: stop + 30]
    table[40:, 2] += 2.0
    table[[max(stop - 1, 1), stop + 1], 0] = np.nan
    sensors = [Sensor(model, history=100)]
    feed(sensors[0], table[:stop])
    sensors[0].bookmark["line"] = stop
    sensors[0].save("state")
    sensors.append(Sensor.load("state", model))
    for sensor in sensors if stop else ():
        sensor.correct({"purity": 0.3}, rows_ago=min(stop - 1, 100))
    assert feed(sensors[0], table[stop:]) == feed(sensors[1], table[stop:])
    assert sensors[1].bookmark == {"line": stop}


def test_a_run_that_diverges_says_so_and_starts_again():
    model = replace(models()["diverging"], inputs=NAMES[:2], outputs=NAMES[2:])
    estimates = feed(Sensor(model), np.c_[TABLE[:200, :2], np.full((200, 2), np.nan)])
    with pytest.warns(RuntimeWarning, match="diverged"):
        row = model.simulate(TABLE[:200, :2]).diverged
    assert [one.diverged for one in estimates].index(True) == row
    assert np.isnan(estimates[row].values["level"])
    assert estimates[row + 1].restarted


def test_bad_rows_and_files_are_refused(model):
    sensor = Sensor(model)
    with pytest.raises(ValueError, match="needs a value of 'heat'"):
        sensor.step({"feed": 0.0, "haet": 1.0})
    with pytest.raises(ValueError, match="'heat' is 'Bad'"):
        sensor.step({"feed": 0.0, "heat": "Bad"})
    assert sensor.rows == 0
    feed(sensor, TABLE[:5])
    sensor.save("state")
    with pytest.raises(ValueError, match="another model"):
        Sensor.load("state", models()["mixed"])
    model.save("model.esn")
    arrays = dict(np.load("state"))
    np.savez("short.npz", **arrays | {"members": arrays["members"][:, :-1]})
    Path("cut").write_bytes(Path("state").read_bytes()[:900])
    for name in ("model.esn", "short.npz", "cut"):
        with pytest.raises(ValueError, match="is not a sensor's state"):
            Sensor.load(name, model)


def test_a_rejected_value_that_is_offered_again_is_no_lasting_change(model):
    sensor = Sensor(model)
    feed(sensor, np.r_[TABLE[:50], np.c_[TABLE[50:53, :2], np.full((3, 2), np.nan)]])
    offers = [sensor.correct({"level": 4.0}, rows_ago=ago) for ago in (2, 1, 2, 1, 2)]
    assert offers == [("level",)] * 5


def test_it_reads_a_row_as_the_models_log_was_read(model):
    reading = {"modes": {"grade": ["A", "B"]}, "hold": ["grade"], "weekdays": True}
    info = {"reading": reading, "sample_time": 86400.0}
    sensor = Sensor(replace(model, inputs=("feed", "grade=B"), info=info))
    rows = [{"feed": 0.5, "grade": "b"}, *[{"feed": 0.5}] * 9]
    days = pd.bdate_range("2024-03-01", periods=10)
    found = column([sensor.step(row, time=day) for row, day in zip(rows, days, strict=True)])
    np.testing.assert_allclose(found, model.predict(np.tile([0.5, 1], (10, 1))), atol=1e-12)
    assert sensor.rows == 10
    with pytest.raises(ValueError, match="knows A, B"):
        sensor.step({"feed": 0.5, "grade": "C"})
