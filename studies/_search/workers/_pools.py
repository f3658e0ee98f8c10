"""Where evaluations run: in threads of this process, or in worker processes."""

import multiprocessing
import pickle
import queue
import threading
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import cloudpickle
import loky
from threadpoolctl import threadpool_limits

from studies._search._private import LOKY_KEEPS_WORKERS

from . import _worker
from ._sharing import share
from ._worker import Function, Timed

_OWNER = uuid.uuid4().hex
# Or glibc hands each evaluation's arrays back to the system, for the next one to fault in again.
_KEEP_MEMORY = {
    **LOKY_KEEPS_WORKERS,
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}
# For each thread. About what processes cost to start, so waiting at most doubles that cost.
_WAITING_SECONDS = 0.6
WORKER_DIED = (
    "A worker died, most likely for lack of memory. Finished trials are kept: "
    "run again to resume, with fewer workers."
)


@dataclass(eq=False)
class Job:
    """A function and its first argument, which each worker receives once.

    Attributes:
        module: Where the function that does the work is defined.
    """

    function: Function
    data: Any
    module: str
    key: str = field(default_factory=lambda: f"{_OWNER}/{uuid.uuid4().hex}")

    @property
    def threads(self) -> bool:
        """Whether it may run on several threads at once. Only of our own code do we know that."""
        return self.module.startswith("studies.")

    @cached_property
    def payload(self) -> bytes:
        """The function and data, for another process."""
        try:
            return cloudpickle.dumps((self.function, self.data))
        except (pickle.PicklingError, TypeError) as error:
            raise ValueError(
                f"The function or its data cannot be sent to workers ({error}); use one worker."
            ) from None


def module_of(function: Function) -> str:
    """The name of the module that defines a function, if it has one."""
    while isinstance(function, partial):
        function = function.func
    return getattr(function, "__module__", None) or ""


@dataclass(eq=False)
class Chunk:
    """Some items for a job, and the positions under which their results are wanted."""

    job: Job
    indices: Sequence[int]
    items: Sequence[Any]


class Pool(ABC):
    """Runs chunks. It starts on first use, and again after `stop`."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._finished: queue.SimpleQueue[tuple[Chunk, Any]] = queue.SimpleQueue()
        self._sent: dict[str, int] = {}  # chunks sent to other processes, for each unfinished job

    @property
    def workers(self) -> int:
        """How many chunks can run at once."""
        return self._workers

    def warm(self, module_name: str) -> None:  # noqa: B027
        """Have the workers import a module in the background, where that saves time."""

    def prepare(self, function: Callable[[], None]) -> None:  # noqa: B027
        """Have one worker call a function in the background, where that saves time."""

    @abstractmethod
    def submit(self, chunk: Chunk) -> None:
        """Queue a chunk."""

    def _watch(self, chunk: Chunk, future: Any) -> None:
        finished = self._finished
        future.add_done_callback(lambda _: finished.put((chunk, future)))

    def _result(self, chunk: Chunk, future: Any) -> list[Timed] | None:
        """Return a chunk's results, or None if it had to be submitted again."""
        return future.result()

    def collect(self, timeout: float) -> tuple[Chunk, list[Timed]] | None:
        """Return a finished chunk if one comes in time, or raise what it raised."""
        try:
            chunk, future = self._finished.get(timeout=timeout)
        except queue.Empty:
            return None
        results = self._result(chunk, future)
        return None if results is None else (chunk, results)

    def release(self, job: Job) -> None:
        """Let go of a job that needs no more evaluations."""
        self._sent.pop(job.key, None)
        vars(job).pop("payload", None)

    def stop(self) -> None:
        """Abandon all work at once."""
        self._finished = queue.SimpleQueue()
        self._sent = {}


