"""NRMSE84, the 600-step error and the valid time, on forecasts whose errors are known."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest

from esn_core import Model, Record, Settings, Training, TrainingSet
from studies._papers.evoesn._forecasts import ERROR600, NRMSE84, ONE_RUN, VALID_TIME, Forecasts
from studies._papers.evoesn.experiments._lorenz import SERIES as LORENZ
from studies._search._fingerprint import fingerprint

SERIES = 3 * np.sin(np.arange(6000) * math.pi / 10)[:, None]
SPREAD, EXPONENT = 3 / math.sqrt(2), 0.01
FORECASTS = Forecasts(SERIES, EXPONENT)


@dataclass
class Drifting:
    """Off by `first` · exp(rate · step)."""

    first: float
    rate: float = EXPONENT

    def free_runs(self, table, starts, horizon):
        assert starts.min() >= 1000
        steps = np.arange(horizon)
        return (
            table[starts[:, None] + steps] - self.first * np.exp(self.rate * (steps + 1))[:, None]
        )


@pytest.mark.parametrize("first", [1e-2, 1e-6])
def test_an_error_that_grows_at_the_lyapunov_rate_gives_the_closed_forms(first):
    found = {k: v["x"] for k, v in FORECASTS.metrics(Drifting(first), ("x",)).items()}
    assert found[NRMSE84] == pytest.approx(math.log10(first * math.exp(0.84) / SPREAD))
    mean_square = first**2 * np.exp(2 * EXPONENT * np.arange(1, 85)).mean()
    assert found[ONE_RUN] == pytest.approx(math.log10(mean_square / SPREAD**2))
    assert found[ERROR600] == pytest.approx(math.log10(first * math.exp(6)))
    assert found[VALID_TIME] == pytest.approx(math.log(0.4 * SPREAD / first), abs=EXPONENT)


@pytest.mark.parametrize("rate", [EXPONENT, 3 * EXPONENT])
def test_instability_is_growth_beyond_ten_times_that_of_chaos(rate):
    excess = FORECASTS.log_instability(Drifting(1e-8, rate))
    excess -= FORECASTS.log_nrmse84(Drifting(1e-8, rate))
    assert excess == pytest.approx(516 * (rate - EXPONENT) / math.log(10) - 1, abs=1e-4)


@pytest.mark.parametrize("period", [49.5, 50, 100, 4916 / 49])
def test_starts_do_not_lock_onto_a_period(period):
    class Zero:
        def free_runs(self, table, starts, horizon):
            return np.zeros((len(starts), horizon, 1))

    wave = np.sin(np.arange(6000) * 2 * math.pi / period)[:, None]
    assert Forecasts(wave, EXPONENT).log_nrmse84(Zero()) == pytest.approx(0, abs=0.03)


def test_the_valid_time_is_counted_up_to_twenty_lyapunov_times():
    assert FORECASTS.valid_time(Drifting(0.0)) == pytest.approx(20)


def test_a_diverging_model_has_no_late_error_but_keeps_its_valid_time():
    data = TrainingSet([Record(SERIES, np.repeat([-1, 0], [10, 5990]))], 0)
    member = Training(Settings(n_units=0, output_lags=2), data).member()
    growing = member.readout * [1, 1.01, 1.01**2]  # the sine's amplitude gains 1 % a step
    model = Model.of(replace(member, readout=growing), data.scaling)
    found = FORECASTS.metrics(model, ("x",))
    assert found[ERROR600] == {"x": None}
    steps = math.log(1 + 0.4 * SPREAD / 3) / math.log(1.01)
    assert found[VALID_TIME]["x"] == pytest.approx(steps * EXPONENT, abs=0.1)


def test_a_search_sees_no_unseen_row():
    task, other = LORENZ.task(0), LORENZ.task(0)
    other.tables[0][11_000:] = 0.0
    objectives = [LORENZ.objective(one, LORENZ.paper, 0) for one in (task, other)]
    assert fingerprint(objectives[0]) == fingerprint(objectives[1])
    np.testing.assert_array_equal(objectives[0].selection.table, task.tables[0][5000:11_000])
    np.testing.assert_array_equal(task.forecasts(-2).table, task.tables[0][10_000:])
