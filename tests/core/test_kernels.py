"""The compiled loops against the model's equations, written out in plain NumPy."""

from dataclasses import replace

import numba
import numpy as np
import pytest

from esn_core import (
    UNFITTED,
    Model,
    Record,
    Reservoir,
    Settings,
    Training,
    TrainingSet,
    random_reservoir,
)
from esn_core._simd import WIDTH, load, store, tanh


def reference(member, table, n_inputs):
    """Predictions and features [x, 1, z] for a scaled table, from the member's initial state."""
    n, n_out, width = member.reservoir.n_units, len(member.readout), table.shape[1]
    x, offset = member.initial[:n], np.zeros(n_out)
    past = member.initial[n + n_out :].reshape(-1, width)
    signals = np.vstack([np.where(np.isnan(table[0]), past, table[0]), table])
    matrix, outputs, features = member.gain * member.reservoir.dense(), [], []
    for t in range(len(past), len(signals)):
        z = [1.0]
        for (column, lag, kind), gain in zip(member.taps, member.tap_gains, strict=True):
            now = signals[t - lag, column]
            z.append(gain * [now, now - signals[t - lag - 1, column], np.tanh(now)][kind])
        x = (1 - member.leak_rate) * x + member.leak_rate * np.tanh(matrix @ x + z @ member.drive)
        features.append(np.concatenate([x, z]))
        y = member.readout @ features[-1] + member.integrates * signals[t - 1, n_inputs:] + offset
        given = signals[t, n_inputs:]
        surprise = np.nan_to_num(given - y)
        offset = offset + member.tracking * surprise * (1 - member.integrates)
        taken = np.where(member.integrates, member.tracking or 1, 1)
        signals[t, n_inputs:] = y + taken * surprise - offset
        outputs.append(y)
    return np.array(outputs), np.array(features)


def plant(rows, seed=0):
    rng = np.random.default_rng(seed)
    u = rng.uniform(-1, 1, (rows, 2))
    y = np.zeros((rows, 2))
    for t in range(1, rows):
        y[t] = 0.7 * y[t - 1] + [np.tanh(u[t, 0]), 0.3 * u[t - 1, 1] ** 2]
    return np.hstack([u, y + rng.normal(0, 0.01, y.shape)])


def train(settings, table, parts=None):
    data = TrainingSet([Record(table, np.zeros(len(table), int) if parts is None else parts)], 2)
    return Training(settings, data), data


SETTINGS = [
    Settings(n_units=1, ridge=1e-2),
    Settings(n_units=5, ridge=1e-2, leak_rate=0.3),
    Settings(n_units=16, in_degree=16, ridge=1e-2, squash=True),
    Settings(n_units=37, in_degree=3, ridge=1e-2, input_lags=3, output_lags=2, direct_ridge=1.0),
    Settings(n_units=0, input_lags=2, output_lags=3, input_delays=(0, 4), ridge=1e-3),
    Settings(n_units=20, ridge=1.0, integrating=(True, False), input_weights=(1.0, 0.2)),
    Settings(n_units=50, ridge=1e-2, feedback_scale=0.0, tracking=0.3),
    Settings(n_units=20, ridge=1.0, integrating=(False, True), tracking=0.3),
]


@pytest.mark.parametrize("settings", SETTINGS)
def test_runs_match_a_numpy_loop(settings):
    table = plant(700)
    training, data = train(settings, table)
    model = Model.of(training.member(), data.scaling)
    shown = table.copy()
    shown[600:, 2:] = shown[40:55, 3] = np.nan
    expected, _ = reference(model.members[0], data.scaling.apply(shown), 2)
    expected = expected * data.scaling.spread[2:] + data.scaling.centre[2:]

    outputs = model.simulate(table[:, :2], warmup=shown[:600, 2:]).outputs
    np.testing.assert_allclose(outputs[1:], expected[1:], atol=1e-10)


@pytest.mark.parametrize("settings", SETTINGS[:5])
def test_readout_is_the_ridge_solution_on_the_reference_states(settings):
    table = plant(2500)  # more than one block
    training, data = train(settings, table)
    member = training.member()
    _, features = reference(member, data.tables[0], 2)
    n = settings.n_units
    ridges = [settings.ridge] * n + [min(settings.ridge, 1e-3)]
    ridges += [settings.direct_ridge or settings.ridge] * len(member.taps) * settings.direct
    x = features[:, : len(ridges)]
    expected = np.linalg.solve(x.T @ x + np.diag(ridges), x.T @ data.tables[0][:, 2:])
    np.testing.assert_allclose(member.readout[:, : len(ridges)], expected.T, atol=1e-7)


@pytest.mark.parametrize("warmup", [None, 0, 25])
@pytest.mark.parametrize("use_measured", [False, True])
def test_many_free_runs_equal_single_runs(warmup, use_measured):
    table = plant(300)
    training, data = train(replace(SETTINGS[3], settle=10), table)
    model = Model.of(training.member(), data.scaling)
    starts = np.array([30, 100, 101, 290])
    runs = model.free_runs(table, starts, 20, warmup, use_measured=use_measured)
    for start, run in zip(starts, runs, strict=True):
        first, end = 0 if warmup is None else start - warmup, min(start + 20, 300)
        shown = table[first : end if use_measured else start, 2:]
        if warmup == 0 and use_measured:  # only the first row is alike: `simulate` settles on it
            end = start + 1
        alone = model.simulate(table[first:end, :2], warmup=shown[: end - first]).outputs
        np.testing.assert_allclose(run[: end - start], alone[start - first :], atol=1e-12)
    assert np.isnan(runs[-1, 10:]).all()


