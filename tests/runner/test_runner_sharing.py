"""Idle cores help with an evaluation, and change nothing in its result."""

import os
import threading
import time

import numpy as np
import pytest

from esn_core import Record, Trained, TrainedSettings, TrainingSet
from studies import Runner
from studies._search.workers._sharing import lending, side_by_side


def meeting(count):
    """Work that can only end if that many threads do it at once."""
    barrier = threading.Barrier(count, timeout=60)
    return lambda item: (barrier.wait(), item)[1]


def test_without_cores_to_borrow_it_is_map():
    assert set(side_by_side(lambda _: threading.get_ident(), range(5))) == {threading.get_ident()}


@pytest.mark.parametrize("idle", [0, 1, 3])
def test_nested_work_keeps_its_order_and_uses_no_more_cores_than_there_are(idle):
    running, most = set(), []

    def leaf(item):
        running.add(item)
        most.append(len(running))
        time.sleep(0.001 * (item % 3))
        running.remove(item)
        return item

    def branch(first):
        return list(side_by_side(leaf, range(first, first + 6)))

    with lending(idle):
        assert list(side_by_side(meeting(idle + 1), range(idle + 1))) == list(range(idle + 1))
        assert np.ravel(list(side_by_side(branch, range(0, 30, 6)))).tolist() == list(range(30))
    assert max(most) <= idle + 1


def test_an_error_reaches_the_caller_and_helpers_keep_its_numpy_settings():
    both = meeting(2)
    with lending(1), np.errstate(divide="raise"):
        found = side_by_side(lambda x: (both(x), np.geterr()["divide"]), range(2))
        assert list(found) == [(0, "raise"), (1, "raise")]
        with pytest.raises(ZeroDivisionError):
            list(side_by_side(lambda x: 1 / x, [2, 1, 0, 3]))


def test_a_worker_process_borrows_the_core_of_an_idle_one():
    def alone(data, item):
        both = threading.Barrier(2, timeout=60)
        return list(side_by_side(lambda _: (both.wait(), os.getpid())[1], range(2)))

    with Runner(workers=2) as runner:
        ((first, second),) = runner.map(alone, None, [0])
    assert first == second != os.getpid()


def test_a_network_is_the_same_whoever_helps_to_train_it():
    u = np.random.default_rng(0).normal(size=17_000)
    y = np.tanh(np.convolve(u, 0.7 ** np.arange(30))[: len(u)])
    data = TrainingSet([Record(np.column_stack([u, y]), np.zeros(len(u), int))], 1)
    settings = TrainedSettings(states=2, units=3, inputs=((0, 0),), integrating=(False,))
    alone = Trained.on(data, settings, 8).network.flat()
    with lending(3):
        helped = Trained.on(data, settings, 8, mapper=side_by_side).network.flat()
    np.testing.assert_array_equal(helped, alone)
