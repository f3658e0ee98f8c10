"""`describe` on plants whose gains and times are known."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deployment.handmade import models
from dynamics.known import average, filtered, lag, member, oscillator
from scipy import io, signal

import esn_core
import studies
from studies._cli import main

STORED = Path(__file__).resolve().parents[1] / "stored" / "v1" / "model.esn"


def response(model, at=None):
    return model.describe(at).responses["y"]["u"]


def described(capsys, *arguments):
    assert main(["describe", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("gain", "time_constant", "dead_time"), [(2, 10, 0), (-0.5, 0.7, 3), (3, 40, 300), (1, 3e4, 7)]
)
def test_a_first_order_lag_is_read_exactly(gain, time_constant, dead_time):
    model = average(lag(gain, time_constant, dead_time), spread=[4, 100], sample_time=0.5)
    found = response(model)
    assert found.gain == pytest.approx(25 * gain)
    assert found.time_constant == pytest.approx(0.5 * time_constant)
    assert found.dead_time == pytest.approx(0.5 * dead_time, abs=1e-3)
    assert found.overshoot == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("damping", [0.1, 0.5])
def test_overshoot_is_that_of_the_textbook(damping):
    numerator, denominator, _ = signal.cont2discrete(([1], [1, 2 * damping, 1]), 0.05)
    expected = np.exp(-np.pi * damping / np.sqrt(1 - damping**2))
    found = response(average(filtered(numerator[0], denominator)))
    assert found.overshoot == pytest.approx(expected, rel=1e-3)


def test_an_integrator_gets_a_slope_and_the_times_of_its_rate():
    pole = np.exp(-1 / 6)
    tank = filtered([0, 0, 0, 0.2 * (1 - pole)], np.poly([1, pole]), integrates=[1], bound=3)
    description = average(tank, sample_time=2.0, time_unit="s", units={"y": "m"}).describe(1)
    found = description.responses["y"]["u"]
    assert (found.gain, description.steady_state["y"]) == (None, None)
    assert (found.slope, found.time_constant, found.dead_time) == pytest.approx((0.1, 12, 6))
    assert found.curve.output == pytest.approx(0.1 * np.array(found.curve.input), abs=1e-8)
    assert "y integrates" in str(description)
    assert "m per unit per s" in str(description)


def test_the_gain_follows_a_curved_plant_and_a_warped_output():
    valve = member(0.5, 0, 1, 0, P=[0, 1, 0], into_states=0.5)
    found = response(average(valve), {"u": 1})
    u = np.array(found.curve.input)
    assert found.gain == pytest.approx(np.cosh(1) ** -2)
    assert found.curve.output == pytest.approx(np.tanh(u), abs=1e-8)
    assert found.curve.gain == pytest.approx(np.cosh(u) ** -2, abs=0.03)
    warped = average(lag(1, 4), knee=[0, 0.1])
    assert response(warped, 1.5).gain == pytest.approx(0.1 * np.cosh(1.5))


def test_the_spread_is_over_the_members_and_dissent_is_marked():
    found = response(average(lag(1, 5), lag(2, 8, 2), lag(-0.6, 6)))
    assert found.gain == pytest.approx(0.8)
    assert found.spread["gain"] == pytest.approx((-0.6, 2))
    assert found.spread["time_constant"] == pytest.approx((5, 8))
    assert found.doubts == ["The members disagree on the direction of this effect."]


@pytest.mark.parametrize(
    ("model", "at", "words"),
    [
        (average(lag(0.5, 5)), 9, "outside what the model has seen"),
        (average(lag(1, 500), longest_batch=400), 0, "longer to settle than the log lasts"),
        (average(lag(1, 5), batch_process=True), 0, "batches"),
        (average(lag(1, 5), unlearnable=["u"]), 0, "cannot show the effect of 'u'"),
        (average(oscillator()), 0, "no steady state"),
    ],
)
def test_what_the_log_cannot_support_is_marked(model, at, words):
    assert not response(model, at).supported
    assert words in str(model.describe(at))
    json.dumps(model.describe(at).to_dict(), allow_nan=False)


def test_an_output_that_the_fit_did_not_trust_is_named():
    assert "'y' was: not trusted" in str(average(lag(1, 5), trusted={"y": False}).describe())
    assert "trusted" not in str(average(lag(1, 5), trusted={"y": True}).describe())


def test_a_response_without_a_lasting_change_has_no_times():
    assert response(average(filtered([1, -1], [1, -0.8]))).time_constant is None
    full = average(lag(1, 5, bound=0.5)).describe(1)
    assert full.responses["y"]["u"].gain == 0
    assert "'y' saturates here" in full.notes[0]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """A noisy log, in minutes, of two lags with dead time. Other inputs are still, or twins."""
    rng, rows, folder = np.random.default_rng(0), 2400, tmp_path_factory.mktemp("fitted")
    steam, feed, twin = (np.repeat(rng.uniform(-1, 1, rows), n)[:rows] for n in (25, 16, 20))
    both = average(lag(3, 12, 6)).predict(steam) + average(lag(-1.5, 5, 0)).predict(feed)
    log = pd.DataFrame({"time (min)": 2.0 * np.arange(rows), "steam": 40 + 5 * steam, "feed": feed})
    log = log.assign(still=7.0, a=twin, b=twin + rng.normal(0, 0.05, rows))
    log["y"] = 80 + both[:, 0] + rng.normal(0, 0.02, rows)
    small = {
        "family": "reservoir,linear",
        "trials": 6,
        "workers": 1,
        "progress": False,
        "storage": str(folder / "studies.db"),
    }
    with pytest.warns(UserWarning, match="still"):
        result = studies.tune(log, inputs=list(log)[1:-1], outputs="y", time="time (min)", **small)
    result.model.save(folder / "model.esn")
    return folder / "model.esn"


def test_a_fitted_model_gives_the_plants_gains_and_times(fitted, capsys):
    found = described(capsys, fitted)
    assert (found["time_unit"], found["sample_time"]) == ("min", 2)
    for name, (gain, time_constant, dead_time) in {
        "steam": (0.6, 24, 12),
        "feed": (-1.5, 10, 0),
    }.items():
        one = found["responses"]["y"][name]
        assert one["supported"]
        assert one["gain"] == pytest.approx(gain, rel=0.05)
        assert one["time_constant"] == pytest.approx(time_constant, rel=0.1)
        assert one["dead_time"] == pytest.approx(dead_time, abs=2)
    assert "'still' never moved" in found["responses"]["y"]["still"]["doubts"][0]
    assert "'a' and 'b' moved together" in found["responses"]["y"]["b"]["doubts"][0]
    assert described(capsys, fitted, "--at", "steam=43")["at"] == found["at"] | {"steam": 43}


def test_the_debutanizers_bottom_temperatures_moved_together(real_data):
    log = pd.read_csv(real_data / "debutanizer" / "train.csv").drop(columns="butane")
    assert esn_core.log_facts(list(log), [log.to_numpy()])["moved_together"] == {
        "bottom_temp_a": ["bottom_temp_b"],
        "bottom_temp_b": ["bottom_temp_a"],
    }


def test_the_linear_model_is_saved_for_other_programs(capsys):
    model = replace(average(lag(2, 8), centre=[5, 1], sample_time=3.0), outputs=("Füllstand",))
    model.save("model.esn")
    for name in ("linear.json", "linear.mat"):
        assert main(["describe", "model.esn", "--at", "u=6", "--out", name]) == 0
        assert f"order 1 to {name}" in capsys.readouterr().out
    expected = model.linearize(6)._asdict() | {"u0": 6, "y0": 3}
    for saved in (json.loads(Path("linear.json").read_text()), io.loadmat("linear.mat")):
        for name, values in expected.items():
            np.testing.assert_allclose(saved[name], values)
        assert np.ravel(saved["outputs"])[0] == "Füllstand"


def test_files_without_a_summary_of_their_log_are_described(capsys):
    u = np.repeat(np.random.default_rng(0).uniform(-1, 1, 100), 8)
    y = average(lag(2, 4)).predict(u)[:, 0]
    esn_core.ESN(n_units=50, input_scale=0.1, feedback_scale=0.1).fit(u, y).save("plain.esn")
    plain = described(capsys, "plain.esn")
    assert plain["time_unit"] == "rows"
    assert plain["responses"]["2"]["1"]["gain"] == pytest.approx(2, rel=0.05)
    for found in (plain, described(capsys, STORED)):
        assert "no summary of its log" in found["notes"][-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["model.esn", "--at", "u"], "NAME=VALUE"),
        (["model.esn", "--at", "x=1"], "no input 'x'; it has u"),
        (["model.esn", "--at", "u=1,5"], "one number for 'u'"),
        (["model.esn", "--at", "u=nan"], "one number for 'u'"),
        (["model.esn", "--out", "linear.csv"], ".mat or .json"),
        (["model.esn", "--out", "model.esn"], "would overwrite"),
        (["series.esn"], "no inputs"),
        (["restless.esn", "--out", "linear.mat"], "no steady state"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(capsys, arguments, message):
    average(lag(1, 2)).save("model.esn")
    average(oscillator()).save("restless.esn")
    models()["series"].save("series.esn")
    assert main(["describe", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert len(list(Path().iterdir())) == 3
