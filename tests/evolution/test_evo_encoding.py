"""The DCT encoding against the transform's definition."""

import numpy as np
import pytest

import esn_core
from esn_core import (
    Model,
    Record,
    Settings,
    Training,
    TrainingSet,
    encoded_reservoir,
    random_reservoir,
)
from esn_core._encoding import _order


def inverse_dct(coefficients, size):
    k = np.arange(size)
    terms = (a * np.cos(np.pi * c * (k + 0.5) / size) for c, a in enumerate(coefficients) if c)
    return coefficients[0] / size**0.5 + (2 / size) ** 0.5 * sum(terms, np.zeros(size))


@pytest.mark.parametrize("length", [1, 2, 17, 59, 60])
def test_weights_are_the_orthonormal_inverse_dct_on_the_patterns_links(length):
    pattern = random_reservoir(20, 3, 0)
    chromosome = np.random.default_rng(length).normal(size=length)
    found = encoded_reservoir(pattern, chromosome)
    expected = inverse_dct(chromosome, 60)[_order(60)]
    np.testing.assert_allclose(found.weights.ravel(), expected, rtol=1e-6, atol=1e-12)
    assert np.linalg.norm(found.dense()) == pytest.approx(np.linalg.norm(chromosome), rel=1e-6)
    assert ((found.dense() != 0) == (pattern.dense() != 0)).all()


def test_the_order_is_a_shuffle_that_stored_chromosomes_can_rely_on():
    assert _order(8).tolist() == [5, 0, 2, 6, 7, 4, 1, 3]
    assert sorted(_order(5000)) == list(range(5000))
    assert abs(np.corrcoef(_order(5000), np.arange(5000))[0, 1]) < 0.05


@pytest.mark.parametrize("length", [1, 2, 5, 50, 600])
@pytest.mark.parametrize(("units", "links"), [(200, 3), (150, 10), (120, 40)])
def test_the_spectral_radius_is_right_to_one_per_cent(units, links, length):
    for seed in range(3):
        chromosome = np.random.default_rng(seed).normal(size=length)
        found = encoded_reservoir(random_reservoir(units, links, seed), chromosome)
        exact = np.abs(np.linalg.eigvals(found.dense())).max()
        assert found.spectral_radius == pytest.approx(exact, rel=0.01)


def test_an_encoded_network_is_rescaled_and_survives_its_file():
    series = np.sin(0.3 * np.arange(300))[:, None]
    data = TrainingSet([Record(series, np.repeat([-1, 0], [50, 250]))], 0)
    chromosome = 100 * np.random.default_rng(0).normal(size=30)
    reservoir = encoded_reservoir(random_reservoir(40, 5, 0), chromosome)
    member = Training(Settings(n_units=40, spectral_radius=0.7), data, reservoir).member()
    radius = np.abs(np.linalg.eigvals(member.gain * member.reservoir.dense())).max()
    assert radius == pytest.approx(0.7, rel=0.01)
    model = Model.of(member, data.scaling)
    model.save("evolved.esn")
    runs = [
        m.simulate(warmup=series, steps=20).outputs for m in (model, esn_core.load("evolved.esn"))
    ]
    np.testing.assert_array_equal(*runs)


@pytest.mark.parametrize(
    ("chromosome", "message"),
    [
        ([], "1 to 12 coefficients, not 0"),
        ([1.0] * 13, "1 to 12 coefficients, not 13"),
        ([1.0, np.nan], "finite"),
        ([[1.0]], "one row"),
    ],
)
def test_a_bad_chromosome_is_refused(chromosome, message):
    with pytest.raises(ValueError, match=message):
        encoded_reservoir(random_reservoir(4, 3, 0), chromosome)
