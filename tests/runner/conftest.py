"""Real processes and servers, on loopback, that end with the test."""

import json
import multiprocessing
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from runner import problems


def _missing(what):
    if os.environ.get("ESN_REQUIRE_SERVICES") == "1":
        pytest.fail(f"{what} is not installed, and ESN_REQUIRE_SERVICES=1")
    pytest.skip(f"{what} is not installed")


def _require(module):
    try:
        return __import__(module)
    except ImportError:
        _missing(module)


@pytest.fixture
def closed_port():
    """A port of ours on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture
def spawn():
    """Start Python with some arguments."""
    started = []

    def start(*arguments, **options):
        started.append(psutil.Popen([sys.executable, *map(str, arguments)], **options))
        return started[-1]

    yield start
    for process in started:
        with process, suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.fixture
def launch(spawn):
    """Run `problems.make_search` in a program of its own."""

    def start(search, **runner):
        arguments = json.dumps([search, runner])
        options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
        return spawn(problems.__file__, arguments, **options)

    return start


@pytest.fixture
def fork(monkeypatch):
    """Like `launch`, but quick, because the libraries are already imported."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        pytest.skip("this system cannot fork")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    context = multiprocessing.get_context("forkserver")
    modules = ["runner.problems", "studies._search._loop", "alembic.command", "psycopg"]
    context.set_forkserver_preload([*modules, "optuna.storages._rdb.models"])
    started = []

    def start(search, **runner):
        started.append(context.Process(target=problems.main, args=(search, runner)))
        started[-1].start()
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.join()


@pytest.fixture(scope="session")
def postgres_server():
    _require("psycopg")
    programs = shutil.which("pg_ctl") or max(
        Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None
    )
    if programs is None or os.name != "posix":
        _missing("PostgreSQL")
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        Path(folder, "password").write_text("s3cret/word")
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [Path(programs).with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "esn", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "-N")
        options = f"-p {port} -h 127.0.0.1 -k {folder} -F"
        call("pg_ctl", "-o", options, "-l", "log", "-w", "start")
        yield f"postgresql://esn:s3cret%2Fword@127.0.0.1:{port}"
        call("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture
def postgres(postgres_server):
    """The URL of an empty database."""
    name = f"test_{uuid.uuid4().hex}"
    with _require("psycopg").connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"


@pytest.fixture(params=["sqlite", "postgres"])
def any_storage(request):
    return "optuna.db" if request.param == "sqlite" else request.getfixturevalue("postgres")


@pytest.fixture
def dask():
    return _require("distributed")


@pytest.fixture
def cluster(dask, spawn):
    """The address and process of a `dask scheduler`, and the processes of its two workers."""
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", "scheduler.json"]
    quiet = {"stderr": subprocess.DEVNULL}
    scheduler = spawn("-m", "dask", "scheduler", "--port", "0", *local, **quiet)
    worker = ["-m", "dask", "worker", "--no-nanny", "--nthreads", "1", "--local-directory", "."]
    workers = [spawn(*worker, *local, **quiet) for _ in range(2)]
    with dask.Client(scheduler_file="scheduler.json", set_as_default=False) as client:
        client.wait_for_workers(2, timeout=90)
        address = client.scheduler.address
    return address, scheduler, workers
