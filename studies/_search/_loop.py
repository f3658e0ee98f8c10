"""The loop that keeps one pool busy with several studies."""

import time
from collections.abc import Sequence
from contextlib import suppress

from ._outcome import Interrupted
from ._progress import Progress, summary
from ._sitting import POLL_SECONDS, Sitting
from .workers import _signals
from .workers._pools import Pool

_TICK_SECONDS = 0.05
_GRACE_SECONDS = 1.0  # for evaluations that are under way at the deadline
_PARTING_PATIENCE = 0.5
_MOST_REPORTED = 10


class Loop:
    """Gives the first study all the workers that it can use, and the rest to those after it."""

    def __init__(self, sittings: Sequence[Sitting], pool: Pool, progress: Progress) -> None:
        self._sittings, self._pool, self._progress = sittings, pool, progress
        self._owners = {sitting.job: sitting for sitting in sittings}
        self._active = list(sittings)
        self._running = 0
        self._booked = time.monotonic()

    def run(self, deadline: float) -> None:
        """Search until every study is complete, or the monotonic clock reaches the deadline."""
        try:
            self._search(deadline)
            while self._running and time.monotonic() < deadline + _GRACE_SECONDS:
                self._collect(_TICK_SECONDS)
            for sitting in self._active:
                sitting.leave()
                self._pool.release(sitting.job)
            if self._running:
                self._pool.stop()
            _signals.check()
        except BaseException as error:
            _signals.acknowledge()
            self._salvage()
            if isinstance(error, KeyboardInterrupt):
                raise Interrupted(self._report()) from None
            raise
        finally:
            self._progress.close()

    def _search(self, deadline: float) -> None:
        while self._retire() and time.monotonic() < deadline:
            _signals.check()
            self._dispatch()
            for sitting in self._active:
                sitting.save()
            self._progress.show([s for s in self._active if s.running or s is self._active[0]])
            if any(s.busy or (s.schedule.complete and not s.running) for s in self._active):
                self._collect(0.0)
            else:
                shared = any(sitting.ledger.shared for sitting in self._active)
                self._collect(POLL_SECONDS if shared else _TICK_SECONDS)

    def _retire(self) -> bool:
        """Put complete studies away, and return whether any remain."""
        for sitting in [s for s in self._active if s.schedule.complete and not s.running]:
            sitting.leave()
            self._pool.release(sitting.job)
            self._active.remove(sitting)
        return bool(self._active)

    def _dispatch(self) -> None:
        workers, room = self._pool.workers, True
        for sitting in self._active:
            sitting.busy = False
            if room:
                for chunk in sitting.take(self._running, workers):
                    self._pool.submit(chunk)
                    self._running += 1
                room = self._running < 2 * workers and not sitting.busy

    def _collect(self, timeout: float) -> None:
        finished = self._pool.collect(timeout)
        self._book_time()
        while finished:
            chunk, results = finished
            self._owners[chunk.job].finish(chunk, results)
            self._running -= 1
            finished = self._pool.collect(0.0)

    def _book_time(self) -> None:
        """Share the time since the last call among the studies, by their use of the pool."""
        now = time.monotonic()
        elapsed, self._booked = now - self._booked, now
        for sitting in self._active:
            share = sitting.running / self._running if self._running else sitting is self._active[0]
            sitting.ledger.unbooked_seconds += elapsed * share

    def _salvage(self) -> None:
        """Keep every finished trial that can still be kept, without hiding what went wrong."""
        try:
            for _ in range(self._running):
                with suppress(Exception):
                    self._collect(0.0)
            with suppress(OSError, ValueError):
                for sitting in self._active:
                    sitting.leave(_PARTING_PATIENCE)
        finally:
            self._pool.stop()

    def _report(self) -> str:
        begun = [sitting for sitting in self._sittings if sitting.schedule.done]
        lines = [summary(sitting) for sitting in begun[-_MOST_REPORTED:]]
        return "\n".join(["Interrupted.", *lines, "Run the same command again to resume."])
