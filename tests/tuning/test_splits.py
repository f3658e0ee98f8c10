import numpy as np
import pandas as pd
import pytest

import processes
from esn_core import UNFITTED
from esn_core._saturation import UNBOUNDED, saturation
from studies._evaluation._horizon import natural_horizon
from studies._evaluation._naive import Mean, Persistence
from studies._evaluation._runs import gather
from studies._evaluation._task import UNSEEN, Plan, Task


def numbered(lengths, **plan):
    """A task whose input is the row's number, so that any row can be traced."""
    rows = np.arange(sum(lengths), dtype=float)
    frame = pd.DataFrame(
        {"u": rows, "y": np.sin(rows), "b": np.repeat(range(len(lengths)), lengths)}
    )
    batch = "b" if len(lengths) > 1 else None
    return Task(processes.read(frame, inputs="u", outputs="y", batch=batch).dataset, Plan(**plan))


@pytest.mark.parametrize("seed", range(25))
def test_unseen_rows_are_never_fitted_or_selected_on(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(60, 3000, rng.choice([1, 2, 3, 4, 9, 30]))
    task = numbered(lengths, horizon=rng.choice([None, 7, 500]), selection=rng.choice([None, 0.2]))
    unseen = np.flatnonzero(np.concatenate(task.roles) == UNSEEN)
    assert set(gather(task.tables, task.unseen_runs)[:, 0]) <= set(unseen)
    for folds in (task.folds(), task.folds(2000)):
        assert np.concatenate(folds.tables)[:, 0].max() < unseen.min()
        parts = [record.parts for record in folds.records]
        for fold, runs in folds.runs.items():
            assert set(gather(parts, runs)) == {fold} != {UNFITTED}
    if len(lengths) >= 4:
        assert all(len(set(roles)) == 1 for roles in task.roles)


def test_a_long_record_is_searched_on_excerpts_of_every_fold():
    folds = numbered([200_000]).folds(10_000)
    assert len(folds.runs) == 5
    assert folds.data.n_rows == pytest.approx(10_000, rel=0.05)


def test_a_batch_is_fitted_and_predicted_from_its_start():
    task = numbered([80] * 10)
    assert all(record.parts[0] != UNFITTED for record in task.records())
    assert [run.starts.tolist() for run in task.unseen_runs] == [[1], [1]]


def test_the_mean_of_batches_is_their_mean_trajectory():
    task = numbered([80] * 10)
    expected = np.sin(np.arange(640.0)).reshape(8, 80).mean(axis=0)
    runs = Mean.of(task).free_runs(task.tables[-1], np.array([0]), 80)
    np.testing.assert_allclose(runs[0, :, 0], expected)


def test_persistence_holds_the_last_measurement():
    hold, table = Persistence(Mean(np.array([[9.0]]))), np.array([[np.nan, 1, np.nan, 2, 3]]).T
    assert hold.free_runs(table, np.array([1, 3]), 2)[..., 0].tolist() == [[9, 9], [1, 1]]
    fed = hold.free_runs(table, np.array([0]), 5, use_measured=True)
    assert fed[0, :, 0].tolist() == [9, 9, 1, 1, 2]


def test_the_horizon_follows_how_predictable_a_series_is():
    noise = np.random.default_rng(0).normal(size=(4000, 1))
    lorenz = processes.simulate("lorenz", samples=6000).batches[0].outputs
    assert natural_horizon(noise, 500) == 10
    assert 50 < natural_horizon(lorenz, 500) < 400  # a Lyapunov time is 110 rows
    assert natural_horizon(np.sin(np.arange(4000.0) / 7)[:, None], 500) == 500


def test_saturation_is_told_from_settling():
    wave = np.sin(np.arange(2000) / 9) + np.sin(np.arange(2000) / 23)
    assert saturation([np.minimum(wave, 1.2)]) == (-UNBOUNDED, 1.2)
    assert saturation([np.maximum(wave, 0.0)]) == (0.0, UNBOUNDED)
    steps = np.random.default_rng(0).uniform(size=40).repeat(50)
    settling = pd.Series(np.tile([0.0, 1.0], 10).repeat(100)).ewm(alpha=0.2).mean().to_numpy()
    for free in (wave, np.sin(np.arange(2000) / 100), steps, settling, np.ones(50)):
        assert saturation([free]) == (-UNBOUNDED, UNBOUNDED)
