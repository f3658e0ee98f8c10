import subprocess
import sys

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from processes import PROCESSES, simulate, to_frame
from processes._simulators import _conic_tank, _lorenz, _mackey_glass

FEEDS = ["paa_flow", "aeration", "pressure", "sugar_flow", "water_flow"]
COLUMNS = {
    "mackey-glass": ["x"],
    "conic-tank": ["inflow", "level"],
    "lorenz": ["x"],
    "narma10": ["u", "y"],
    "lorenz-xyz": ["x", "y", "z"],
    "penicillin": ["batch", "time", *FEEDS, "penicillin", "biomass"],
    "penicillin-varied": ["batch", "time", *FEEDS, "penicillin", "biomass"],
}


@pytest.mark.parametrize("name", COLUMNS)
def test_columns(name):
    table = to_frame(simulate(name, samples=7, batches=1))
    assert list(table) == COLUMNS[name]
    assert len(table) == 7
    assert table.notna().all(axis=None)


@pytest.mark.parametrize("name", PROCESSES)
def test_more_data_extends_a_seed_and_other_seeds_differ(name):
    short = simulate(name, seed=1, samples=70, batches=2).batches
    long = simulate(name, seed=1, samples=131, batches=3).batches
    other = simulate(name, seed=2, samples=70, batches=1).batches
    for part, whole in zip(short, long, strict=False):
        np.testing.assert_array_equal(part.inputs, whole.inputs[:70])
        np.testing.assert_array_equal(part.outputs, whole.outputs[:70])
    assert len({batch.outputs[-1, -1] for batch in short + other}) == 3
    assert np.concatenate([batch.rows for batch in long]).tolist() == list(range(393))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("tank", {}, "no process 'tank'; choose from conic-tank"),
        ("lorenz", {"samples": 0}, "samples=0"),
        ("lorenz", {"samples": 2.5}, "whole number"),
        ("lorenz", {"samples": 10**12}, "from 1 to 1,000,000"),
        ("lorenz", {"batches": 1000}, "limit of 1,000,000 rows"),
        ("lorenz", {"seed": -1}, "seed=-1"),
        ("penicillin", {"samples": 901}, "from 1 to 900"),
        ("penicillin", {"batches": 10**9}, "batches="),
    ],
)
def test_refusals(name, options, message):
    with pytest.raises(ValueError, match=message):
        simulate(name, **options)


def test_small_simulators_import_nothing_heavy():
    code = (
        "import sys, processes; processes.simulate('conic-tank');"
        "sys.exit(bool({'numba', 'pandas', 'scipy'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_mackey_glass_closed_form_before_the_delay_acts():
    rest = 2 * 0.7 / (1 + 0.7**10)
    expected = rest + (0.7 - rest) * np.exp(-0.1 * np.arange(1, 18))
    np.testing.assert_allclose(_mackey_glass.integrate(0.7, 17), expected, atol=1e-10, rtol=0)
    np.testing.assert_array_equal(_mackey_glass.integrate(1.0, 50), 1)


def test_mackey_glass_is_fourth_order():
    coarse, fine, finer = (_mackey_glass.integrate(1.2, 200, steps=n) for n in (10, 20, 40))
    assert np.abs(coarse - fine).max() < 1e-7
    assert np.abs(coarse - fine).max() / np.abs(fine - finer).max() == pytest.approx(16, rel=0.1)


def test_mackey_glass_lyapunov_exponent():
    growth = []
    for start in np.linspace(0.5, 1.3, 16):
        gap = _mackey_glass.integrate(start, 3000) - _mackey_glass.integrate(start + 1e-12, 3000)
        growth.append(np.log(gap[-200:].std() / gap[400:600].std()) / 2400)
    assert np.mean(growth) == pytest.approx(PROCESSES["mackey-glass"].lyapunov_exponent, rel=0.15)


def test_lorenz_follows_an_accurate_solver():
    def slope(_, s):
        return [10 * (s[1] - s[0]), s[0] * (28 - s[2]) - s[1], s[0] * s[1] - 8 / 3 * s[2]]

    series = simulate("lorenz-xyz", samples=51).batches[0].outputs
    exact = solve_ivp(slope, (0, 0.5), series[0], rtol=1e-11, atol=1e-11).y[:, -1]
    np.testing.assert_allclose(series[-1], exact, atol=1e-3)
    np.testing.assert_array_equal(simulate("lorenz", samples=51).batches[0].outputs, series[:, :1])


def test_lorenz_lyapunov_exponent():
    series = simulate("lorenz-xyz", samples=40_001).batches[0].outputs
    gap, growth = np.ones(3) / np.sqrt(3), 0
    for row in range(0, 40_000, 100):
        gap = _lorenz.integrate((series[row] + 1e-8 * gap).tolist(), 100)[-1] - series[row + 100]
        growth += np.log(np.linalg.norm(gap) / 1e-8)
        gap /= np.linalg.norm(gap)
    assert growth / 40_000 == pytest.approx(PROCESSES["lorenz"].lyapunov_exponent, rel=0.05)


def test_tank_settles_where_outflow_equals_inflow():
    assert _conic_tank.conic_tank(2.0, np.full(2000, 150.0))[-1] == pytest.approx(
        (150 / 34.77) ** 2
    )


def test_tank_conserves_water():
    level = np.r_[5.0, _conic_tank.conic_tank(5.0, np.full(100, 180.0))]
    volume = np.pi * level * (100 + 10 * level / np.sqrt(3) + level**2 / 9)
    kept = np.trapezoid(180 - 34.77 * np.sqrt(level), dx=10)
    assert volume[-1] - volume[0] == pytest.approx(kept, rel=2e-3)


def test_tank_step_halving():
    flow = np.repeat([200.0, 50.0], 60)
    coarse, fine = _conic_tank.conic_tank(2.1, flow), _conic_tank.conic_tank(2.1, flow, steps=8)
    np.testing.assert_allclose(coarse, fine, atol=1e-5, rtol=0)


def test_only_the_record_of_the_inflow_is_noisy():
    tank = simulate("conic-tank", samples=20_000).batches[0]
    level = tank.outputs[:, 0]
    replayed = _conic_tank.conic_tank(level[0], tank.inputs[1:, 0])
    assert np.mean((replayed - level[1:]) ** 2) == pytest.approx(0.0023, rel=0.2)


def test_narma10_follows_its_recursion_and_never_runs_off():
    (batch,) = simulate("narma10", samples=100_000).batches
    u, y = batch.inputs[:, 0], batch.outputs[:, 0]
    sums = np.convolve(y, np.ones(10), "valid")[:-1]
    expected = 0.3 * y[9:-1] + 0.05 * y[9:-1] * sums + 1.5 * u[10:] * u[1:-9] + 0.1
    np.testing.assert_allclose(y[10:], expected, atol=1e-14)
    assert y.max() <= 1
    assert (u.mean(), u.var()) == pytest.approx((0.25, 0.5**2 / 12), rel=0.01)
