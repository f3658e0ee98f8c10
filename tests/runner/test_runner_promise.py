"""A study's trials depend only on its definition and budget."""

import os
import random
import signal
import sqlite3
import time
from contextlib import closing, suppress
from dataclasses import replace

import optuna
import psutil
import pytest
from runner.problems import SAMPLERS, calls, essence, make_search, run, stored_trials, wait_until

from studies import Interrupted, Runner, Score, Storage
from studies._search._schedule import Schedule
from studies._search.storage._trial_rows import BulkTrialRows

posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def assert_stored_as_if_undisturbed(search, storage="optuna.db"):
    with Storage(storage) as opened:
        outcome = opened.outcome(search.study_name)
    assert outcome.complete
    assert essence(outcome) == essence(run(search, "undisturbed.db"))
    trials = outcome.study.get_trials(deepcopy=False)
    assert [trial.number for trial in trials] == list(range(search.trials))
    assert {trial.state for trial in trials} == {optuna.trial.TrialState.COMPLETE}


@pytest.mark.parametrize(
    ("sampler", "genes"),
    [*((name, 0) for name in SAMPLERS), ("cmaes", 3), ("cmaes", 12), ("ga", 12), ("random", 12)],
)
def test_sittings_add_up_to_one_run(sampler, genes):
    search = make_search(sampler, 53, genes=genes)
    for budget in (1, 7, 24, 31, 53):
        outcome = run(replace(search, trials=budget))
        assert [trial.index for trial in outcome.trials] == list(range(budget))
    assert len(calls()) == len({repr(params) for _, _, params, *_ in essence(outcome)})
    assert_stored_as_if_undisturbed(search)


def test_a_smaller_budget_reads_the_first_trials_and_evaluates_nothing():
    whole, evaluations = run(make_search(trials=40)), len(calls())
    part = run(make_search(trials=17))
    assert part.trials == whole.trials[:17]
    assert part.complete
    share = sum(t.seconds for t in part.trials) / sum(t.seconds for t in whole.trials)
    assert 0 < part.seconds == pytest.approx(share * whole.seconds)
    assert (len(calls()), stored_trials()) == (evaluations, 40)


def test_studies_that_share_workers_get_what_they_get_alone():
    searches = [make_search(name, 45, 0.002, seed=seed) for name in SAMPLERS for seed in (0, 1)]
    with Runner(workers=3, progress=False) as runner:
        outcomes = runner.run_all(searches)
    assert len(set(calls()) - {os.getpid()}) > 1
    assert essence(outcomes[0]) != essence(outcomes[1])
    for search in searches:
        assert_stored_as_if_undisturbed(search)


@pytest.mark.parametrize(
    ("sampler", "server"), [("cmaes", False), ("ga", False), ("random", False), ("cmaes", True)]
)
def test_two_processes_killed_ten_times_leave_the_trials_of_one(sampler, server, fork, request):
    storage = request.getfixturevalue("postgres") if server else "optuna.db"
    search, rng = {"sampler": sampler, "trials": 10_000, "pause": 0.01}, random.Random(0)
    options = {"storage": storage, "workers": 1}
    pair = [fork(search, **options) for _ in range(2)]
    for kill in range(10):
        if kill > 1:  # the first two may strike while the database is being created
            before = len(calls())
            wait_until(lambda before=before: len(calls()) > before)
        time.sleep(rng.uniform(0, 0.25))
        for victim in (0, 1) if kill == 5 else [rng.randrange(2)]:
            assert pair[victim].is_alive()
            pair[victim].kill()
            pair[victim] = fork(search, **options)
    for process in pair:
        process.kill()
        process.join()
    budget = stored_trials(storage) + 251
    assert budget > 251
    pair = [fork(search | {"trials": budget, "pause": 0.001}, **options) for _ in range(2)]
    for process in pair:
        process.join(90)
        assert process.exitcode == 0
    assert_stored_as_if_undisturbed(make_search(sampler, budget), storage)


def test_processes_that_start_on_a_new_database_share_the_work(any_storage, fork):
    search = {"sampler": "cmaes", "trials": 121, "pause": 0.04}
    processes = [fork(search, storage=any_storage, workers=1) for _ in range(4)]
    for process in processes:
        process.join(90)
        assert process.exitcode == 0
    assert len(set(calls())) > 1
    assert len(calls()) < 1.5 * 121  # four that ignored each other would make far more
    assert_stored_as_if_undisturbed(make_search("cmaes", 121), any_storage)


