import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from studies._methods.baselines import _fnn
from studies._methods.baselines._fnn import Perceptron, cut, fit_fnn, jacobian, residuals
from studies._methods.baselines._lstm import (
    BRIEF,
    LONG,
    WASHOUT,
    _draw,
    _lanes,
    fit_lstm,
    learning_rates,
)
from studies._methods.baselines._network import Encoding, NeuralModel

SHAPE = {"hidden": 6, "input_lags": 1, "output_lags": 1, "seed": 0}


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(params=["fnn", "lstm"])
def fit(request):
    if request.param == "fnn":
        return partial(fit_fnn, **SHAPE, epochs=30)
    pytest.importorskip("optax")
    return partial(fit_lstm, **SHAPE, epochs=60, tuned=True)


def record(seed, rows=400):
    """A saturating input through a lag, in units far from 1."""
    u = np.repeat(np.random.default_rng(seed).uniform(-1, 1, rows // 5), 5)[:, None]
    return 50 + 10 * u, 3000 + 1000 * lfilter([0.2], [1, -0.8], np.tanh(2 * u), axis=0)


def free_run_error(network, warmup=20):
    u, y = record(9)
    shown = np.where(np.arange(len(y))[:, None] < warmup, y, np.nan)
    return np.sqrt(np.mean((network.simulate(u, shown) - y)[warmup:] ** 2)) / y.std()


@pytest.mark.parametrize("horizon", [1, 40])
def test_learns_a_nonlinear_plant(fit, horizon):
    # The best linear model has an error of about 0.17.
    assert free_run_error(fit([record(0)], [record(1)], horizon=horizon)) < 0.08


def test_learns_from_sparse_measurements(fit):
    u, y = record(0)
    y[np.arange(400) % 4 > 0] = np.nan
    assert free_run_error(fit([(u, y)], [])) < 0.12


def test_seed_fixes_the_network(fit):
    first, again, other = (free_run_error(fit([record(0)], [], seed=s)) for s in (1, 1, 2))
    assert first == again != other


def test_validation_picks_the_weights_and_is_not_learned(fit):
    u, y = record(1)
    contrary = fit([record(0)], [(u, 6000 - y)])
    assert free_run_error(contrary) > 2 * free_run_error(fit([record(0)], [(u, y)]))
    assert contrary.encoding.output_mean == pytest.approx(record(0)[1].mean())


def test_a_measurement_acts_only_on_later_rows(fit):
    network, (u, y) = fit([record(0)], [], epochs=5), record(2, 50)
    changed = y.copy()
    changed[30] += 500
    before, after = network.simulate(np.array([u, u]), np.array([y, changed]))
    np.testing.assert_array_equal(before[:31], after[:31])
    assert before[31] != after[31]
    np.testing.assert_allclose(network.simulate(u, changed), after)


def test_forecasts_a_pure_series_of_two_outputs(fit):
    angle = 0.3 * np.arange(300)
    u, y = np.empty((300, 0)), np.column_stack([np.sin(angle), 1e-6 * np.cos(angle)])
    shown = np.where(angle[:40, None] < 6, y[:40], np.nan)
    found = fit([(u, y)], [], output_lags=2).simulate(u[:40], shown)
    assert np.abs((found - y[:40])[20:] / [1, 1e-6]).max() < 0.1


def test_paper_lstm_remembers_from_the_start_of_unequal_batches():
    pytest.importorskip("optax")
    batches = [record(seed, rows) for seed, rows in enumerate([150, 100, 120, 5])]
    network = fit_lstm(batches, [], **SHAPE | {"output_lags": 0})
    assert free_run_error(network, warmup=0) < 0.15  # A static map has an error of about 0.7.


def test_more_updates_fit_a_clean_record_better():
    pytest.importorskip("optax")
    brief, long = (
        free_run_error(fit_lstm([record(0)], [], **SHAPE, epochs=20, updates=updates, tuned=True))
        for updates in (BRIEF, LONG)
    )
    assert long < brief / 2


def test_lstm_windows_cover_the_record_but_never_start_unprimed():
    train = [record(0, 1200)]
    lanes = _lanes(Encoding.learn(train, 1, 5), train, whole=False)
    lanes, lane, rows = _draw(lanes, (2000,), 40, np.random.default_rng(0))
    assert rows.min() == WASHOUT + 5
    assert len(set(zip(np.repeat(lane, 40), rows.ravel(), strict=True))) == 1200 - WASHOUT - 5


def test_paper_schedule():
    rates = learning_rates(None, 200, tuned=False)
    assert rates[[0, 99, 100, 199]] == pytest.approx([0.005, 0.005, 0.001, 0.001])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hidden": 0}, "hidden is 0"),
        ({"horizon": 0}, "horizon is 0"),
        ({"input_lags": 0, "output_lags": 0}, "nothing to read"),
    ],
)
def test_bad_settings(fit, options, message):
    with pytest.raises(ValueError, match=message):
        fit([record(0)], [], **options)


