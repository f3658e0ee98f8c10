import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from esn_core import ESN, DivergenceWarning


def plant(rows=800, seed=0):
    u = np.random.default_rng(seed).uniform(-1, 1, (rows // 10, 1)).repeat(10, axis=0)
    y = np.zeros(rows)
    for t in range(1, rows):
        y[t] = 0.8 * y[t - 1] + 0.2 * np.tanh(2 * u[t, 0])
    return u, 300 + 5 * y


def small(**settings):
    return ESN(**{"n_units": 40, "washout": 30, "ridge": 1e-5} | settings)


def test_defaults_learn_a_plant_and_start_without_measurements():
    u, y = plant(seed=1)
    error = ESN().fit(*plant(2000)).predict(u) - y
    assert np.sqrt(np.mean(error[30:] ** 2)) < 0.01 * y.std()
    assert np.abs(error).max() < 2 * y.std()


@pytest.mark.parametrize("seed", range(5))
def test_running_in_pieces_equals_running_in_one_go(seed):
    rng = np.random.default_rng(seed)
    u, y = plant(1200)
    esn = small(input_lags=3, output_lags=2, direct_ridge=1e-2).fit(u, y)
    cuts = [0, *sorted(rng.integers(0, 90, 4)), 700, 700, 1200]
    state, pieces = None, []
    for a, b in zip(cuts, cuts[1:], strict=False):  # noqa: RUF007
        run = esn.simulate(u[a:b], warmup=y[a : min(b, 50)], state=state)
        state = run.state
        pieces.append(run.outputs)
    np.testing.assert_array_equal(np.concatenate(pieces), esn.simulate(u, warmup=y[:50]).outputs)


def test_a_state_can_be_used_twice():
    u, y = plant()
    esn = small().fit(u, y)
    state = esn.simulate(u[:100]).state
    first, second = (esn.simulate(u[100:], state=state).outputs for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_no_row_sees_its_own_measurement():
    u, y = plant()
    esn = small(output_lags=2).fit(u, y)
    for row in (0, 1, 7):
        changed = y[:20] + (np.arange(20) == row)
        a, b = (esn.simulate(u[:20], use_measured=m).outputs for m in (y[:20], changed))
        np.testing.assert_array_equal(a[: row + 1], b[: row + 1])
        assert a[row + 1] != b[row + 1]


def test_warmup_sets_the_phase_of_an_oscillator():
    wave = np.sin(np.arange(1000) / 4)
    esn = small(ridge=1e-9).fit(None, wave[:600])
    for start in (700, 707, 713):
        run = esn.simulate(warmup=wave[start - 100 : start], steps=80)
        np.testing.assert_allclose(run.outputs[100:], wave[start : start + 80], atol=1e-3)


def test_a_seed_fixes_everything_and_a_second_fit_starts_afresh():
    u, y = plant()
    first = small(noise=1e-3).fit(u, y).predict(u)
    np.testing.assert_array_equal(small(noise=1e-3).fit(*plant(seed=5)).fit(u, y).predict(u), first)
    assert (small(noise=1e-3, random_state=1).fit(u, y).predict(u) != first).all()
    assert (small().fit(u, y).predict(u) != first).all()


def test_state_never_crosses_between_batches():
    (u1, y1), (u2, y2) = plant(300), plant(120, seed=1)
    forward = small(washout=0).fit([u1, u2], [y1, y2]).predict([u1, u2])
    backward = small(washout=0).fit([u2, u1], [y2, y1]).predict([u1, u2])
    assert [len(batch) for batch in forward] == [300, 120]
    np.testing.assert_allclose(np.concatenate(forward), np.concatenate(backward), atol=1e-5)


@pytest.mark.parametrize("n_units", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("radius", [0.0, 0.9])
def test_tiny_reservoirs_give_finite_results(n_units, radius):
    u, y = plant()
    esn = small(n_units=n_units, spectral_radius=radius).fit(u, y)
    assert np.isfinite(esn.predict(u)).all()


@pytest.mark.parametrize("ridge", [0.0, 1e-22, 1e-8])
def test_collinear_states_and_constant_columns_are_harmless(ridge):
    u, y = plant()
    inputs = np.hstack([u, u, np.full_like(u, 0.1)])
    outputs = np.column_stack([y, np.full_like(y, 7.0)])
    esn = small(
        ridge=ridge,
        direct_ridge=ridge,
        feedback_scale=0,
        output_lags=0,
        spectral_radius=0,
        leak_rate=0.2,
    )
    predicted = esn.fit(inputs, outputs).predict(inputs)
    assert np.abs(predicted - outputs)[100:].max() < 0.05
    inputs[:, 2] = 50  # an effect that was never seen is not made up
    np.testing.assert_array_equal(esn.predict(inputs), predicted)


def test_no_units_is_an_arx_model():
    u = np.random.default_rng(0).normal(size=400)
    y = np.zeros(400)
    for t in range(2, 400):
        y[t] = 1.5 * y[t - 1] - 0.7 * y[t - 2] + u[t] + 0.5 * u[t - 1] + 2
    esn = small(n_units=0, input_lags=2, output_lags=2, ridge=1e-12).fit(u, y)
    np.testing.assert_allclose(esn.simulate(u, warmup=y[:5]).outputs[5:], y[5:], atol=1e-8)


def test_unmeasured_outputs_are_skipped():
    u, y = plant(2000)
    sparse = np.column_stack([y, np.where(np.arange(2000) % 7 == 0, -y, np.nan)])
    predicted = small(ridge=1e-3).fit(u, sparse).predict(u)
    assert np.abs(predicted - np.column_stack([y, -y]))[50:].mean() < 0.05 * y.std()


def test_a_diverging_run_is_bounded_and_says_so():
    esn = ESN(n_units=0, washout=1, ridge=1e-12).fit(None, 1.05 ** np.arange(50))
    with pytest.warns(DivergenceWarning, match="diverged at row"):
        run = esn.simulate(warmup=[1.0], steps=100_000)
    assert 50 < run.diverged < 150
    assert np.abs(run.outputs).max() < 250


def test_dataframe_columns_are_matched_by_name():
    u, y = plant()
    frame = pd.DataFrame({"a": u[:, 0], "b": np.roll(u[:, 0], 3), "y": y})
    esn = small().fit(frame[["a", "b"]], frame[["y"]])
    np.testing.assert_array_equal(esn.predict(frame[["y", "b", "a"]]), esn.predict(frame))
    np.testing.assert_array_equal(
        esn.predict(frame.rename(columns=" {} ".format)), esn.predict(frame)
    )
    fed = esn.simulate(frame, use_measured=True).outputs
    np.testing.assert_array_equal(fed, esn.simulate(frame, warmup=y).outputs)
    with pytest.raises(ValueError, match="lack the column 'b'"):
        esn.predict(frame[["a"]])


def test_works_with_scikit_learn():
    u, y = plant()
    assert clone(small(leak_rate=0.4)).get_params() == small(leak_rate=0.4).get_params()
    grid = {"esn__ridge": np.array([1e-5, 1e5]), "esn__n_units": np.array([20, 30])}
    pipeline = make_pipeline(StandardScaler(), small())
    search = GridSearchCV(pipeline, grid, cv=TimeSeriesSplit(2)).fit(u, y)
    assert search.best_params_["esn__ridge"] == 1e-5
    assert search.score(u, y) > 0.98
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(u), search.predict(u))
    with pytest.raises(NotFittedError):
        small().predict(u)


U, Y = plant(200)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: small().fit([U, U[:30]], [Y, Y[:30]]), "Batch 1 has 30 rows but washout is 30"),
        (lambda: small().fit(U[:150], Y), "inputs have 150 rows but the outputs 200"),
        (lambda: small().fit(np.where(U > 0, np.nan, U), Y), "inputs hold nan in row"),
        (lambda: small().fit(U, Y * np.nan), "no value after the washout"),
        (lambda: small(leak_rate=2).fit(U, Y), "leak_rate must be a number from 0 to 1, not 2"),
        (lambda: small(n_units=10**6).fit(U, Y), "n_units must be a whole number"),
        (lambda: small(feedback_scale=0).fit(None, Y), "needs feedback_scale"),
        (lambda: small().fit(U, Y).predict(np.ones((5, 3))), "3 columns but the model has 1"),
        (lambda: small().fit(U, Y).predict(U * np.inf), "finite value"),
        (lambda: small().fit(U, Y).simulate(U[:5], warmup=Y), "must cover the warm-up"),
        (lambda: small().fit(U, Y).simulate(steps=5), "needs inputs"),
        (
            lambda: small().fit(U, Y).simulate(U, state=small().fit(U, -Y).simulate(U).state),
            "of this same model",
        ),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
