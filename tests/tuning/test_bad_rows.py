import json

import logs
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import processes
from studies._api._table import TableSource
from studies._evaluation._cleaning import without_ends, without_spikes
from studies._evaluation._provenance import learned_rows, record_of
from studies._evaluation._spikes import find_spikes

SEEDS = range(3)


def task_of(data, **options):
    return TableSource(data=data, inputs="u,v", outputs="y", **options).task


def spikes_in(table):
    return find_spikes(np.array(table), table.shape[1] - 1, np.array([0]))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("columns", "rows", "value"),
    [
        ([2], np.arange(40, 1200, 97), 15.0),
        ([2], [300, 301, 302], -3.0),
        ([2], [0, 1199], -9999.0),
        ([2], np.arange(500, 600), -9999.0),
        ([0], [0, 410, 870], 60.0),
        ([0], np.arange(500, 540), -9999.0),
        ([1], [510], 0.0),
        ([0, 1, 2], [110, 710, 711], -9999.0),
    ],
)
def test_exactly_the_planted_cells_are_found(seed, columns, rows, value):
    table = logs.plant(seed).to_numpy(copy=True)
    planted = np.zeros(table.shape, dtype=bool)
    planted[np.ix_(rows, columns)] = True
    np.testing.assert_array_equal(spikes_in(np.where(planted, value, table)), planted)


def test_a_spike_within_the_range_is_found_by_the_noise():
    log = logs.plant()
    row = int(log.y[50:-50].idxmin())
    log.loc[row, "y"] = log.y.max() - 0.1
    assert np.argwhere(spikes_in(log)).tolist() == [[row, 2]]


def real_excursions(rng):
    pulsed, tripped = logs.steps(rng, 1500), 100 + logs.steps(rng, 1500)
    pulsed[[410, 910]], tripped[700:730] = 12, 0
    yield pulsed, logs.lag(pulsed)
    yield pulsed, np.roll(logs.lag(pulsed), 20)
    yield tripped, np.tanh(logs.lag(tripped - 100) / 3)
    yield (doses := 1.0 * (rng.random(1500) < 0.01)), 5 * logs.lag(doses)
    yield (rain := (rng.random(1500) < 0.03) * rng.pareto(2, 1500) * 10), logs.lag(rain**1.3, 0.5)
    yield (white := rng.standard_t(3, 1500)), logs.lag(white, 0.7)
    switched = np.r_[np.zeros(30), logs.steps(rng, 1470, 70) > 0]
    yield switched, lfilter([1, -1], [1, -0.1], switched)


@pytest.mark.parametrize("seed", SEEDS)
def test_real_excursions_stay(seed):
    rng = np.random.default_rng(seed)
    for u, y in real_excursions(rng):
        assert not spikes_in(np.column_stack([u, y + rng.normal(0, 0.02, len(y))])).any()


def test_the_public_data_sets_lose_nothing(real_data):
    for facts in json.loads((real_data / "sets.json").read_text()):
        roles = {
            "inputs": facts["inputs"],
            "outputs": facts["outputs"],
            "batch": facts.get("batch"),
        }
        for part in ("train", "test"):
            dataset = processes.read(pd.read_csv(real_data / facts[part]), **roles).dataset
            assert not without_spikes(dataset).notes + without_ends(dataset, transients=True).notes


def test_spikes_are_counted_named_and_replaced_unless_they_are_to_be_kept():
    log = logs.plant()
    log.loc[[100, 500], "y"], log.loc[205, "u"] = 40.0, -9999.0
    task = task_of(log)
    assert np.flatnonzero(np.isnan(task.tables[0][:, 2])).tolist() == [100, 500]
    assert task.tables[0][205, 0] == log.u[204]
    assert "'y' has 2 spikes, reaching 40, in rows 101, 501" in task.notes[1]
    np.testing.assert_array_equal(task_of(log, keep_outliers=True).tables[0], log)


@pytest.mark.parametrize("measured", [True, False])
@pytest.mark.parametrize("start_up", [True, False])
def test_a_start_up_or_a_shutdown_is_left_out(measured, start_up):
    log, cooling = logs.plant(), 1 - np.exp(-np.arange(1, 101) / 15)
    log.loc[1100:, "v"] -= 330 * cooling
    log.loc[1100:, "y"] -= 8 * cooling if measured else np.nan
    task = task_of(log[::-1] if start_up else log)
    assert 1100 <= len(task.tables[0]) <= 1101
    assert task.tables[0][:, 1].min() > 339
    assert ("start-up or shutdown" if measured else "no measured output") in task.notes[0]


def test_a_single_step_test_keeps_its_step():
    rng, u = np.random.default_rng(0), 1.0 * (np.arange(600) > 20)
    log = pd.DataFrame({"u": u, "v": rng.normal(size=600), "y": logs.lag(u)})
    assert not task_of(log + rng.normal(0, 0.01, log.shape)).notes


@pytest.mark.parametrize(
    "spans", [[(0, 1200), (800, 1200)], [(300, 500), (0, 1200)], [(0, 700), (500, 1200)]]
)
def test_rows_in_two_files_count_once(spans):
    log = logs.plant()
    task = task_of([log[first:end] for first, end in spans])
    np.testing.assert_array_equal(np.concatenate(task.tables), log)


def test_runs_that_merely_begin_alike_both_stay():
    first, second = logs.plant(0, 600), logs.plant(1, 600)
    assert not task_of([first, pd.concat([first[:100], second[100:]])]).notes


def test_test_data_may_overlap_in_its_warm_up_only():
    log = logs.plant()
    assert task_of(log[:900], test=log[850:]).test
    with pytest.raises(ValueError, match="repeats the training data in its rows 51-100"):
        task_of(log[:900], test=log[800:])


def test_learned_rows_are_recognised_within_another_file():
    def batch(frame):
        return processes.read(frame, inputs="u,v", outputs="y").dataset.batches[0]

    log, other = logs.plant(rows=20_000), logs.plant(1)
    info = record_of([batch(log)])
    assert len(info["learned_rows"]) < 1200
    rows = learned_rows(batch(pd.concat([other[:300], log[5000:5400], other[300:]])), info)
    assert 300 <= rows[0] < 400 < 600 < rows[-1] < 700
    assert not len(learned_rows(batch(other), info))