@pytest.mark.parametrize("ridge", [1e-3, 1e-14])
def test_leaving_a_fold_out_equals_never_fitting_it(ridge):
    table, settings = plant(900), Settings(n_units=30, ridge=ridge, smoothing=3.0)
    parts = np.repeat([0, 1, 2], 300)
    folded = train(settings, table, parts)[0].member(without=1)
    direct = train(settings, table, np.where(parts == 1, UNFITTED, 0))[0].member()
    np.testing.assert_allclose(folded.readout, direct.readout, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("leak_rate", [0.01, 0.3, 1.0])
@pytest.mark.parametrize("ridge", [1e-9, 1e-7, 1e-5, 1e-2])
def test_single_precision_is_used_only_where_the_ridge_hides_it(ridge, leak_rate):
    settings = Settings(n_units=90, ridge=ridge, leak_rate=leak_rate, direct_ridge=1.0)
    exact, data = train(settings, table := plant(1500))
    members = exact.member(), Training(settings, data, single=True).member(rough=True)
    double, single = (
        Model.of(one, data.scaling).simulate(table[:, :2], use_measured=table[:, 2:]).outputs[100:]
        for one in members
    )
    assert (single != double).any() == (ridge * leak_rate > 1.5e-8)
    assert np.std(single - double) < 0.01 * np.std(double - table[100:, 2:])


def test_sparse_integrator_is_recovered_exactly():
    u = np.random.default_rng(0).normal(size=(600, 2))
    level = np.cumsum(0.5 * u[:, 0] - 0.2 * u[:, 1])
    table = np.column_stack([u, np.where(np.arange(600) % 15 == 0, level, np.nan)])
    settings = Settings(n_units=0, ridge=1e-12, output_lags=0, integrating=(True,))
    training, data = train(settings, table, np.repeat([UNFITTED, 0], [1, 599]))
    run = Model.of(training.member(), data.scaling).simulate(u, warmup=level[:1])
    np.testing.assert_allclose(run.outputs[1:, 0], level[1:], atol=1e-6)


@pytest.mark.parametrize(("kind", "error"), [(np.float64, 1e-15), (np.float32, 4e-7)])
def test_tanh_is_right_to_the_last_bits(kind, error):
    @numba.njit
    def apply(x, out):
        for i in range(0, len(x), WIDTH):
            store(out, i, tanh(load(x, i)))

    largest = float(np.finfo(kind).max) / 1e8
    sizes = np.concatenate([np.linspace(0, 25, 8000), np.geomspace(1 / largest, largest, 8000)])
    x = np.concatenate([sizes, -sizes]).astype(kind)
    apply(x, out := np.empty_like(x))
    np.testing.assert_allclose(out, np.tanh(x, dtype=float), rtol=error, atol=0)


@pytest.mark.parametrize(
    ("n_units", "in_degree"), [(1, 1), (2, 2), (5, 5), (60, 1), (60, 2), (60, 5), (120, 10)]
)
def test_spectral_radius_is_right_to_one_percent(n_units, in_degree):
    for seed in range(25):
        reservoir = random_reservoir(n_units, in_degree, seed)
        matrix = reservoir.dense()
        assert ((matrix != 0).sum(axis=1) == in_degree).all()
        exact = np.abs(np.linalg.eigvals(matrix)).max()
        assert reservoir.spectral_radius == pytest.approx(exact, rel=0.01)


def test_the_radius_of_a_matrix_with_fewer_links_than_blocks():
    w = np.zeros((400, 400))
    w[399, 399] = 1e-30
    assert 1e30 * Reservoir.from_matrices(w, np.ones(400)).spectral_radius == pytest.approx(1)


def test_a_mixture_carries_on_without_a_member_that_diverges():
    table = plant(400)
    training, data = train(Settings(n_units=0, ridge=1e-3), table)
    sound = training.member()
    readout = sound.readout.copy()
    readout[0, 3] = 1.1  # the first output feeds itself, and grows
    members = (sound, replace(sound, readout=readout))
    alone = Model.of(sound, data.scaling).predict(table[:, :2])

    model = Model(members, np.array([[0.9, 0.9], [0.1, 0.1]]), data.scaling)
    first = model.simulate(table[:200, :2])
    rest = model.simulate(table[200:, :2], state=first.state)
    assert (first.diverged, rest.diverged) == (None, None)
    whole = np.vstack([first.outputs, rest.outputs])
    np.testing.assert_allclose(whole[100:], alone[100:], atol=1e-12)
    np.testing.assert_array_equal(model.free_runs(table, [0], 400)[0], whole)

    with pytest.warns(RuntimeWarning, match="diverged"):
        assert replace(model, shares=model.shares[::-1]).simulate(table[:, :2]).diverged < 100
