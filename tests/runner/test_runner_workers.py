"""What workers receive, and what happens when they fail."""

import io
import math
import os
import runpy
import subprocess
import sys
import threading
import types
from pathlib import Path

import psutil
import pytest
from runner.problems import essence, make_search, run, stored_trials, wait_until

import processes
import studies
from studies import Choices, Runner, Score
from studies._search import _progress
from studies._search.workers import _pools

EXAMPLE = Path(__file__).parents[2] / "examples" / "custom_experiment.py"


def noting_arrivals():
    """Data that appends to a file whenever a process receives it."""

    def arrive(path):
        with open(path, "a") as file:
            file.write(f"{os.getpid()}\n")
        return 1.5

    class Data:
        def __reduce__(self):
            return arrive, (os.path.abspath("arrivals"),)

    return Data()


def arrivals():
    return sorted(map(int, Path("arrivals").read_text().split()))


def test_each_worker_receives_the_data_once():
    assert run(make_search(trials=200, pause=0.01, data=noting_arrivals()), workers=2).complete
    assert len(arrivals()) == len(set(arrivals())) == 2


def test_dask_sends_the_data_once_maps_and_reports_a_lost_scheduler(cluster):
    address, scheduler, workers = cluster
    with Runner(scheduler=address, progress=False) as runner:
        assert runner.run(make_search(trials=60, pause=0.01, data=noting_arrivals())).complete
        assert arrivals() == sorted(worker.pid for worker in workers)
        assert runner.map(lambda data, item: item[1] * data, 2, [(abs, -1), (abs, -2)]) == [-2, -4]
        with pytest.raises(ZeroDivisionError):
            runner.map(divmod, 1, [0])
        threading.Timer(1, scheduler.kill).start()
        with pytest.raises(ConnectionError, match=r"scheduler at .* cannot be reached"):
            runner.run(make_search(trials=10_000, pause=0.01))


def test_an_unreachable_scheduler_is_named(dask, closed_port, monkeypatch):
    monkeypatch.setattr("studies._search.workers._dask.CONNECT_SECONDS", 0.2)
    with pytest.raises(ConnectionError, match=f"127.0.0.1:{closed_port} cannot be reached"):
        run(make_search(), workers=None, scheduler=f"tcp://127.0.0.1:{closed_port}")


@pytest.mark.parametrize("workers", [1, 2])
def test_an_unguarded_script_evaluates_on_one_blas_thread(workers, spawn):
    Path("script.py").write_text(f"""
import os, sys, numpy, studies, threadpoolctl

def look(data, item):
    import scipy.linalg  # brings a second BLAS, after the runner has started
    threads = {{pool["num_threads"] for pool in threadpoolctl.threadpool_info()}}
    return max(threads, default=1), os.getpid(), {{"optuna", "pandas"}} & set(sys.modules)

with studies.Runner(workers={workers}) as runner:
    runner.warm("scipy.sparse")
    for threads, pid, heavy in runner.map(look, None, range(4)):
        assert (threads, pid == os.getpid(), heavy) == (1, {workers == 1}, set())
assert "OPENBLAS_NUM_THREADS" not in os.environ
""")
    environment = {k: v for k, v in os.environ.items() if not k.endswith("_THREADS")}
    process = spawn("script.py", env=environment, stderr=subprocess.PIPE, text=True)
    assert process.communicate(timeout=90)[1] == ""
    assert os.listdir() == ["script.py"]


def test_a_killed_worker_is_explained_and_the_study_resumes():
    bowl = make_search().score

    def greedy(data, params):
        if os.path.exists("short of memory") and params["x"] > 4:
            os._exit(137)
        return bowl(data, params)

    Path("short of memory").touch()
    search = make_search("random", 100, score=greedy, seed=1)
    with Runner(workers=2, progress=False) as runner:
        with pytest.raises(OSError, match=r"A worker died.*memory.*fewer workers"):
            runner.run(search)
        os.remove("short of memory")
        assert len(runner.run(search).trials) == 100


def test_an_error_in_the_score_is_raised_and_finished_trials_are_kept():
    remaining = iter(range(12, -1, -1))
    search = make_search(score=lambda data, params: 1 / next(remaining))
    with pytest.raises(ZeroDivisionError) as caught:
        run(search)
    assert "'ridge':" in caught.value.__notes__[0]
    assert stored_trials() == 12


@pytest.mark.parametrize("result", [None, "low", Score(1.0, {"rows": [1, 2]})])
def test_a_score_that_is_no_number_is_refused(result):
    with pytest.raises(ValueError, match="return a number"):
        run(make_search(score=lambda data, params: result))


