import logs
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from studies._api._table import TableSource


def task_of(log, inputs="op", **options):
    return TableSource(data=log, inputs=inputs, outputs="pv", **options).task


@pytest.mark.parametrize("digits", [2, 9])
@pytest.mark.parametrize("kind", [{}, {"gain": -2.0}, {"late": True}, {"reset": 100.0}])
def test_a_log_of_only_the_controller_is_refused(kind, digits):
    log = logs.loop(moves=0, **kind).round(digits)
    with pytest.raises(ValueError, match=r"only the controller.*steps in the set point"):
        task_of(log)
    assert task_of(log, open_loop=True).least_delays == (0,)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [{}, {"gain": -2.0}, {"reset": np.inf}, {"late": True}])
def test_a_controllers_output_does_not_act_in_the_row_that_it_came_from(seed, kind):
    task = task_of(logs.loop(seed, **kind), "sp,op")
    assert task.least_delays == (0, int("late" not in kind))
    assert all(run.use_measured for run in task.folds().all_runs)
    assert not any(run.use_measured for run in task.unseen_runs)
    assert "a controller computed 'op' from 'pv'" in task.notes[0]


def test_the_set_point_is_an_input_like_any_other():
    assert not task_of(logs.loop(), "sp").loops


@pytest.mark.parametrize("pole", [0.0, 0.95])
@pytest.mark.parametrize("noise", [0.0, 0.02])
@pytest.mark.parametrize(
    ("zeros", "poles"),
    [
        ([0.1], [1, -0.9]),
        ([-0.1], [1, -0.9]),
        ([-0.3, 0.4], [1, -0.9]),
        ([0.1], [1, -1]),
        ([0.2], [1, -1.4, 0.6]),
    ],
)
def test_an_open_loop_plant_that_answers_at_once_is_no_loop(zeros, poles, noise, pole):
    rng = np.random.default_rng(0)
    u = lfilter([1], [1, -pole], rng.normal(size=2000))
    y = lfilter(zeros, poles, u) + noise * rng.normal(size=2000)
    assert not task_of(pd.DataFrame({"op": u, "pv": y})).loops
