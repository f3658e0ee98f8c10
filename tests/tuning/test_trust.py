"""Calibration, the verdict, and the guards on later data."""

import json
from dataclasses import replace

import logs
import numpy as np
import pandas as pd
import pytest
import summaries

import esn_core
import studies
from studies._api._table import TableSource
from studies._cli import main
from studies._evaluation._calibration import calibration_folds, refitted, with_intervals
from studies._evaluation._evidence import evidence
from studies._evaluation._metrics import Evidence
from studies._evaluation._persistence import wander
from studies._results._verdict import trusted, verdict

QUICK = {"trials": 6, "workers": 1, "progress": False, "set": {"n_units": 20}}
SOUND = Evidence(bias=0.1, selection_rmse=1.1, independent=300.0, drift=0.0, repeated=0.0)


def timed(log, step="1min"):
    return log.assign(time=pd.date_range("2024-03-01", periods=len(log), freq=step))


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    log = timed(logs.plant())
    log.loc[600, "y"], log.loc[700, "y"] = -1, 99
    storage = tmp_path_factory.mktemp("trust") / "a.db"
    with pytest.warns(UserWarning, match="spike|time|highest|unmeasured"):
        return studies.tune(log, inputs="u,v", outputs="y", missing=-1, storage=storage, **QUICK)


def predicted(capsys, model, log, *options):
    model.save("m.esn")
    log.to_csv("new.csv", index=False)
    assert main(["predict", "m.esn", "new.csv", "--out", "p.csv", "--json", *options]) == 0
    return json.loads(capsys.readouterr().out), pd.read_csv("p.csv")


def calibrated(log):
    """A linear model with intervals, and its task."""
    task = TableSource(data=log, inputs="u,v", outputs="y").task
    folds = calibration_folds(task.folds())
    settings = esn_core.Settings(n_units=0, input_lags=40, output_lags=0, direct_ridge=1e-6)
    model = esn_core.Model.of(esn_core.Training(settings, folds.data).member(), folds.data.scaling)
    held_out = folds.predictions_of(folds.members(settings))
    return with_intervals(model, folds, [held_out], np.ones((1, 1))), task


def covered(model, log):
    run = model.simulate(log[["u", "v"]], warmup=log[["y"]][:50])
    return ((run.low[:, 0] <= log.y) & (log.y <= run.high[:, 0]))[50:].mean()


@pytest.mark.parametrize("pole", [0.0, 0.9, 0.98])
def test_independent_errors_are_counted_as_bartlett_says(pole):
    errors = logs.lag(np.random.default_rng(0).normal(size=200_000), pole)
    worth = 2e5 * (1 - pole**2) / (1 + pole**2)
    assert esn_core.independent_count(errors, for_size=True) == pytest.approx(worth, rel=0.1)


def test_a_random_walk_wanders_by_its_own_rate_and_noise_hardly():
    noise = np.random.default_rng(0).normal(size=(200, 2500))
    assert np.mean([wander(one.cumsum()) ** 2 for one in noise]) == pytest.approx(2500, rel=0.3)
    assert np.mean([wander(one) for one in noise]) < 0.05


def test_intervals_hold_nine_in_ten_rows_of_the_next_log():
    model, _ = calibrated(logs.plant(rows=4000))
    assert 0.87 < covered(model, logs.plant(1, 4000)) < 0.95


def test_intervals_allow_for_drift():
    log = logs.plant(rows=5000)
    log["y"] += np.linspace(0, 0.8, 5000)
    model, _ = calibrated(log[:2500])
    assert covered(model, log[2000:4000]) > 0.8
    without = replace(model, intervals=replace(model.intervals, drift=np.zeros(1)))
    assert covered(without, log[2000:4000]) < 0.4


def test_the_refit_is_widened_by_familiar_unseen_rows_and_never_narrowed():
    model, task = calibrated(logs.plant())
    zeros, far = np.zeros((100, 1)), np.arange(100) >= 50
    unseen = {"predicted": zeros, "low": zeros - 1, "high": zeros + 1, "extrapolated": far}
    for error, factor in ((3.0, 3.0), (0.1, 1.0)):
        measured = np.where(far, 1000, error)[:, None]
        refit = refitted(model, model, task.records(), unseen | {"measured": measured})
        np.testing.assert_allclose(refit.intervals.widths, factor * model.intervals.widths)


@pytest.mark.parametrize("periodic", [False, True])
def test_unseen_inputs_that_repeat_are_noticed(periodic):
    log = logs.plant()
    if periodic:
        log = pd.concat([log[:280]] * 4) + np.random.default_rng(0).normal(0, 0.02, (1120, 3))
    model, task = calibrated(log)
    assert evidence(task, model, np.ones((5, 1)), np.zeros((5, 1)))["y"].repeated == periodic


def judged(found=SOUND, linear=2.0, mean=10.0, coverage=0.9, points=200):
    return summaries.summary(
        unseen=summaries.errors(coverage={"y": coverage}, points={"y": points}),
        baselines={"linear": summaries.errors(linear), "mean": summaries.errors(mean)},
        evidence={"y": found},
        units={"y": "bar"},
    )


