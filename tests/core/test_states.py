"""Users' own matrices, against the update equation in plain NumPy."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

import esn_core
from esn_core import ESN, Reservoir, _states, memory_capacity


def matrices(n, density, n_inputs=2, radius=0.8, seed=0):
    rng = np.random.default_rng(seed)
    w = rng.normal(size=(n, n)) * (rng.random((n, n)) < density) * radius / np.sqrt(n * density)
    return w, rng.uniform(-1, 1, (n, n_inputs)), rng.uniform(-0.3, 0.3, n)


def noise(rows, columns=2):
    return np.random.default_rng(1).uniform(-1, 1, (rows, columns))


def loop(w, w_in, bias, leak_rate, inputs):
    x, states = np.zeros(len(w)), []
    for u in inputs:
        x = (1 - leak_rate) * x + leak_rate * np.tanh(w @ x + w_in @ u + bias)
        states.append(x)
    return np.array(states)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize(("n", "density"), [(1, 1), (5, 1e-9), (16, 1), (37, 0.1), (70, 0.6)])
def test_states_follow_the_equation_with_the_given_weights(n, density, form):
    w, w_in, bias = matrices(n, density)
    reservoir = Reservoir.from_matrices(form(w), form(w_in), leak_rate=0.4, bias=bias)
    states = reservoir.states(u := noise(200))
    np.testing.assert_allclose(states, loop(w, w_in, bias, 0.4, u), atol=1e-14, rtol=0)
    np.testing.assert_array_equal(reservoir.dense(), w)
    np.testing.assert_array_equal(reservoir.states(u[90:], initial=states[89]), states[90:])
    np.testing.assert_array_equal(reservoir.states([u[:9], u[:50]])[1], states[:50])


@pytest.mark.parametrize(("n", "density"), [(41, 1.0), (150, 0.2)])
@pytest.mark.parametrize(("leak_rate", "forgets"), [(0.9, True), (0.002, False)])
def test_pieces_side_by_side_equal_one_run(n, density, leak_rate, forgets, monkeypatch):
    monkeypatch.setattr(_states, "_LEAST_LINKS", 0)
    if forgets:
        monkeypatch.delattr(_states, "_row_by_row")
    (w, w_in, bias), u = matrices(n, density), noise(3007)
    expected = loop(w, w_in, bias, leak_rate, u)
    reservoir = Reservoir.from_matrices(w, w_in, leak_rate=leak_rate, bias=bias)
    states = reservoir.states(u[5:], initial=expected[4])
    np.testing.assert_allclose(states, expected[5:], atol=3e-14, rtol=0)


def test_an_input_that_latches_is_never_forgotten(monkeypatch):
    monkeypatch.setattr(_states, "_LEAST_LINKS", 0)
    u = np.r_[1.0, np.zeros(4000)]  # all later pieces agree with each other on x = 0
    states = Reservoir.from_matrices([[3.0]], [1.0]).states(u)
    np.testing.assert_allclose(states[20:], np.tanh(3 * states[19:-1]))
    assert states[-1] > 0.99


def test_a_random_reservoir_is_that_of_an_esn():
    u = noise(300)
    fitted = ESN(n_units=60, output_lags=0, random_state=3).fit(u, u[:, 0]).weights_
    reservoir = Reservoir.random(60, 2, seed=3)
    np.testing.assert_allclose(reservoir.dense(), fitted.w)
    np.testing.assert_allclose(reservoir.w_in, fitted.w_in * u.std(axis=0))
    radius = np.abs(np.linalg.eigvals(fitted.w)).max()
    assert (reservoir.spectral_radius, 0.9) == pytest.approx((radius, radius), rel=0.01)


@pytest.mark.parametrize("density", [0.1, 1.0])
def test_an_esn_on_given_matrices_is_a_ridge_regression_on_their_states(density, tmp_path):
    (w, w_in, bias), u = matrices(50, density), 2 + noise(500)
    y = 7 + u[:, 0] * np.roll(u[:, 1], 1)
    reservoir = Reservoir.from_matrices(sparse.csr_array(w), w_in, leak_rate=0.7, bias=bias)
    esn = clone(ESN(reservoir=reservoir, ridge=1e-3, washout=20)).fit(u, y)
    features = np.column_stack([loop(w, w_in, bias, 0.7, u), np.ones(500)])
    fitted = features[20:]
    readout = np.linalg.solve(fitted.T @ fitted + 1e-3 * np.eye(51), fitted.T @ y[20:])
    np.testing.assert_allclose(esn.predict(u), features @ readout, rtol=1e-7)
    np.testing.assert_array_equal(esn.transform(u), reservoir.states(u))
    np.testing.assert_array_equal(esn.weights_.w, w)
    np.testing.assert_array_equal(esn.weights_.w_in, w_in)
    esn.save(tmp_path / "own.esn")
    for copy in (esn_core.load(tmp_path / "own.esn"), pickle.loads(pickle.dumps(esn))):
        np.testing.assert_array_equal(copy.predict(u), esn.predict(u))
    form = esn.model_.members[0].form.run(u[:30], np.full((30, 1), np.nan))
    np.testing.assert_allclose(form[:, 0], esn.predict(u[:30]))


def test_given_feedback_weights_forecast_a_series():
    w, w_feedback, bias = matrices(40, 0.2, n_inputs=1)
    reservoir = Reservoir.from_matrices(w, None, bias=bias, w_feedback=w_feedback)
    wave = np.sin(np.arange(700) / 4)
    esn = ESN(reservoir=reservoir).fit(None, wave[:600])
    run = esn.simulate(warmup=wave[:600], steps=100)
    np.testing.assert_allclose(run.outputs[600:], wave[600:], atol=1e-3)
    np.testing.assert_array_equal(esn.weights_.w_feedback, w_feedback)


@pytest.mark.parametrize("units", [2, 20])
def test_a_delay_line_recalls_one_row_fewer_than_it_has_units(units):
    line = Reservoir.from_matrices(sparse.eye_array(units, k=-1), np.eye(units, 1))
    recalled = memory_capacity(line, amplitude=0.01)
    np.testing.assert_allclose(recalled, np.arange(1, 2 * units + 1) < units, atol=0.003)


def test_one_linear_unit_has_a_geometric_memory():
    recalled = memory_capacity(
        Reservoir.from_matrices([[0.8]], [1]), delays=8, rows=100_000, amplitude=1e-3
    )
    np.testing.assert_allclose(recalled, (1 - 0.64) * 0.64 ** np.arange(1, 9), atol=0.005)


W, W_IN, _ = matrices(4, 1.0)
OWN, U = Reservoir.from_matrices(W, W_IN), noise(200)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Reservoir.from_matrices(W[:3], W_IN), r"w has shape \(3, 4\); give a square"),
        (lambda: Reservoir.from_matrices(sparse.eye_array(10**6), W_IN), "1 to 10,000 units"),
        (lambda: Reservoir.from_matrices(W, W_IN.T), r"w_in has shape \(2, 4\); give 4 rows"),
        (lambda: Reservoir.from_matrices(W * np.nan, W_IN), "values of w hold nan"),
        (lambda: Reservoir.from_matrices(sparse.csr_array(W * 1j), W_IN), "finite real numbers"),
        (lambda: Reservoir.from_matrices(W, W_IN, bias=W_IN), "give one number, or 4"),
        (lambda: Reservoir.from_matrices(W, W_IN, leak_rate=2), "leak_rate must be"),
        (lambda: Reservoir.from_matrices(W, W_IN, w_feedback=W_IN).states(U), "on a readout"),
        (lambda: OWN.states(U[:, 0]), "1 columns but w_in has 2"),
        (lambda: OWN.states(U * np.nan), "finite value"),
        (lambda: OWN.states(U, initial=[0, 0]), "initial has shape"),
        (lambda: ESN(reservoir=OWN).fit(U[:, 0], U), "1 inputs and 2 outputs, but w_in has 2"),
        (lambda: ESN(reservoir=OWN, leak_rate=0.2).fit(U, U), "leak_rate cannot change a given"),
        (lambda: ESN(reservoir=W).fit(U, U), "must come from Reservoir.from_matrices"),
        (lambda: memory_capacity(OWN, delays=0), "delays must be"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
