"""What runs in a worker. It imports little, so that workers start quickly."""

import gc
import importlib
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from multiprocessing.connection import Connection
from typing import Any

from threadpoolctl import threadpool_limits

from studies._search._declaration import Score

from ._sharing import Cores, on_a_core, share

Function = Callable[[Any, Any], Any]
Timed = tuple[Any, float]  # a result, and the seconds that it took

# Read by numerical libraries when they load; threadpoolctl deals with those already loaded.
ONE_THREAD = {
    f"{library}_THREADS": "1"
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "BLIS_NUM", "VECLIB_MAXIMUM")
}

_IDLE_SECONDS = 600.0

_jobs: dict[str, tuple[Function, Any]] = {}
_last_used: dict[str, float] = {}
_loading = threading.Lock()
_held = ContextVar("held", default=False)


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold this process's numerical libraries to one thread, also those that load meanwhile."""
    if _held.get():  # looking for the libraries takes milliseconds
        yield
        return
    token = _held.set(True)
    before = {name: os.environ[name] for name in ONE_THREAD if name in os.environ}
    os.environ.update(ONE_THREAD)
    try:
        with threadpool_limits(1):
            yield
    finally:
        _held.reset(token)
        for name in ONE_THREAD:
            os.environ.pop(name, None)
        os.environ.update(before)


def start_worker(lifeline: Connection, cores: Cores) -> None:
    """Leave Ctrl-C to the parent, and die when its end of a pipe closes, however it ended."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    share(cores)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def preload(module_name: str) -> None:
    """Import a module before it is needed."""
    gc.disable()  # importing makes no garbage, and a tenth of its time would go on looking for it
    importlib.import_module(module_name)
    gc.freeze()
    gc.enable()


def run_timed(function: Function, data: Any, items: Sequence[Any]) -> list[Timed]:
    """Return each ``function(data, item)``, with the seconds that it took."""
    results = []
    with on_a_core():
        for item in items:
            started = time.perf_counter()
            results.append((function(data, item), time.perf_counter() - started))
    return results


def run_chunk(
    key: str, payload: bytes | None, live: Collection[str], items: Sequence[Any]
) -> list[Timed] | None:
    """Apply a job to some items, or return None to ask for its payload.

    Args:
        key: Names the job, as ``OWNER/JOB``.
        payload: The runner's pickle of the function and its data, if it thinks that we lack it.
        live: The owner's unfinished jobs.
        items: The function's second arguments.
    """
    with _loading:
        if key not in _jobs:
            if payload is None:
                return None
            _forget_jobs(key.partition("/")[0], live)
            os.environ.update(ONE_THREAD)
            _jobs[key] = _load(payload)
            threadpool_limits(1)
        function, data = _jobs[key]
        _last_used[key] = time.monotonic()
    return run_timed(function, data, items)


def _load(payload: bytes) -> tuple[Function, Any]:
    try:
        return pickle.loads(payload)
    except ImportError as error:
        raise ValueError(
            f"A worker cannot load the function or its data ({error}); install that on the workers."
        ) from None


def _forget_jobs(owner: str, live: Collection[str]) -> None:
    """Free this owner's finished jobs, and idle ones of the others who use a cluster."""
    for key, used in list(_last_used.items()):
        idle = time.monotonic() - used > _IDLE_SECONDS
        if key not in live and (idle or key.startswith(owner)):
            del _jobs[key], _last_used[key]


def evaluate(score: Function, data: Any, params: dict[str, Any]) -> Score:
    """Call a score function, and return its result in plain Python numbers."""
    try:
        result = score(data, params)
    except Exception as error:
        error.add_note(f"The score function failed for {params}.")
        raise
    result = result if isinstance(result, Score) else Score(result)
    try:
        metrics = {str(name): float(number) for name, number in result.metrics.items()}
        return Score(float(result.value), metrics, bool(result.diverged), result.product)
    except (TypeError, ValueError):
        raise ValueError(
            f"The score function returned {result!r}; return a number, or a Score of numbers."
        ) from None