def test_a_sound_output_is_trusted_with_its_error_in_its_units():
    assert trusted(judged()) == {"y": True}
    assert verdict(judged())[0].startswith("y: trusted. Its unseen RMSE is 1 bar, 2.0 times lower")
    assert "is worse than the linear model (0.9)" in verdict(judged(linear=0.9))[0]


@pytest.mark.parametrize(
    ("summary", "reason"),
    [
        (judged(coverage=0.0), "held only 0%"),
        (judged(linear=0.5), "worse than the linear model"),
        (judged(mean=1.05), "tells little that the mean"),
        (judged(points=8), "only 8 measurements"),
        (judged(replace(SOUND, bias=-0.9, selection_rmse=0.3)), "0.9 bar too low"),
        (judged(replace(SOUND, drift=4.0)), "drifts"),
        (judged(replace(SOUND, independent=6.0)), "few independent rows, about 6"),
        (judged(replace(SOUND, selection_rmse=5.0)), "held-out rows the RMSE is 5 bar"),
        (judged(replace(SOUND, repeated=1.0)), "merely repeat"),
        (replace(judged(), diverged=True), "diverged"),
    ],
)
def test_each_doubt_withholds_trust_and_says_why(summary, reason):
    assert trusted(summary) == {"y": False}
    assert verdict(summary)[0].startswith("y: not trusted.")
    assert reason in verdict(summary)[0]


def test_the_summary_and_the_model_file_say_what_is_trusted(result):
    assert result.summary["trusted"] == result.model.info["trusted"] == {"y": True}
    assert "'y' has 1 spike" in result.summary["notes"][0]
    assert result.summary["unseen"]["rmse"]["y"] < 0.03


def test_predict_passes_over_markers_and_reads_as_the_fit_did(result, capsys):
    log = timed(logs.plant(1, 400))
    log.loc[[49, 200], "y"], log.loc[300, "y"], log.loc[105, "u"] = -9999, -1, -9999
    printed, _ = predicted(capsys, result.model, log, "--warmup", "50")
    assert printed["errors"]["rmse"]["y"] < 0.03
    assert printed["errors"]["points"]["y"] == 348
    assert any("'y' has 2 spikes" in note for note in printed["notes"])


def test_predict_marks_and_widens_a_planned_pulse_and_does_not_remove_it(result, capsys):
    plan = timed(logs.plant(1, 300)).drop(columns="y").assign(v=350.0)
    plan["u"] = np.where(plan.index == 200, 30, 10 + (plan.u - 10) / 3)
    printed, written = predicted(capsys, result.model, plan)
    assert np.flatnonzero(written.extrapolated).tolist() == [200]
    assert printed["extrapolated"] == 1
    widths = written.y_high - written.y_low
    assert widths[200] > 10 * widths[199]


def test_predict_names_learned_rows_and_an_output_that_is_not_trusted(result, capsys):
    info = {**result.model.info, "trusted": {"y": False}, "verdict": ["y: not trusted. Why."]}
    printed, _ = predicted(capsys, replace(result.model, info=info), timed(logs.plant())[900:])
    assert "y: not trusted. Why." in printed["notes"]
    assert any("learned from this data (rows " in note for note in printed["notes"])


def test_steps_are_forecast_from_a_batchs_end_and_not_from_its_gaps(capsys):
    series = pd.DataFrame({"time": np.arange(400), "y": np.sin(np.arange(400) / 5)})
    model = esn_core.ESN(n_units=20, feedback_scale=0.5).fit(None, series[["y"]]).model_
    _, written = predicted(capsys, model, series.drop(range(200, 230)), "--steps", "5")
    assert written.time[370:].tolist() == [400, 401, 402, 403, 404]


@pytest.mark.parametrize(
    "dress",
    [
        lambda log: log,
        lambda log: log.set_index("time").rename_axis(None),
        lambda log: log.assign(time=log.time.dt.strftime("%d.%m.%Y %H:%M")),
    ],
)
@pytest.mark.parametrize(
    "call",
    [
        lambda model, log: model.predict(log),
        lambda model, log: model.simulate(log, use_measured=True).outputs,
        lambda model, log: model.free_runs(log, [50], 20),
    ],
)
def test_every_method_checks_a_dataframe(result, dress, call):
    model, log = result.model, logs.plant(1, 100)
    shuffled = dress(timed(log)[["y", "time", "v", "u"]])
    np.testing.assert_array_equal(call(model, shuffled), call(model, log))
    with pytest.raises(ValueError, match="newest first"):
        call(model, shuffled[::-1])
    with pytest.raises(ValueError, match="sample time of 300 s, but the model has 60 s"):
        call(model, dress(timed(log, "5min")))
    with pytest.raises(ValueError, match=r"lack the column 'u'.*u \(l/s\)"):
        call(model, log.rename(columns={"u": "u (l/s)"}))
