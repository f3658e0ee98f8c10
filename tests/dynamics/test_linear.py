"""Steady states and linear models, against closed forms and long simulations."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from core.test_kernels import plant, train
from deployment.handmade import models
from dynamics.known import average, filtered, lag, member, oscillator, steps_of
from scipy.optimize import brentq
from scipy.signal import freqz

from esn_core import Model, Settings, SteadyStateWarning, frequency_response


def small_steps(model, point, rows, size=1e-5):
    """The model's own step responses from rest, by central differences."""
    state, found = model.simulate(np.tile(point, (3000, 1))).state, []
    for nudge in size * np.eye(len(point)):
        up, down = (np.tile(point + sign * nudge, (rows, 1)) for sign in (1, -1))
        runs = [model.simulate(inputs, state=state).outputs for inputs in (up, down)]
        found.append((runs[0] - runs[1]) / (2 * size))
    return np.stack(found, axis=-1)


def settling():
    """The mixed model, without its integrator."""
    model, kept = models()["mixed"], [0, 1, 3, 4]
    shares = model.shares[kept] / model.shares[kept].sum(axis=0)
    return replace(model, members=tuple(model.members[k] for k in kept), shares=shares)


def test_a_steady_state_is_where_a_long_run_ends():
    points = np.random.default_rng(0).uniform(-1, 1, (19, 2))
    for model in (settling(), models()["reservoir"]):
        expected = [model.predict(np.tile(point, (1500, 1)))[-1] for point in points]
        np.testing.assert_allclose(model.steady_state(points), expected, atol=1e-7)


def test_a_plant_too_slow_to_run_to_rest_is_solved():
    rate = 1e-5
    slow = member(1 - rate, rate, 1, 0, P=[1, 0, 0], into_states=-rate)
    expected = brentq(lambda s: s + np.tanh(s) - 1.5, 0, 2)
    assert average(slow).steady_state(1.5) == pytest.approx([expected], rel=1e-8)


def test_a_state_of_tiny_scale_is_not_knocked_into_another_rest():
    latch = member(0, 0, 100, 0, P=[[1e4, 0, -5], [0, 0, 5]], into_states=[0.01, 0.01])
    assert average(latch).steady_state(0) == pytest.approx([0], abs=1e-9)


def test_points_may_be_named_and_keep_their_shape():
    model = replace(settling(), info={"operating_point": [0.3, -0.2]})
    expected = model.steady_state([0.3, 0.5])
    assert expected.shape == (2,)
    row = pd.Series({"heat": 0.5, "level": 9.0, "feed": 0.3})
    for same in ({"heat": 0.5}, row, pd.Series([0.3, 0.5])):
        np.testing.assert_array_equal(model.steady_state(same), expected)
    np.testing.assert_array_equal(model.steady_state(row.to_frame().T), [expected])
    np.testing.assert_array_equal(model.steady_state(), model.steady_state([0.3, -0.2]))
    single = average(lag(2, 3))
    np.testing.assert_allclose(single.steady_state([1, 2, 3]), [[2], [4], [6]])
    assert single.steady_state([1]).shape == single.steady_state(1).shape == (1,)
    assert models()["series"].steady_state().shape == (2,)


def test_a_text_input_is_given_by_its_word():
    both = member(0, [0, 0], 0, [1, 10])
    model = average(both, reading={"modes": {"pump": ["off", "on"]}})
    model, rows = replace(model, inputs=("u", "pump=on")), pd.DataFrame({"u": [2], "pump": "on"})
    for given in ({"u": 2, "pump": "on"}, rows, rows.iloc[0]):
        assert model.steady_state(given).item() == model.rollout([rows]).item() == 12
    with pytest.raises(ValueError, match="no mode 'idle'; it has off, on"):
        model.steady_state({"pump": "idle"})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([1, 2, 3], r"needs 2 values \(feed, heat\), not 3"),
        ([1, np.nan], "finite"),
        ({"fed": 1}, "no input 'fed'; it has feed, heat"),
        ({"feed": "much"}, "one number for 'feed'"),
        ({"feed": [1, 2]}, "one number for 'feed'"),
        (np.zeros((2, 2)), "one operating point, not 2"),
    ],
)
def test_bad_points_are_refused(given, message):
    with pytest.raises(ValueError, match=message):
        settling().linearize(given)


@pytest.mark.parametrize("restless", [oscillator(), filtered([0, 1], [1, -1.01])])
def test_where_there_is_no_steady_state_it_says_so(restless):
    """At u = 0 both start exactly on a balance, which is unstable."""
    with pytest.warns(SteadyStateWarning, match="no steady state at u = 0"):
        assert np.isnan(average(restless).steady_state(0))
    with pytest.raises(ValueError, match="diverges or keeps oscillating"):
        average(restless).linearize(0)
    outvoted = average(lag(1, 3), lag(3, 3), restless)
    assert outvoted.steady_state(0.01) == pytest.approx([0.02])


