"""Sharing one evaluation's work with the cores that have nothing else to do.

The work is cut up alike on every machine, so the result does not depend on who did it.
"""

import contextvars
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from threading import Semaphore, Thread
from typing import Any, Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Cores(AbstractContextManager[Any], Protocol):
    """A semaphore, of threads or of processes, that counts the idle cores."""

    def acquire(self, blocking: bool = ..., /) -> bool: ...

    def release(self) -> None: ...


_cores = contextvars.ContextVar[Cores | None]("cores", default=None)


def share(cores: Cores) -> None:
    """Make this thread a worker, which shares these cores with the others."""
    _cores.set(cores)


@contextmanager
def lending(idle: int) -> Iterator[None]:
    """Let this thread borrow that many cores, for what it does while no worker is busy."""
    token = _cores.set(Semaphore(idle))
    try:
        yield
    finally:
        _cores.reset(token)


def on_a_core() -> AbstractContextManager[Any]:
    """Count one core as busy."""
    return _cores.get() or nullcontext()


def side_by_side(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, for work that mostly runs without the interpreter's lock."""
    if (cores := _cores.get()) is None:
        yield from map(function, items)
        return
    waiting = deque((item, Future[Result]()) for item in items)
    results = deque(future for _, future in waiting)

    def do_one() -> None:
        try:
            item, future = waiting.popleft()
        except IndexError:  # another thread took the last
            return
        try:
            future.set_result(function(item))
        except Exception as error:
            future.set_exception(error)

    def assist() -> None:
        while True:
            do_one()
            cores.release()  # so that a whole evaluation that waits for a core goes first
            if not (waiting and cores.acquire(False)):
                return

    try:
        while results:
            for _ in range(len(waiting) - 1):
                if not cores.acquire(False):
                    break
                Thread(target=contextvars.copy_context().run, args=(assist,), daemon=True).start()
            if waiting and not results[0].done():
                do_one()
            else:
                yield _awaited(results.popleft(), cores)
    finally:
        waiting.clear()


def _awaited(future: Future, cores: Cores) -> Any:
    """Its result. The core is lent meanwhile, as whoever works on that may have use for it."""
    if not future.done():
        cores.release()
        future.exception()
        cores.acquire()
    return future.result()
