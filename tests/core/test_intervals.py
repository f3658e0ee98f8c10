from dataclasses import replace

import numpy as np
import pytest

import esn_core
from esn_core import Envelope, Intervals, Model

RNG = np.random.default_rng(0)
FIRST = RNG.uniform(-1, 1, 600)
U = np.column_stack([FIRST, FIRST + RNG.uniform(-0.2, 0.2, 600)])  # they move together
Y = np.column_stack([np.tanh(U[:, 0]) + np.roll(U[:, 1], 1), U[:, 0] ** 2])
SHARES = np.array([[0.5, 0.0], [0.3, 0.4], [0.2, 0.6]])


@pytest.fixture(scope="module")
def model():
    fits = [esn_core.ESN(n_units=8, random_state=k).fit(U, Y).model_ for k in range(3)]
    ones = np.ones(2)
    by_lead = Intervals.calibrate(0.1 * np.ones((100, 2)), np.ones((100, 2)), 0 * ones, 9 * ones)
    return Model(
        tuple(fit.members[0] for fit in fits),
        SHARES,
        fits[0].scaling,
        intervals=replace(by_lead, drift=0.01 * ones, disagreement=2 * ones, extrapolation=ones),
        envelope=Envelope.learn(np.hstack([U, Y]), np.ones(4, bool)),
    )


def test_the_width_is_the_root_sum_of_squares_of_its_parts(model):
    inputs = 1.5 * U[:80]
    run = model.simulate(inputs)
    alone = np.array([Model.of(one, model.scaling).predict(inputs) for one in model.members])
    variance = (SHARES[:, None] * (alone - run.outputs) ** 2).sum(axis=0)
    distance, lead = model.distance(inputs, run.outputs)[:, None], np.arange(1, 81)[:, None]
    assert 0 < run.extrapolated.mean() < 1
    expected = np.sqrt(0.1**2 + 0.01**2 * lead + 4 * variance + distance**2)
    np.testing.assert_allclose(run.high - run.outputs, expected)
    np.testing.assert_allclose(run.outputs - run.low, expected)


def test_a_row_at_a_time_through_one_buffer_gives_what_one_call_does(model):
    inputs, measured = 1.5 * U[:40], np.where(RNG.random((40, 2)) < 0.3, Y[:40], np.nan)
    whole = model.simulate(inputs, use_measured=measured)
    runs, state, buffer = [], None, np.empty((1, 2))
    for row in range(40):
        buffer[0] = inputs[row]
        runs.append(model.simulate(buffer, use_measured=measured[row : row + 1], state=state))
        state = runs[-1].state
    for name in ("low", "high", "extrapolated"):
        pieces = np.concatenate([getattr(run, name) for run in runs])
        np.testing.assert_allclose(pieces, getattr(whole, name), rtol=1e-12)


def test_a_new_combination_of_familiar_values_is_extrapolation(model):
    assert not model.distance(U, Y).any()
    apart = np.tile([0.5, -0.5], (5, 1))
    assert model.simulate(apart).extrapolated.all()
    assert not replace(model, envelope=None).simulate(apart).extrapolated.any()


def test_an_envelope_measures_in_standard_deviations_and_skips_idle_inputs():
    rows = np.column_stack([np.tile([-2.0, 2.0], 50), RNG.normal(size=100), np.full(100, 50.0)])
    envelope = Envelope.learn(rows, np.array([True, False, False]))
    asked = np.array([[0, 99, 50], [6.2, 0, 50], [0, 0, 80]])
    np.testing.assert_allclose(envelope.distance(asked), [0, 2, 0.5])


def test_intervals_are_even_on_the_warped_scale_and_stop_at_bounds(model):
    bounds = np.array([[-1e300, 0.0], [1e300, 1e300]])
    warped = replace(
        model,
        scaling=replace(model.scaling, knee=np.array([0, 0, 0.5, 0])),
        intervals=replace(model.intervals, bounds=bounds),
    )
    run = warped.simulate(U)
    low, middle, high = (np.arcsinh(end[:, 0] / 0.5) for end in (run.low, run.outputs, run.high))
    np.testing.assert_allclose(high - middle, middle - low)
    assert run.low[:, 1].min() == 0


def test_the_file_keeps_them_and_refuses_those_that_do_not_fit(model):
    before, after = model.simulate(2 * U), esn_core.from_bytes(esn_core.to_bytes(model))
    np.testing.assert_array_equal(after.simulate(2 * U).high, before.high)
    for change in (
        {"intervals": replace(model.intervals, drift=np.zeros(3))},
        {"envelope": replace(model.envelope, low=model.envelope.low[1:])},
    ):
        with pytest.raises(ValueError, match="damaged"):
            esn_core.from_bytes(esn_core.to_bytes(replace(model, **change)))