def test_unmeasured_output_is_refused(fit):
    with pytest.raises(ValueError, match="never measured"):
        fit([(np.ones((9, 1)), np.full((9, 1), np.nan))], [])


def test_without_jax_the_error_names_the_extra():
    code = (
        "import sys; sys.modules['jax'] = None\n"
        "from studies._methods.baselines._lstm import fit_lstm\n"
        f"fit_lstm([], [], **{SHAPE})"
    )
    stderr = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert stderr.splitlines()[-1].startswith("ImportError")
    assert "pip install" in stderr.splitlines()[-1]
    assert "esn-studies[lstm]" in stderr.splitlines()[-1]


def random_case(input_lags, output_lags):
    rng = np.random.default_rng(0)
    u, y = rng.normal(size=(2, 30, 2))
    y[rng.random(y.shape) < 0.3] = np.nan
    encoding = Encoding.learn([(u, y)], input_lags, output_lags)
    layers = Perceptron(0.5 * rng.normal(size=(encoding.width + 1, 3)), rng.normal(size=(4, 2)))
    return u, y, encoding, layers


@pytest.mark.parametrize(("output_lags", "length"), [(0, 1), (2, 1), (1, 4), (3, 7)])
def test_jacobian_matches_finite_differences(output_lags, length):
    u, y, encoding, layers = random_case(2, output_lags)
    runs = cut(encoding, [(u, y)], length, np.random.default_rng(0))
    found = jacobian(layers, runs)
    expected = [
        (residuals(layers.moved(step), runs) - residuals(layers.moved(-step), runs)) / 2e-6
        for step in 1e-6 * np.eye(found.shape[1])
    ]
    np.testing.assert_allclose(found.T, expected, atol=1e-6)


def test_simulate_matches_a_naive_loop():
    u, y, encoding, layers = random_case(2, 2)
    mean, scale = np.nanmean(y, axis=0), np.nanstd(y, axis=0)
    scaled, fed, expected = (u - u.mean(axis=0)) / u.std(axis=0), [encoding.initial] * 2, []
    for t in range(len(y)):
        z = np.r_[scaled[t], scaled[max(t - 1, 0)], fed[-1], fed[-2], 1]
        expected.append(np.r_[np.tanh(z @ layers.first), 1] @ layers.second * scale + mean)
        fed.append((np.where(np.isnan(y[t]), expected[-1], y[t]) - mean) / scale)
    np.testing.assert_allclose(NeuralModel(encoding, layers).simulate(u, y), expected)


def test_long_record_is_sampled():
    train = [record(0, 100_000)]
    runs = cut(Encoding.learn(train, 1, 1), train, 20, np.random.default_rng(0))
    assert runs.targets.size == pytest.approx(_fnn.MAX_CELLS, rel=0.01)
    assert free_run_error(fit_fnn(train, [], **SHAPE, epochs=30)) < 0.02


def test_free_run_training_removes_the_bias_of_output_noise():
    u, y = record(0, 2000)
    noisy = [(u, y + np.random.default_rng(1).normal(0, 0.4 * y.std(), y.shape))]
    one_step, free = (free_run_error(fit_fnn(noisy, [], **SHAPE, horizon=h)) for h in (1, 50))
    assert free < one_step / 2
