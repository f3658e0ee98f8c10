from itertools import combinations_with_replacement

import numpy as np
import pytest

import studies
from esn_core import Record, TrainingSet
from studies._methods.baselines._polynomial import (
    PolynomialFit,
    expand,
    forward_regression,
    terms_of,
)

PARAMS = {
    **{"degree": 3, "power": 1, "products": 100, "kept": 100, "spacing": 1, "delay": 0},
    **{"input_lags": 2, "output_lags": 1, "feedback": 1},
    **{"ridge": 1e-10, "linear_ridge": 1e-10, "smoothing": 1.0},
}


def plant(rows=400, seed=0):
    u, y = np.random.default_rng(seed).uniform(0, 1, rows), np.full(rows, 0.5)
    for t in range(1, rows):
        y[t] = 0.5 * y[t - 1] + 0.4 * u[t] * u[t - 1] - 0.2 * u[t] * y[t - 1] ** 2 + 0.1
    return np.column_stack([u, 300 + 10 * y])


def training_set(table, parts=None):
    return TrainingSet([Record(table, np.zeros(len(table), int) if parts is None else parts)], 1)


def test_the_terms_are_all_products_of_the_spaced_and_delayed_lags():
    data = training_set(plant())
    terms = terms_of(data, (4,), PARAMS | {"spacing": 3, "delay": 1, "power": 4})
    values, (u, y) = np.empty((1, terms.size)), data.tables[0].T
    expand(terms, data.tables[0], 20, values)
    signals = [u[16], y[19], u[13]]
    products = [np.prod(c) for d in range(4) for c in combinations_with_replacement(signals, d)]
    np.testing.assert_allclose(values[0], products + [signal**4 for signal in signals])


def test_forward_regression_adds_the_best_term_each_time():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 9)) @ rng.normal(size=(9, 9))
    y, chosen = x @ rng.normal(size=9), [0, 1]

    def fitted(terms):
        return np.linalg.lstsq(x[:, terms], y)

    for _ in range(3):
        chosen.append(min(set(range(9)) - set(chosen), key=lambda k: fitted([*chosen, k])[1][0]))
    weights = forward_regression(x.T @ x, x.T @ y, 2, 3)
    assert np.count_nonzero(weights) == 5
    np.testing.assert_allclose(weights[chosen], fitted(chosen)[0])


@pytest.mark.parametrize("smoothing", [1.0, 5.0])
def test_a_polynomial_plant_is_recovered_and_runs_see_no_later_output(smoothing):
    model = PolynomialFit(training_set(plant()), (0,), PARAMS | {"smoothing": smoothing}).model()
    table = plant(100, seed=1)
    hidden = table.copy()
    hidden[30:, 1] = -1.0
    (run,) = model.free_runs(hidden, np.array([30]), 80, warmup=5)
    np.testing.assert_allclose(run[:70], table[30:, 1:], atol=1e-6)
    assert np.isnan(run[70:]).all()


def test_a_fold_that_is_left_out_is_not_learned():
    table, parts = plant(), np.repeat([0, -1, 1], [200, 10, 190])
    table[210:, 1] = table[210:, 1][::-1].copy()
    fit, new = PolynomialFit(training_set(table, parts), (0,), PARAMS), plant(50, seed=1)
    clean, spoilt = (fit.model(part).free_runs(new, np.array([5]), 45)[0] for part in (1, None))
    assert np.abs(clean - new[5:, 1:]).max() < 1e-6 < 0.1 < np.abs(spoilt - new[5:, 1:]).max()


def test_sparse_outputs_are_fitted_where_they_are_measured():
    u = np.random.default_rng(0).uniform(-1, 1, 300)
    y = np.column_stack([u * np.roll(u, 1), u**3])
    table = np.column_stack([u, np.where(np.arange(300)[:, None] % [1, 5] == 0, y, np.nan)])
    model = PolynomialFit(training_set(table), (0,), PARAMS | {"feedback": 0}).model()
    np.testing.assert_allclose(model.free_runs(table, np.array([9]), 90, 2)[0], y[9:99], atol=1e-8)


def test_it_solves_narma10_which_is_a_polynomial():
    with studies.Runner(workers=1, progress=False) as runner:
        choices = studies.Choices(trials=24)
        found = studies.compare(runner, "narma10", methods=["polynomial"], seeds=1, choices=choices)
    assert found.methods["polynomial"][0]["unseen"]["nrmse"]["y"] < 1e-4