def test_only_the_points_without_a_steady_state_are_nan():
    with pytest.warns(SteadyStateWarning):
        found = average(oscillator()).steady_state([0, 5])
    assert np.isnan(found[:, 0]).tolist() == [True, False]


def test_an_integrator_has_no_steady_state_but_a_pole_at_one():
    training, data = train(Settings(n_units=20, integrating=(False, True), ridge=1.0), plant(300))
    fitted = replace(training.member(), limits=np.tile([-1e9, 1e9], (2, 1)))
    model, point = Model.of(fitted, data.scaling), np.array([0.2, 0.6])
    with pytest.warns(SteadyStateWarning, match="'4' integrates"):
        assert np.isnan(model.steady_state(point)).tolist() == [False, True]
    linear, expected = model.linearize(point), small_steps(model, point, 200)
    assert (np.abs(np.linalg.eigvals(linear.A) - 1) < 1e-12).sum() == 1
    assert (np.abs(steps_of(linear, 200) - expected) <= 0.01 * np.abs(expected).max(axis=0)).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_linear_model_keeps_each_step_response_to_one_per_cent(seed):
    point = np.random.default_rng(seed).uniform(-0.5, 0.5, 2)
    for model in (settling(), models()["reservoir"], models()["trained"]):
        found, expected = steps_of(model.linearize(point), 150), small_steps(model, point, 150)
        assert (np.abs(found - expected) <= 0.01 * np.abs(expected).max(axis=0)).all()


@pytest.mark.parametrize(
    ("members", "order"),
    [
        ([lag(2, 10)] * 5, 1),
        ([lag(2, 10), lag(2, 10.1)], 1),
        ([lag(2, 3), lag(1, 5000)], 2),
        ([filtered([0.2], [1, -1.4, 0.6])] * 2, 2),
        ([lag(2, 1, dead_time=4)], 4),
        ([filtered([3, 0], [1, 0])], 0),
        ([lag(0, 5)], 0),
        ([filtered([0.1], [1, -1], integrates=[1])] * 2, 1),
    ],
)
def test_the_order_is_the_least_that_will_do(members, order):
    model = average(*members)
    linear, expected = model.linearize(0), model.predict(np.ones(8000))
    assert len(linear.A) == order
    assert np.abs(steps_of(linear, 8000)[:, 0] - expected).max() <= 0.01 * np.abs(expected).max()


def test_an_average_of_large_reservoirs_becomes_small():
    table, point = plant(1500), np.array([0.1, 0.5])
    settings = Settings(n_units=300, ridge=1.0, input_scale=0.3, feedback_scale=0.1)
    fits = [train(replace(settings, seed=seed), table) for seed in range(2)]
    members = tuple(training.member() for training, _ in fits)
    model = Model(members, np.full((2, 2), 0.5), fits[0][1].scaling)
    linear, expected = model.linearize(point), small_steps(model, point, 200)
    assert len(linear.A) < 60
    assert (np.abs(steps_of(linear, 200) - expected) <= 0.01 * np.abs(expected).max(axis=0)).all()


def test_it_opens_in_python_control_in_the_units_of_the_data():
    control = pytest.importorskip("control")
    model = average(lag(2, 8), centre=[50, 1e5], spread=[10, 1e3], sample_time=0.5)
    linear = model.linearize(55)
    system = control.ss(*linear)
    assert system.dt == 0.5
    assert system.dcgain() == pytest.approx(200)
    assert system.poles() == pytest.approx([np.exp(-1 / 8)])
    assert linear.frequency_response([0.3])[0, 0, 0] == pytest.approx(system(np.exp(0.15j)))


@pytest.mark.parametrize(
    ("numerator", "denominator", "integrates"),
    [([0, 0.2], [1, -1.4, 0.6], 0), ([1e-4], [1, -0.9999], 0), ([0.1], [1, -1.8, 0.8], 1)],
)
def test_the_frequency_response_is_that_of_the_filter(numerator, denominator, integrates):
    model = average(filtered(numerator, denominator, integrates=[integrates]), sample_time=2.0)
    angles = np.geomspace(1e-5, 3, 50)
    found = frequency_response(model, np.zeros(1), angles / 2)[:, 0, 0]
    np.testing.assert_allclose(
        found, freqz(numerator, denominator, angles)[1], rtol=1e-3, atol=1e-4
    )


def test_a_member_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr("esn_core._dynamics._system.MAX_STATES", 10)
    with pytest.raises(ValueError, match="at most 10"):
        average(lag(1, 3, dead_time=20)).linearize()
