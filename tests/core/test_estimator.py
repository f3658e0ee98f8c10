import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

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


CANNOT_APPLY = {
    "check_methods_sample_order_invariance": "Rows are times, so their order matters.",
    "check_methods_subset_invariance": "A row's prediction depends on the rows before it.",
    "check_fit1d": "A vector is one input, which is the commonest case.",
    "check_fit2d_predict1d": "A vector is one input, so the error is about its columns.",
    "check_estimators_empty_data_messages": "Data with no input columns is a series.",
    "check_dtype_object": "It wants a TypeError; all bad data here is a ValueError.",
    "check_n_features_in_after_fitting": "It wants scikit-learn's wording; ours is tested below.",
}


@pytest.mark.filterwarnings("ignore::esn_core.DivergenceWarning")
@parametrize_with_checks(
    [ESN(n_units=20, washout=0, output_lags=0, ridge=1e-3, direct_ridge=1e-3)],
    expected_failed_checks=lambda estimator: CANNOT_APPLY,
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_score_pools_batches_and_passes_over_unmeasured_outputs():
    (u1, y1), (u2, y2) = plant(300, seed=1), plant(300, seed=2)
    esn = small().fit(*plant())
    predicted, y = np.concatenate(esn.predict([u1, u2])), np.concatenate([y1, y2])
    assert esn.score([u1, u2], [y1, y2]) == pytest.approx(r2_score(y, predicted))
    weights = np.arange(600.0)
    assert esn.score([u1, u2], [y1, y2], np.split(weights, 2)) == pytest.approx(
        r2_score(y, predicted, sample_weight=weights)
    )
    sparse = np.where(np.arange(300) % 3 == 0, y1, np.nan)
    assert esn.score(u1, sparse) == pytest.approx(r2_score(y1[::3], predicted[:300:3]))


def test_a_search_over_batches_chooses_the_better_ridge():
    inputs, outputs = zip(*(plant(200 + 10 * seed, seed) for seed in range(4)), strict=True)
    search = GridSearchCV(small(), {"ridge": [1e5, 1e-3]}, cv=2).fit(list(inputs), list(outputs))
    assert search.best_params_ == {"ridge": 1e-3}
    assert search.best_score_ > 0.9


def test_a_series_is_scored_by_its_forecast_after_the_washout():
    wave = np.sin(np.arange(900) / 4)
    esn = small(ridge=1e-9, washout=100).fit(None, wave[:600])
    assert esn.score(None, wave[700:]) > 0.999
    assert esn.score(None, np.r_[wave[700:800], -wave[800:]]) == pytest.approx(-3, abs=0.05)


def test_masked_and_missing_cells_are_unmeasured():
    u, y = plant()
    hidden = np.arange(len(y)) % 5 == 1
    masked, blank = (
        np.ma.array(np.where(hidden, -9999, y), mask=hidden),
        np.where(hidden, np.nan, y),
    )
    esn = small().fit(u, blank)
    for given in (masked, pd.Series(blank).astype("Float64")):
        np.testing.assert_array_equal(small().fit(u, given).predict(u), esn.predict(u))
        fed = [esn.simulate(u, use_measured=one).outputs for one in (given, blank)]
        np.testing.assert_array_equal(*fed)
        assert esn.score(u, given) == esn.score(u, blank)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("power", [-900, -531, 531, 900])  # 2⁵³¹ is 1e160
def test_the_size_of_the_values_changes_nothing(power):
    (u, y), factor = plant(), 2.0**power
    plain, scaled = small().fit(u, y), small().fit(u / factor, y * factor)
    np.testing.assert_array_equal(scaled.predict(u / factor), plain.predict(u) * factor)
    assert scaled.score(u / factor, y * factor) == plain.score(u, y)


@pytest.mark.parametrize(("input_lags", "output_lags"), [(1, 1), (3, 2), (2, 0)])
def test_the_weights_reproduce_the_states_and_predictions_in_numpy(input_lags, output_lags):
    u, y = plant(300)
    u, y = np.hstack([5 + 3 * u, np.roll(u, 2), 0 * u + 1]), np.column_stack([y, np.roll(-y, 1)])
    esn = small(input_lags=input_lags, output_lags=output_lags, ridge=1e-2, direct_ridge=1e-2)
    w = esn.fit(u, y).weights_
    x, fed, states, outputs = w.initial, w.initial_feedback, [], []
    for t in range(len(u)):
        lagged = u[np.maximum(t - np.arange(input_lags), 0)].ravel()
        x = x + w.leak_rate * (np.tanh(w.w @ x + w.w_in @ lagged + w.w_feedback @ fed + w.bias) - x)
        states.append(x)
        outputs.append(w.w_out @ x + w.direct_in @ lagged + w.direct_feedback @ fed + w.intercept)
        fed = np.r_[outputs[-1], fed][: len(fed)]
    np.testing.assert_allclose(esn.transform(u), states, atol=1e-9)
    np.testing.assert_allclose(esn.predict(u), outputs, rtol=1e-11)


def test_the_states_feed_another_readout_in_a_pipeline():
    (u, y), (new_u, new_y) = plant(), plant(seed=1)
    pipeline = make_pipeline(small(output_lags=0, leak_rate=0.3), Ridge(1e-3)).fit(u, y)
    assert r2_score(new_y[50:], pipeline.predict(new_u)[50:]) > 0.95
    assert [one.shape for one in pipeline[0].transform([u, u[:0]])] == [(800, 40), (0, 40)]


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
        (lambda: small().fit(U, Y).transform(np.ones((5, 3))), "3 columns but the model has 1"),
        (lambda: small().fit(U, Y).score(U, Y[:5]), r"shapes \[\(5, 1\)\], but the predictions"),
        (lambda: small().fit(U, Y).score(U, Y * np.nan), "No output is measured"),
        (lambda: small().fit(U, Y).predict(np.ma.masked_less(U, 0)), "finite value in every row"),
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
