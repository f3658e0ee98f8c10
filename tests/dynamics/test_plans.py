"""`rollout` against `simulate`, and `jacobian` against finite differences."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from core.test_kernels import SETTINGS, plant, train
from deployment.handmade import dense, models
from dynamics.known import average, lag

from esn_core import DivergenceWarning, Model

KINDS = ["reservoir", "linear", "trained", "mixed"]


def primed(model):
    table = plant(40, seed=3)
    return model.simulate(table[:, :2], warmup=table[:, 2:]).state


def one_by_one(model, plans, state):
    with warnings.catch_warnings(action="ignore", category=DivergenceWarning):
        return np.array([model.simulate(plan, state=state).outputs for plan in plans])


def differences(model, plan, state, step=1e-6):
    nudges = step * np.eye(plan.size).reshape(-1, *plan.shape)
    change = one_by_one(model, plan + nudges, state) - one_by_one(model, plan - nudges, state)
    return np.moveaxis(change, 0, -1).reshape(len(plan), -1, *plan.shape) / (2 * step)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize("count", [1, 16, 37])
def test_a_rollout_is_a_simulation_of_each_plan(kind, fresh, count):
    model, plans = models()[kind], np.random.default_rng(count).uniform(-1, 1, (count, 25, 2))
    state = None if fresh else primed(model)
    expected = one_by_one(model, plans, state)
    np.testing.assert_allclose(model.rollout(plans, state=state), expected, atol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize("rows", [1, 15, 23])
def test_derivatives_match_finite_differences(kind, fresh, rows):
    model, plan = models()[kind], np.random.default_rng(rows).uniform(-1, 1, (rows, 2))
    state = None if fresh else primed(model)
    found = model.jacobian(plan, state=state)
    np.testing.assert_allclose(found, differences(model, plan, state), atol=1e-7)
    assert not np.triu(np.abs(found).sum(axis=(1, 3)), 1).any()  # no input acts before its row


def test_derivatives_by_more_inputs_than_there_are_lanes():
    wide = dense(3, n_in=20)
    model = replace(average(wide, spread=np.arange(1.0, 23)), inputs=None)
    plan = np.random.default_rng(0).normal(size=(4, 20))
    for state in (None, model.simulate(plan).state):
        expected = differences(model, plan, state)
        np.testing.assert_allclose(model.jacobian(plan, state=state), expected, atol=1e-7)


def test_a_saturated_output_has_no_derivative():
    model = average(lag(1, 2, bound=0.5))
    found = model.jacobian(np.ones(6))[:, 0, 0, 0]
    np.testing.assert_allclose(found, [1 - np.exp(-0.5), 0, 0, 0, 0, 0])


def test_members_that_diverge_leave_each_plan_where_they_leave_a_simulation():
    model, plans = models()["diverging"], np.random.default_rng(0).uniform(-1, 1, (20, 200, 2))
    with pytest.warns(DivergenceWarning, match="of 20 plans diverged"):
        found = model.rollout(plans)
    np.testing.assert_allclose(found, one_by_one(model, plans, None), atol=1e-8)

    earlier = model.simulate(plans[0, :9]).state
    assert earlier.lost == {1}
    for state, plan in ((None, plans[0, :9]), (earlier, plans[1, :3])):
        expected = one_by_one(model, [plan], state)
        np.testing.assert_allclose(model.rollout([plan], state=state), expected, atol=1e-10)
        expected = differences(model, plan, state)
        np.testing.assert_allclose(model.jacobian(plan, state=state), expected, atol=1e-6)


def test_plans_may_be_tables_lists_or_views():
    model, plans = models()["mixed"], np.random.default_rng(0).uniform(-1, 1, (3, 6, 2))
    expected = model.rollout(plans)
    frames = [pd.DataFrame({"other": 0, "Heat": p[:, 1], "feed": p[:, 0]}) for p in plans]
    for same in (frames, plans.tolist(), np.asfortranarray(plans), list(plans)):
        np.testing.assert_array_equal(model.rollout(same), expected)
    np.testing.assert_array_equal(model.jacobian(frames[0]), model.jacobian(plans[0]))
    single = average(lag(2, 3))
    np.testing.assert_array_equal(single.rollout(plans[..., 0]), single.rollout(plans[..., :1]))
    assert model.rollout(plans[:0]).shape == (0, 6, 2)
    assert model.jacobian(plans[0, :0]).shape == (0, 2, 0, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.rollout(np.zeros((5, 2))), r"give \(plans, rows, 2\)"),
        (lambda m: m.rollout(np.zeros((4, 5, 3))), r"give \(plans, rows, 2\)"),
        (lambda m: m.rollout([np.zeros((5, 2)), np.zeros((4, 2))]), "differ in shape"),
        (lambda m: m.rollout([[[0, 0]], [[0, np.nan]]]), "plan 1 hold nan in row 0, column 1"),
        (lambda m: m.rollout([pd.DataFrame({"feed": [0]})]), "lack the column 'heat'"),
        (lambda m: m.rollout([[["a", "b"]]]), "real numbers"),
        (lambda m: m.jacobian(np.zeros((5, 3))), "3 columns"),
        (lambda m: m.jacobian([[0, np.inf]]), "finite"),
        (lambda m: m.jacobian(np.zeros((20_000, 2))), "plan fewer rows"),
        (lambda m: m.jacobian([[0, 0]], state=primed(models()["linear"])), "this same model"),
        (lambda m: m.rollout([[[0, 0]]], state="rest"), "this same model"),
        (lambda m: models()["series"].rollout(np.zeros((1, 1, 0))), "no inputs"),
    ],
)
def test_bad_plans_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(models()["mixed"])


def test_a_network_without_a_general_form_says_so():
    training, data = train(SETTINGS[2], plant(100))
    with pytest.raises(ValueError, match="no general form"):
        Model.of(training.member(), data.scaling).jacobian(np.zeros((3, 2)))
