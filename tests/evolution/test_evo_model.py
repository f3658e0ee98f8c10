"""State noise, the output function, the refined teacher and the committee, against naive loops."""

from dataclasses import replace

import numpy as np
import pytest

import processes
from esn_core import UNFITTED, Model, Record, Scaling, Settings, Training, TrainingSet, committee
from esn_core._committee import _member

WASHOUT = 100
SERIES = processes.simulate("mackey-glass", samples=600).batches[0].outputs
SCALING = Scaling(np.ones(1), np.ones(1), SERIES.min(axis=0), SERIES.max(axis=0), np.zeros(1))
DATA = TrainingSet([Record(SERIES, np.repeat([UNFITTED, 0], [WASHOUT, 500]))], 0, SCALING)
TARGET = SERIES[:, 0] - 1
PLAIN = Settings(n_units=32, in_degree=4, leak_rate=1.0, spectral_radius=0.6, ridge=1e-4, seed=3)


def step(member, x, fed, noise=0.0):
    bias, feedback = member.drive
    return np.tanh(member.gain * member.reservoir.dense() @ x + feedback * fed + bias + noise)


def features(member, teacher, noise=None):
    """[x, 1] for each row, fed the teacher's row before."""
    x, rows = np.zeros(PLAIN.n_units), []
    for t in range(len(teacher)):
        x = step(member, x, teacher[max(t - 1, 0)], 0.0 if noise is None else noise[t])
        rows.append([*x, 1.0])
    return np.array(rows)


def ridge(design):
    x = design[WASHOUT:]
    return np.linalg.solve(x.T @ x + PLAIN.ridge * np.eye(x.shape[1]), x.T @ TARGET[WASHOUT:])


def assert_readout(member, expected):
    np.testing.assert_allclose(member.readout[0, :-1], expected, rtol=1e-5, atol=1e-7)


def test_noise_is_seeded_and_enters_inside_the_tanh_in_training_only():
    member = Training(replace(PLAIN, noise=0.01), DATA).member()
    noise = np.random.default_rng(PLAIN.seed).uniform(-0.01, 0.01, (600, PLAIN.n_units))
    readout = ridge(features(member, TARGET, noise))
    assert_readout(member, readout)
    assert np.abs(readout - ridge(features(member, TARGET))).max() > 0.01
    found = Model.of(member, SCALING).simulate(warmup=SERIES).outputs[WASHOUT:, 0]
    np.testing.assert_allclose(found - 1, features(member, TARGET)[WASHOUT:] @ readout, atol=1e-7)


def test_the_output_function_makes_it_the_network_of_the_series_tanh_of_x_minus_1():
    member = Training(replace(PLAIN, squash=True), DATA).member()
    design = features(member, np.tanh(TARGET))
    readout = ridge(design)
    assert_readout(member, readout)
    x, y, expected = design[-1, :-1], np.tanh(TARGET[-1]), []
    for _ in range(30):
        x = step(member, x, y)
        y = np.tanh(readout @ [*x, 1.0])
        expected.append(np.arctanh(y) + 1)
    found = Model.of(member, SCALING).simulate(warmup=SERIES, steps=30).outputs[-30:, 0]
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("squash", [False, True])
@pytest.mark.parametrize("refinements", [1, 2])
def test_a_refinement_fits_the_same_targets_with_predictions_as_the_teacher(refinements, squash):
    member = Training(replace(PLAIN, refinements=refinements, squash=squash), DATA).member()
    output = np.tanh if squash else np.asarray
    design = features(member, output(TARGET))
    first = ridge(design)
    for _ in range(refinements):
        design = features(member, output(design @ ridge(design)))
    assert_readout(member, ridge(design))
    assert np.abs(ridge(design) - first).max() > 1e-3


@pytest.mark.parametrize("size", [1, 3])
def test_a_committee_feeds_its_average_back_to_every_network(size):
    networks = [_member(PLAIN, DATA, PLAIN.seed + number) for number in range(size)]
    for network in networks:
        radius = np.abs(np.linalg.eigvals(network.gain * network.reservoir.dense())).max()
        assert radius == pytest.approx(PLAIN.spectral_radius, rel=0.01)
    assert len({network.reservoir.dense().round(3).tobytes() for network in networks}) == size
    states, y, expected = [features(one, TARGET)[-1, :-1] for one in networks], TARGET[-1], []
    for _ in range(30):
        states = [step(one, x, y) for one, x in zip(networks, states, strict=True)]
        y = np.mean(
            [one.readout[0, :-1] @ [*x, 1] for one, x in zip(networks, states, strict=True)]
        )
        expected.append(y + 1)
    joined = committee(PLAIN, DATA, size)
    assert joined.is_consistent(0, 1)
    found = Model.of(joined, SCALING).simulate(warmup=SERIES, steps=30).outputs[-30:, 0]
    np.testing.assert_allclose(found, expected, atol=1e-10)