def test_a_score_that_cannot_be_sent_is_explained():
    lock = threading.Lock()
    with pytest.raises(ValueError, match=r"cannot be sent to workers.*use one worker"):
        run(make_search(score=lambda data, params: lock.locked()), workers=2)


def test_a_module_that_workers_lack_is_named(monkeypatch):
    module = types.ModuleType("only_here")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    with Runner(workers=2) as runner, pytest.raises(ValueError, match=r"only_here.*install"):
        runner.map(getattr, module, ["__name__"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 0}, "workers is 0"),
        ({"workers": 10**6}, "at most 1024"),
        ({"timeout": -1}, "timeout is -1"),
        ({"workers": 2, "scheduler": "unused"}, "either workers or a scheduler"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Runner(**options)


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_the_best_score_on_stderr(terminal, monkeypatch, capsys):
    stderr = io.StringIO()
    stderr.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stderr)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.setattr(_progress, "_FIRST_LINE_SECONDS", 0.05)
    with Runner(workers=1) as runner:
        runner.run(make_search(trials=60, pause=0.01, metric="[red]error"))
    assert "best [red]error " in stderr.getvalue()
    assert ("\x1b" in stderr.getvalue()) == terminal
    assert capsys.readouterr().out == ""


def test_the_example_recovers_the_true_parameters(capsys):
    best = runpy.run_path(str(EXAMPLE), run_name="__main__")["outcome"].best
    assert best.params == pytest.approx({"gain": 2.0, "time_constant": 8.0, "delay": 3}, rel=0.02)
    assert "time_constant" in capsys.readouterr().out


def test_evolution_on_dask_gives_the_local_result(cluster):
    choices = Choices(set={"n_units": 40, "in_degree": 5}, coefficients=20, trials=45)

    def evolve(storage, **pool):
        with Runner(storage, progress=False, **pool) as runner:
            summary = studies.run("evo-mackey-glass", choices=choices, runner=runner).summary
            return essence(runner.storage.outcome(summary["study"])), summary["unseen"]

    assert evolve("dask.db", scheduler=cluster[0]) == evolve("local.db", workers=1)


def as_ours(function):
    function.__module__ = "studies._search"
    return function


def test_our_own_work_runs_on_threads_until_they_have_waited_long(monkeypatch):
    before = psutil.Process().children()
    both = threading.Barrier(2, timeout=60)
    together = as_ours(lambda data, item: (both.wait(), os.getpid())[1])
    where = as_ours(lambda data, item: os.getpid())
    with Runner(workers=2) as runner:
        assert runner.map(together, None, range(2)) == [os.getpid()] * 2
        assert psutil.Process().children() == before
        monkeypatch.setattr(_pools, "_WAITING_SECONDS", 0.0)
        wait_until(lambda: os.getpid() not in runner.map(where, None, range(2)))


def test_a_users_work_never_runs_on_several_threads():
    with Runner(workers=2) as runner:
        assert os.getpid() not in runner.map(lambda data, item: os.getpid(), None, range(2))


def test_a_fit_is_the_same_on_one_thread_on_several_and_on_processes(monkeypatch):
    log = processes.to_frame(processes.simulate("conic-tank", samples=300))[50:]  # past the rest

    def fit(storage, workers):
        options = {"trials": 12, "workers": workers, "storage": storage, "progress": False}
        result = studies.tune(log, inputs="inflow", outputs="level", **options)
        trials = essence(result.storage.outcome(result.summary["study"]))
        return trials, result.summary["unseen"], result.model.predict(log).tolist()

    alone = fit("one.db", 1)
    monkeypatch.setattr(_pools, "_WAITING_SECONDS", math.inf)
    assert fit("threads.db", 3) == alone
    monkeypatch.setattr(_pools.Job, "threads", False)
    assert fit("processes.db", 2) == alone


def test_one_worker_prepares_once_and_its_failure_harms_nothing(tmp_path):
    notes = tmp_path / "notes"

    def note():
        with notes.open("a") as file:
            file.write(f"{os.getpid()}\n")
        raise RuntimeError("ignored")

    with Runner(workers=2) as runner:
        runner.prepare(note)
        runner.prepare(note)
        wait_until(lambda: notes.exists() and notes.read_text())
        assert runner.map(lambda data, item: item, None, range(4)) == [0, 1, 2, 3]
    (pid,) = notes.read_text().split()
    assert int(pid) != os.getpid()