def _alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@posix
@pytest.mark.parametrize(("name", "workers"), [("SIGINT", 2), ("SIGTERM", 1), ("SIGKILL", 2)])
def test_a_signal_leaves_a_study_to_resume_and_no_worker(name, workers, launch):
    process = launch({"trials": 10_000, "pause": 0.01}, workers=workers)
    wait_until(lambda: stored_trials() > 10 and len(set(calls())) == workers)
    children = process.children(recursive=True)
    (os.killpg if name == "SIGINT" else os.kill)(process.pid, getattr(signal, name))
    message = process.communicate(timeout=60)[1]
    wait_until(lambda: not any(map(_alive, children)))
    if name != "SIGKILL":
        assert sorted(os.listdir()) == ["calls", "optuna.db"]
        (study,) = Storage().studies()
        assert message.splitlines() == [
            "Interrupted.",
            f"{study.name}: {study.trials}/10000 trials, best score {study.best:.4g}",
            "Run the same command again to resume.",
        ]
    search = make_search(trials=stored_trials() + 100)
    run(search)
    assert_stored_as_if_undisturbed(search)


@posix
@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_does_not_wait_for_an_evaluation(workers, launch):
    process = launch({"pause": 3600}, workers=workers)
    wait_until(lambda: len(calls()) == workers)
    process.send_signal(signal.SIGINT)
    assert "again to resume" in process.communicate(timeout=60)[1]
    assert process.returncode == 130


@pytest.mark.parametrize(("owner", "method"), [(Schedule, "advance"), (BulkTrialRows, "write")])
def test_a_ctrl_c_that_python_drops_still_stops_the_search(owner, method, monkeypatch):
    original = getattr(owner, method)

    def struck(*arguments):
        if len(calls()) > 5:
            monkeypatch.setattr(owner, method, original)
            with suppress(KeyboardInterrupt):  # as happens inside a finaliser
                signal.raise_signal(signal.SIGINT)
        return original(*arguments)

    monkeypatch.setattr(owner, method, struck)
    with pytest.raises(Interrupted) as caught:
        run(make_search(trials=300, pause=0.01))
    assert f" {stored_trials()}/300 trials" in str(caught.value)
    assert 0 < stored_trials() < 300
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_timeout_returns_what_there_is_and_the_pool_still_works():
    with Runner(workers=1, timeout=0.5, progress=False) as runner:
        outcome = runner.run(make_search(trials=10_000, pause=0.01))
        assert not outcome.complete
        assert len(outcome.trials) == stored_trials() > 0
        assert runner.run(make_search(seed=1)).best is None
        assert runner.map(pow, 2, range(4)) == [1, 2, 4, 8]
    search = make_search(trials=150)
    assert run(search).seconds > outcome.seconds
    assert_stored_as_if_undisturbed(search)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_timeout_does_not_wait_for_an_evaluation(workers):
    with Runner(workers=workers, timeout=0.2, progress=False) as runner:
        assert runner.run(make_search(pause=3600)).trials == []
        assert runner.map(pow, 2, [3]) == [8]


def test_a_reader_in_mid_transaction_does_not_block_a_run():
    run(make_search(trials=5))
    with closing(sqlite3.connect("optuna.db")) as reader:
        reader.execute("BEGIN")
        assert reader.execute("SELECT count(*) FROM trials").fetchall() == [(5,)]
        assert len(run(make_search(trials=50)).trials) == 50


def test_a_dask_run_that_loses_a_worker_is_undisturbed(cluster, fork):
    address, _, workers = cluster
    process = fork({"trials": 150, "pause": 0.02}, scheduler=address)
    wait_until(lambda: stored_trials() > 20 and len(set(calls())) == 2)
    workers[0].kill()
    assert stored_trials() < 150
    process.join(90)
    assert process.exitcode == 0
    assert set(calls()) == {worker.pid for worker in workers}
    assert_stored_as_if_undisturbed(make_search(trials=150))


@pytest.mark.parametrize("workers", [1, 2])
def test_the_best_trials_product_is_handed_back_but_never_stored(workers):
    def score(data, params):
        return Score(params["x"] ** 2, product=f"fitted at {params['x']}")

    search = make_search(score=score)
    first, again = run(search, workers=workers), run(search)
    assert first.product == f"fitted at {first.best.params['x']}"
    assert (again.product, first.first(first.best.index).product) == (None, None)