class _Threads:
    """Daemon threads, which leave the main one free to notice Ctrl-C, and never delay its end.

    Attributes:
        waited: For each thread, the seconds that it had work and did not run.
    """

    def __init__(self, count: int) -> None:
        self._count, self._stopped, self.waited = count, False, 0.0
        self._cores = threading.Semaphore(count)
        self._inbox: queue.SimpleQueue[tuple[Chunk, Future] | None] = queue.SimpleQueue()
        for _ in range(count):
            threading.Thread(target=self._serve, daemon=True).start()

    def submit(self, chunk: Chunk) -> Future:
        future: Future = Future()
        self._inbox.put((chunk, future))
        return future

    def _serve(self) -> None:
        threadpool_limits(1, user_api="openmp")  # OpenMP keeps a limit for each thread
        share(self._cores)
        while (task := self._inbox.get()) and not self._stopped:
            chunk, future = task
            behind = time.perf_counter() - time.thread_time()
            try:
                future.set_result(
                    _worker.run_timed(chunk.job.function, chunk.job.data, chunk.items)
                )
            except BaseException as error:
                future.set_exception(error)
            self.waited += (time.perf_counter() - time.thread_time() - behind) / self._count

    def stop(self) -> None:
        self._stopped = True
        for _ in range(self._count):
            self._inbox.put(None)


class LocalPool(Pool):
    """Threads of this process, and loky's processes, which need no ``__main__`` guard.

    One worker is a thread. Several threads wait for each other whenever they run Python, but a
    process takes a second to start. So a job that allows threads runs on them until they have lost
    about as long, and then until the processes are ready.
    """

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self._threads: _Threads | None = None
        self._executor: loky.ProcessPoolExecutor | None = None
        self._warming: dict[str, list[Future]] = {}
        self._prepared: set[Callable[[], None]] = set()

    def warm(self, module_name: str) -> None:
        if self.workers > 1 and module_name not in self._warming:
            loads = [self._submit(_worker.preload, module_name) for _ in range(self.workers)]
            self._warming[module_name] = loads

    def prepare(self, function: Callable[[], None]) -> None:
        if self.workers > 1 and function not in self._prepared:
            self._prepared.add(function)
            self._submit(function)

    def submit(self, chunk: Chunk) -> None:
        job = chunk.job
        if self.workers > 1 and (not job.threads or self._processes_are_ready(job)):
            self._send(chunk, with_payload=self._sent.get(job.key, 0) < self.workers)
        else:
            self._threads = self._threads or _Threads(self.workers)
            self._watch(chunk, self._threads.submit(chunk))

    def _processes_are_ready(self, job: Job) -> bool:
        if not self._warming and self._threads and self._threads.waited >= _WAITING_SECONDS:
            self.warm(job.module)
        loads = [load for loads in self._warming.values() for load in loads]
        return bool(loads) and all(load.done() for load in loads)

    def _submit(self, *call: Any) -> Future:
        if self._executor is None:
            self._lifeline = multiprocessing.Pipe(duplex=False)
            self._executor = loky.ProcessPoolExecutor(
                self.workers,
                initializer=_worker.start_worker,
                initargs=(self._lifeline[0], loky.backend.get_context().Semaphore(self.workers)),
                env=_worker.ONE_THREAD | _KEEP_MEMORY | {"PYTHONUNBUFFERED": "1"},
            )
        try:
            return self._executor.submit(*call)
        except BrokenExecutor:
            raise ChildProcessError(WORKER_DIED) from None

    def _send(self, chunk: Chunk, *, with_payload: bool) -> None:
        job = chunk.job
        payload = job.payload if with_payload else None
        self._sent[job.key] = self._sent.get(job.key, 0) + 1
        future = self._submit(_worker.run_chunk, job.key, payload, list(self._sent), chunk.items)
        self._watch(chunk, future)

    def _result(self, chunk: Chunk, future: Future) -> list[Timed] | None:
        try:
            results = future.result()
        except BrokenExecutor:
            raise ChildProcessError(WORKER_DIED) from None
        if results is None:
            self._send(chunk, with_payload=True)
        return results

    def stop(self) -> None:
        super().stop()
        threads, executor = self._threads, self._executor
        self._threads, self._executor, self._warming = None, None, {}
        if threads:
            threads.stop()
        if executor:
            executor.shutdown(kill_workers=True)
            for end in self._lifeline:
                end.close()
