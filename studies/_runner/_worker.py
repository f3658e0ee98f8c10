"""What runs in a worker. It imports little, so that workers start quickly."""

import importlib
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

from threadpoolctl import threadpool_limits

from studies._search import Score

Function = Callable[[Any, Any], Any]
Timed = tuple[Any, float]  # a result, and the seconds that it took

# Read by numerical libraries when they load; threadpoolctl deals with those already loaded.
ONE_THREAD = {
    f"{library}_THREADS": "1"
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "BLIS_NUM", "VECLIB_MAXIMUM")
}

_jobs: dict[str, tuple[Function, Any]] = {}
_loading = threading.Lock()


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold this process's numerical libraries to one thread, also those that load meanwhile."""
    before = {name: os.environ[name] for name in ONE_THREAD if name in os.environ}
    os.environ.update(ONE_THREAD)
    try:
        with threadpool_limits(1):
            yield
    finally:
        for name in ONE_THREAD:
            os.environ.pop(name, None)
        os.environ.update(before)


def start_worker(lifeline: Connection) -> None:
    """Leave Ctrl-C to the parent, and die when its end of a pipe closes, however it ended."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def preload(module_name: str) -> None:
    """Import a module before it is needed."""
    importlib.import_module(module_name)


def run_timed(function: Function, data: Any, item: Any) -> Timed:
    """Return ``function(data, item)``, and the seconds that it took."""
    started = time.perf_counter()
    return function(data, item), time.perf_counter() - started


def run_chunk(
    key: str, payload: bytes | None, live: Collection[str], items: Sequence[Any]
) -> list[Timed] | None:
    """Apply a job to some items, or return None to ask for its payload.

    Args:
        key: Names the job.
        payload: The runner's pickle of the function and its data, if it thinks that we lack it.
        live: The runner's unfinished jobs. Loading a new job forgets all others.
        items: The function's second arguments.
    """
    with _loading:
        if key not in _jobs:
            if payload is None:
                return None
            for stale in _jobs.keys() - set(live):
                del _jobs[stale]
            os.environ.update(ONE_THREAD)
            _jobs[key] = pickle.loads(payload)
            threadpool_limits(1)
        function, data = _jobs[key]
    return [run_timed(function, data, item) for item in items]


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
        return Score(float(result.value), metrics, bool(result.diverged))
    except (TypeError, ValueError):
        raise ValueError(
            f"The score function returned {result!r}; return a number, or a Score of numbers."
        ) from None
