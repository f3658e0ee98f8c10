import numpy as np
import pandas as pd
import pytest

import processes
from processes._simulators._penicillin import _kernel as kernel
from processes._simulators._penicillin._batch import CONDITIONS, DRAWS, biomass, ferment
from processes._simulators._penicillin._recipe import recipe

HOURS = np.array([1, 12, 24, 50, 100, 150, 200])
REFERENCE = {
    "V": [58003, 58246, 60132, 62266, 84132, 81193, 74268],
    "S": [1.2349, 0.13131, 0.016788, 0.0022246, 0.000948, 0.00054236, 0.0014565],
    "C_O": [14.617, 11.529, 8.978, 11.958, 13.846, 12.039, 11.503],
    "C_A": [1442.5, 1492.3, 1163.8, 766.13, 1326.5, 1733.7, 2355.8],
    "C_N": [1719.2, 1826.5, 1813.2, 1817.0, 1668.9, 1820.2, 2105.4],
    "C_C": [0.28253, 0.91877, 2.1265, 4.2456, 6.2023, 6.0808, 4.6491],
    "Y": [0.10758, 0.35122, 0.76396, 1.2521, 1.7699, 1.8188, 1.4697],
    "ETA": [4.4258, 11.447, 23.013, 53.351, 40.324, 74.487, 77.577],
    "P": [0.001, 0.001, 0.001, 4.5129, 14.592, 23.073, 29.355],
}
X = [0.56994, 3.3798, 9.7637, 17.080, 22.688, 24.869, 23.355]


def batch(normal, hours=200, **factors):
    feeds = recipe(5 * hours, 0.2, **factors)
    return ferment(feeds, normal(len(DRAWS)), normal((5 * hours, len(CONDITIONS))))


@pytest.fixture(scope="module")
def reference():
    return batch(np.zeros)


@pytest.fixture(scope="module")
def nominal():
    normal = np.random.default_rng(0).standard_normal
    return np.array([batch(normal)[0] for _ in range(30)])


@pytest.mark.parametrize("name", REFERENCE)
def test_reference_batch(reference, name):
    found = reference[0][5 * HOURS, getattr(kernel, name)]
    assert found == pytest.approx(REFERENCE[name], rel=1e-3, abs=2e-3 * (name == "P"))


def test_reference_biomass_and_vacuoles(reference):
    states, _ = reference
    assert biomass(states)[5 * HOURS] == pytest.approx(X, rel=1e-3)
    found = states[500, [kernel.A0, kernel.A1, kernel.A3, kernel.A4, kernel.G]]
    assert found == pytest.approx([4.0171, 18.471, 0.18867, 0.011242, 1436.8], rel=1e-3)
    assert states[500, [kernel.N0, kernel.N0 + 9]] == pytest.approx([5.838e11, 6.446e11], rel=1e-3)


def test_reference_control_loops(reference):
    states, flows = reference
    ph, kelvin = -np.log10(states[5 * HOURS, kernel.H]), states[5 * HOURS, kernel.T]
    assert ph == pytest.approx([6.515, 6.497, 6.423, 6.503, 6.502, 6.501, 6.503], abs=0.01)
    assert kelvin == pytest.approx([298.03, 298.18, 298.05, 298, 297.99, 298.02, 298.02], abs=0.05)
    expected = [[0] * 4, [0, 7.065, 17.76, 25.92], [1e-4] * 4, [200, 60.82, 1e-4, 80.86]]
    np.testing.assert_allclose(flows[:4].T, expected, rtol=1e-3)


def test_batches_vary_as_an_independent_simulator_says(nominal):
    rows = 5 * HOURS[3:]
    x = nominal[:, :, :4].sum(axis=2)
    for found, mean, spread in [
        (nominal[:, rows, kernel.P], [4.42, 14.16, 22.4, 25.1], [0.51, 1.15, 1.9, 5.7]),
        (x[:, rows], [17.08, 22.56, 24.5, 22.3], [0.66, 1.15, 1.5, 1.6]),
        (nominal[:, rows, kernel.V], [62480, 84850, 82210, 74840], [810, 1830, 2480, 3080]),
    ]:
        assert np.all(np.abs(found.mean(axis=0) - mean) < 4 * np.array(spread) / np.sqrt(30))
        assert found.std(axis=0, ddof=1) == pytest.approx(spread, rel=0.5)


@pytest.fixture
def published(real_data):
    table = pd.read_csv(real_data / "indpensim" / "indpensim_batches_01_10.csv")
    return table.set_index(np.rint(5 * table["Time (h)"]).astype(int))


def column(table, start):
    return table[next(name for name in table if name.startswith(start))]


def test_recipe_is_that_of_the_published_batches(published):
    names = ["PAA flow", "Aeration", "Air head", "Sugar", "Water for", "Oil", "Dumped"]
    recorded = np.column_stack([column(published, name).abs() for name in names])
    np.testing.assert_allclose(recipe(1500, 0.2)[published.index - 1], recorded)


@pytest.mark.parametrize("hour", [48, 96, 144])
def test_means_are_those_of_the_published_batches(published, nominal, hour):
    row = 5 * hour
    for start, ours in [
        ("Penicillin", nominal[:, row, kernel.P]),
        ("Vessel Volume", nominal[:, row, kernel.V]),
        ("Offline Biomass", biomass(nominal[:, row - 4])),  # the laboratory is 0.8 h late
    ]:
        theirs = column(published, start).loc[row]
        error = np.sqrt(theirs.var() / len(theirs) + ours.var(ddof=1) / len(ours))
        assert abs(theirs.mean() - ours.mean()) < 3 * error


@pytest.mark.parametrize("sugar", [0.7, 1.3])
@pytest.mark.parametrize("water", [0.7, 1.3])
def test_extreme_recipes_stay_physical_to_the_end(sugar, water):
    states, _ = batch(np.random.default_rng(1).standard_normal, 300, sugar=sugar, water=water)
    assert np.all(states[1:, [kernel.A0, kernel.A1, *range(kernel.S, kernel.N0)]] > 0)
    assert 5 < states[:, kernel.P].max() < 50


def test_failed_integration_is_an_error():
    with pytest.raises(ValueError, match="left the range"):
        batch(lambda shape: np.full(shape, np.nan), 1)


def test_rows_hold_the_inputs_that_led_to_them():
    table = processes.to_frame(processes.simulate("penicillin", batches=2))
    first, second = (rows.set_index("time") for _, rows in table.groupby("batch"))
    assert first.index[[0, -1]].tolist() == pytest.approx([1 / 3, 100])
    assert first["water_flow"].iloc[149:151].tolist() == [0, 500]  # switched at 50 h
    assert first["sugar_flow"].equals(second["sugar_flow"])
    assert first["biomass"].iloc[-1] == pytest.approx(22.56, abs=4 * 1.15)
    assert first["penicillin"].iloc[-1] == pytest.approx(14.16, abs=4 * 1.15)


def test_varied_sugar_is_recorded_and_feeds_the_culture():
    batches = processes.simulate("penicillin-varied", samples=180, batches=20).batches
    sugar, water = (np.array([b.inputs[-1, 3:] for b in batches]) / [72, 500]).T
    for factor in sugar, water:
        assert 0.7 <= factor.min() < 0.85 < 1.15 < factor.max() <= 1.3
    assert np.corrcoef(sugar, [b.outputs[-1, 1] for b in batches])[0, 1] > 0.5
