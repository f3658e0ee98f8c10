"""Where evaluations run: in a thread of this process, or in worker processes."""

import multiprocessing
import pickle
import queue
import threading
import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cloudpickle
import loky
from threadpoolctl import threadpool_limits

from studies._search._private import LOKY_KEEPS_WORKERS

from . import _worker
from ._worker import Function, Timed

_OWNER = uuid.uuid4().hex
# Or glibc hands each evaluation's arrays back to the system, for the next one to fault in again.
_KEEP_MEMORY = {
    **LOKY_KEEPS_WORKERS,
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}
WORKER_DIED = (
    "A worker died, most likely for lack of memory. Finished trials are kept: "
    "run again to resume, with fewer workers."
)


@dataclass(eq=False)
class Job:
    """A function and its first argument, which each worker receives once."""

    function: Function
    data: Any
    key: str = field(default_factory=lambda: f"{_OWNER}/{uuid.uuid4().hex}")

    @cached_property
    def payload(self) -> bytes:
        """The function and data, for another process."""
        try:
            return cloudpickle.dumps((self.function, self.data))
        except (pickle.PicklingError, TypeError) as error:
            raise ValueError(
                f"The function or its data cannot be sent to workers ({error}); use one worker."
            ) from None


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
        self._sent: dict[str, int] = {}  # chunks submitted, for each unfinished job

    @property
    def workers(self) -> int:
        """How many chunks can run at once."""
        return self._workers

    def warm(self, module_name: str) -> None:  # noqa: B027
        """Have the workers import a module in the background, where that saves time."""

    @abstractmethod
    def submit(self, chunk: Chunk) -> None:
        """Queue a chunk."""

    def _watch(self, chunk: Chunk, future: Any) -> None:
        finished = self._finished
        self._sent[chunk.job.key] = self._sent.get(chunk.job.key, 0) + 1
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


class ThreadPool(Pool):
    """One background thread, which leaves the main thread free to notice Ctrl-C."""

    def __init__(self) -> None:
        super().__init__(1)
        self._inbox: queue.SimpleQueue[tuple[Chunk, Future] | None] | None = None

    def submit(self, chunk: Chunk) -> None:
        if self._inbox is None:
            self._inbox = queue.SimpleQueue()
            threading.Thread(target=self._serve, args=[self._inbox], daemon=True).start()
        future: Future = Future()
        self._watch(chunk, future)
        self._inbox.put((chunk, future))

    def _serve(self, inbox: queue.SimpleQueue[tuple[Chunk, Future] | None]) -> None:
        threadpool_limits(1, user_api="openmp")  # OpenMP keeps a limit for each thread
        while (task := inbox.get()) and self._inbox is inbox:
            chunk, future = task
            function, data = chunk.job.function, chunk.job.data
            try:
                future.set_result([_worker.run_timed(function, data, i) for i in chunk.items])
            except BaseException as error:
                future.set_exception(error)

    def stop(self) -> None:
        super().stop()
        inbox, self._inbox = self._inbox, None
        if inbox:
            inbox.put(None)


class ProcessPool(Pool):
    """Loky's processes, which need no ``__main__`` guard, taking chunks from one queue."""

    _executor: loky.ProcessPoolExecutor | None = None

    def _submit(self, *call: Any) -> Future:
        if self._executor is None:
            self._lifeline = multiprocessing.Pipe(duplex=False)
            self._executor = loky.ProcessPoolExecutor(
                self.workers,
                initializer=_worker.start_worker,
                initargs=(self._lifeline[0],),
                env=_worker.ONE_THREAD | _KEEP_MEMORY | {"PYTHONUNBUFFERED": "1"},
            )
        try:
            return self._executor.submit(*call)
        except BrokenExecutor:
            raise ChildProcessError(WORKER_DIED) from None

    def warm(self, module_name: str) -> None:
        for _ in range(self.workers):
            self._submit(_worker.preload, module_name)

    def submit(self, chunk: Chunk) -> None:
        self._send(chunk, with_payload=self._sent.get(chunk.job.key, 0) < self.workers)

    def _send(self, chunk: Chunk, *, with_payload: bool) -> None:
        job = chunk.job
        payload = job.payload if with_payload else None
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
        executor, self._executor = self._executor, None
        if executor:
            executor.shutdown(kill_workers=True)
            for end in self._lifeline:
                end.close()
