"""The public face of the runner. It imports little, so that workers can be started early."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import loky

from ._declaration import Search
from ._outcome import Interrupted, Outcome
from ._progress import make_progress
from .samplers._settings import check_count
from .workers import _signals
from .workers._pools import Chunk, Job, LocalPool, Pool, module_of
from .workers._sharing import lending
from .workers._worker import one_thread

if TYPE_CHECKING:
    from .storage._storage import Storage

Result = TypeVar("Result")
MAX_WORKERS = 1024


def _make_pool(workers: int | None, scheduler: str | None) -> Pool:
    if scheduler is not None:
        if workers is not None:
            raise ValueError("Give either workers or a scheduler: a cluster has its own workers.")
        from .workers._dask import DaskPool

        return DaskPool(scheduler)
    workers = min(loky.cpu_count(), MAX_WORKERS) if workers is None else workers
    check_count("workers", workers, 1)
    if workers > MAX_WORKERS:
        raise ValueError(f"workers is {workers}; give at most {MAX_WORKERS}, or use a scheduler.")
    return LocalPool(workers)


class Runner:
    """Runs searches on one pool of workers, and keeps every trial in a database.

    Running a search again resumes it, joins it if another process is running it, or just reads
    it if it is complete. Inside the ``with`` block SIGTERM acts like Ctrl-C: both raise
    `Interrupted`.

    Args:
        storage: A path or a PostgreSQL URL; by default ``optuna.db`` in the working folder.
        workers: How many evaluations run at once; by default one for each available core.
        scheduler: The address of a Dask scheduler, to evaluate on its cluster instead.
        timeout: Seconds from the start of the first search, after which every search returns
            as far as it has come.
        progress: Whether to show progress on stderr.

    Example:
        >>> from optuna.distributions import FloatDistribution
        >>> from tempfile import TemporaryDirectory
        >>> search = Search(
        ...     "parabola",
        ...     space={"x": FloatDistribution(-1, 1)},
        ...     score=lambda data, params: (params["x"] - 0.5) ** 2,
        ...     trials=100,
        ... )
        >>> with TemporaryDirectory() as folder, Runner(f"{folder}/a.db", workers=1) as runner:
        ...     round(runner.run(search).best.params["x"], 2)
        0.5
    """

    def __init__(
        self,
        storage: str | Path | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        timeout: float | None = None,
        progress: bool = True,
    ) -> None:
        if timeout is not None and not timeout >= 0:
            raise ValueError(
                f"timeout is {timeout}; give a number of seconds that is not negative."
            )
        self._location, self._timeout, self._progress = storage, timeout, progress
        self._pool = _make_pool(workers, scheduler)
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._cleanup.enter_context(_signals.handled())
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._cleanup:
            self._pool.stop()
            if "storage" in vars(self):
                self.storage.close()
        if kind is KeyboardInterrupt:
            raise Interrupted("Interrupted. Run the same command again to resume.") from None

    @cached_property
    def storage(self) -> Storage:
        """The database."""
        from .storage._storage import Storage

        return Storage(self._location)

    @cached_property
    def _deadline(self) -> float:
        return time.monotonic() + (math.inf if self._timeout is None else self._timeout)

    def say(self, text: str) -> None:
        """Tell the user what takes time between searches, unless progress is off."""
        if self._progress:
            print(text, file=sys.stderr, flush=True)

    def warm(self, module_name: str) -> None:
        """Start local workers now, and have them import a module in the background."""
        self._pool.warm(module_name)

    def prepare(self, function: Callable[[], None]) -> None:
        """Have one of several local workers call a function once, such as to fill a cache.

        Nothing waits for it, and its errors are ignored.
        """
        self._pool.prepare(function)

    @contextmanager
    def working(self) -> Iterator[None]:
        """For work between searches: arithmetic on one thread, and idle local cores to borrow."""
        local = self._pool.workers if isinstance(self._pool, LocalPool) else 1
        with one_thread(), lending(local - 1):
            yield

    def run(self, search: Search) -> Outcome:
        """Carry a search on until it is complete or the timeout is reached."""
        return self.run_all([search])[0]

    def run_all(self, searches: Iterable[Search]) -> list[Outcome]:
        """Run searches side by side, each with the result that it would have alone."""
        from ._loop import Loop
        from ._sitting import Sitting

        with suppress(OSError):  # a read-only database still gives its complete studies
            self.storage.clear_leftovers()  # or a deleted study's result would pass for a new one's
        with one_thread():  # for the samplers' arithmetic too
            sittings = [Sitting(search, self.storage) for search in searches]
            Loop(sittings, self._pool, make_progress(self._progress)).run(self._deadline)
        return [sitting.outcome() for sitting in sittings]

    def map(
        self, function: Callable[[Any, Any], Result], data: Any, items: Iterable[Any]
    ) -> list[Result]:
        """Return ``function(data, item)`` for each item, from the workers, with no timeout."""
        job = Job(function, data, module_of(function))
        chunks = [Chunk(job, [index], [item]) for index, item in enumerate(items)]
        results: dict[int, Result] = {}
        try:
            with one_thread():
                sent = 0
                while len(results) < len(chunks):
                    _signals.check()
                    while sent < min(len(chunks), len(results) + 2 * self._pool.workers):
                        self._pool.submit(chunks[sent])
                        sent += 1
                    if finished := self._pool.collect(0.1):
                        chunk, [(result, _)] = finished
                        results[chunk.indices[0]] = result
        except BaseException:
            _signals.acknowledge()
            self._pool.stop()
            raise
        self._pool.release(job)
        return [results[index] for index in range(len(chunks))]
