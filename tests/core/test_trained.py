"""Trained networks: their slopes against finite differences, and plants with known answers."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

import esn_core
from esn_core import UNFITTED, Model, Record, Trained, TrainedSettings, TrainingSet
from esn_core._trained._network import Network
from esn_core._trained._rows import Sums, training_rows

ONE = TrainedSettings(states=2, units=3, inputs=((0, 0),), integrating=(False,))


def steps(rows, seed=0, hold=8):
    return np.random.default_rng(seed).uniform(-1, 1, rows // hold + 1).repeat(hold)[:rows]


def ringing(u):
    return lfilter([0.2], [1, -1.4, 0.6], u)


def dataset(*tables, washout=20):
    records = [Record(t, np.where(np.arange(len(t)) < washout, UNFITTED, 0)) for t in tables]
    return TrainingSet(records, tables[0].shape[1] - 1)


def fitted(data, settings=ONE, most_steps=80):
    member, _ = Trained.on(data, settings, most_steps).member(data)
    return esn_core.from_bytes(esn_core.to_bytes(Model.of(member, data.scaling)))


def awkward(seed, detrending):
    """A random network on two batches with holes, a held-out part, a sum and an integrator."""
    rng = np.random.default_rng(seed)
    tables = [rng.normal(size=(rows, 4)) for rows in (700, 45)]
    for table in tables:
        table[1:, 2:][rng.random((len(table) - 1, 2)) < 0.2] = np.nan
    data = TrainingSet([Record(t, np.arange(len(t)) // 15 % 3) for t in tables], 2)
    settings = TrainedSettings(
        inputs=((0, 2), (1, 0)), integrating=(False, True), accumulate=True, detrending=detrending
    )
    rows = training_rows(data, settings, Sums.learn(data, settings), without=1)
    units = (2, 19)[seed % 2]  # less and more than a block
    shapes = (units, 8), (5, 8 + units), (3, rows.features.shape[1])
    return Network(*(rng.normal(0, 0.1, shape) for shape in shapes)), rows


@pytest.mark.parametrize("detrending", [0.0, 0.3, 1.0])
@pytest.mark.parametrize("seed", [0, 1])
def test_sensitivities_match_finite_differences(seed, detrending):
    net, rows = awkward(seed, detrending)
    precisions, weights = np.array([2.0, 0.5]), net.flat()
    counted = rows.fitted[:, None] & ~np.isnan(rows.outputs)

    def errors(weights):
        return (net.shaped(weights).trace(rows)[1] * precisions)[counted]

    nudges = 1e-6 * np.eye(len(weights))
    J = np.column_stack([errors(weights + d) - errors(weights - d) for d in nudges]) / 2e-6
    curvature, gradient = net.normal(rows, net.run(rows)[1], precisions)
    np.testing.assert_allclose(curvature, J.T @ J, atol=1e-6 * np.abs(curvature).max())
    np.testing.assert_allclose(gradient, J.T @ errors(weights), atol=1e-6 * np.abs(gradient).max())
    assert net.squares(rows) @ precisions**2 == pytest.approx(errors(weights) @ errors(weights))


@pytest.mark.parametrize("length", [90, 175])  # stretches begin within records, and with one
@pytest.mark.parametrize("detrending", [0.0, 0.3])
def test_stretches_join_to_the_slopes_of_one_pass(monkeypatch, length, detrending):
    net, rows = awkward(1, detrending)
    net.A[0, 0] = 0.999  # a memory that outlasts them
    rows = rows._replace(begins=np.array([0, 372, 745]))
    whole = net.normal(rows, net.run(rows)[1], np.ones(2))
    monkeypatch.setattr("esn_core._trained._network._STRETCH_ROWS", length)
    stretches = net.run(rows)[1]
    assert len(stretches) in (4, 8)
    for joined, wanted in zip(net.normal(rows, stretches, np.ones(2)), whole, strict=True):
        np.testing.assert_allclose(joined, wanted, atol=1e-5 * np.abs(wanted).max())


def test_a_sketch_keeps_the_gradient_and_about_the_curvature():
    net, rows = awkward(0, 1.0)
    exact, gradient = net.normal(rows, net.run(rows)[1], np.ones(2))
    sketched, same = net.normal(rows, net.run(rows)[1], np.ones(2), cells=3 * 12 * len(gradient))
    np.testing.assert_array_equal(same, gradient)
    assert 0.01 < np.linalg.norm(sketched - exact) / np.linalg.norm(exact) < 0.3


def test_memory_does_not_grow_with_rows_times_weights():
    net, rows = awkward(1, 0.0)
    long = {name: np.concatenate([getattr(rows, name)] * 100) for name in ("inputs", "outputs")}
    long |= {"fitted": np.tile(rows.fitted, 100), "begins": np.array([0, len(long["inputs"])])}
    net.normal(rows, net.run(rows)[1], np.ones(2))
    tracemalloc.start()
    rows = rows._replace(**long)
    net.normal(rows, net.run(rows)[1], np.ones(2))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.03 * 8 * len(long["inputs"]) * len(net.flat())


def test_the_member_computes_what_was_trained():
    batches = [np.column_stack([steps(90, k), steps(90, 9 + k), np.zeros(90)]) for k in range(20)]
    for table in batches:
        table[:, 2] = np.tanh(table[:, 0]).cumsum() / 9 + ringing(table[:, 1])
    data = dataset(*batches, washout=0)
    settings = replace(ONE, inputs=((1, 3), (0, 1)), integrating=(True,), accumulate=True)
    trained = Trained.on(data, settings, 5)
    rows = training_rows(data, settings, trained.sums, None)
    expected = (trained.network.trace(rows)[1] + rows.outputs)[:90]
    form = trained.member(data)[0].form
    inputs, measured = np.hsplit(data.tables[0], [2])
    measured = np.where(np.arange(90)[:, None], np.nan, measured)
    outputs = replace(form, K=0 * form.K).run(inputs, measured)
    np.testing.assert_allclose(outputs, expected, atol=1e-10)


@pytest.mark.parametrize("subspace", [False, True])
def test_with_no_units_it_finds_a_linear_plants_poles(subspace):
    u = steps(600)
    data = dataset(np.column_stack([u, ringing(u)]))
    trained = Trained.on(data, replace(ONE, units=0, subspace=subspace), 60)
    poles = np.sort_complex(np.linalg.eigvals(trained.network.A))
    np.testing.assert_allclose(poles, np.sort_complex(np.roots([1, -1.4, 0.6])), atol=1e-6)
    assert trained.member(data)[0].family == "linear"


def test_a_linear_model_stays_stable_where_growth_would_fit_better():
    u = steps(300)
    data = dataset(np.column_stack([u, 1.01 ** np.arange(300) + u]))
    trained = Trained.on(data, replace(ONE, units=0), 40)
    assert np.abs(np.linalg.eigvals(trained.network.A)).max() < 1


def test_sparse_measurements_a_dead_time_and_saturation():
    def plant(u):
        return np.minimum(lfilter([0.3], [1, -0.7], np.tanh(2 * np.r_[[u[0]] * 30, u[:-30]])), 0.5)

    u, new = steps(1500), steps(400, 1)
    y = np.where(np.arange(1500) % 50 < 25, plant(u), np.nan)
    settings = replace(ONE, states=1, subspace=False, inputs=((0, 30),))
    outputs = fitted(dataset(np.column_stack([u, y]), washout=60), settings).predict(new)[:, 0]
    assert outputs.max() == pytest.approx(0.5)
    np.testing.assert_allclose(outputs[60:], plant(new)[60:], atol=0.01)


def test_a_warm_up_finds_a_slow_state_and_pieces_equal_one_go():
    def plant(u):
        return lfilter([0.02], [1, -0.98], np.tanh(2 * u))

    u, new = steps(3000, hold=40), np.r_[np.ones(200), steps(300, 1)]
    noise = np.random.default_rng(0).normal(0, 0.005, 3000)
    model = fitted(dataset(np.column_stack([u, plant(u) + noise])), replace(ONE, states=1))
    truth, new = plant(new)[200:], new[200:]
    primed = model.simulate(new, warmup=truth[:30]).outputs[:, 0]
    assert np.abs(primed - truth)[30:].max() < 0.02 < 0.2 < abs(model.predict(new)[30] - truth[30])
    first = model.simulate(new[:17], warmup=truth[:17])
    rest = model.simulate(new[17:], warmup=truth[17:30], state=first.state)
    np.testing.assert_array_equal(rest.outputs[:, 0], primed[17:])


def test_a_soft_sensor_follows_a_disturbance():
    u, drift = steps(2000), np.sin(np.arange(2000) / 150)
    y = ringing(u) + drift
    data = dataset(np.column_stack([u, y]))
    model = fitted(data, replace(ONE, detrending=0.5, use_measured=True))
    assert np.abs(model.simulate(u, use_measured=y).outputs[50:, 0] - y[50:]).max() < 0.03


def test_a_batch_starts_from_its_first_output():
    def batch(seed):
        u, first = steps(50, seed), np.random.default_rng(seed).uniform(1, 3)
        return np.column_stack([u, first * 0.97 ** np.arange(50) + ringing(u)])

    model = fitted(dataset(*map(batch, range(30)), washout=0), replace(ONE, states=3, units=0))
    u, y = batch(99).T
    assert np.abs(model.simulate(u, warmup=y[:1]).outputs[1:, 0] - y[1:]).max() < 0.2


def test_the_last_rows_of_a_training_set_keep_a_washout():
    u = steps(1000)
    last = dataset(np.column_stack([u, ringing(u)])).last(300)
    np.testing.assert_array_equal(last.records[0].table[:, 0], u[700:])
    assert last.records[0].stretches == [(0, 20, UNFITTED), (20, 300, 0)]


def test_a_whole_ridge_does_not_round_the_direct_ridge_down():
    u = steps(300)
    fits = (esn_core.ESN(n_units=5, ridge=ridge, direct_ridge=0.5) for ridge in (1, 1.0))
    np.testing.assert_array_equal(*(esn.fit(u, ringing(u)).predict(u) for esn in fits))


def test_more_units_change_nothing_until_they_are_trained():
    u = steps(600)
    data = dataset(np.column_stack([u, np.sin(3 * ringing(u))]))
    narrow = Trained.on(data, replace(ONE, units=1), 30)
    wide = narrow.widened(4)
    assert wide.error(data) == pytest.approx(narrow.error(data))
    assert wide.further(data, 60).error(data) < narrow.further(data, 60).error(data) - np.log(2)
