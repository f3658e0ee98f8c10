"""One stretch of work on one study: hands out chunks of slots, and takes their scores in."""

import copy
import functools
import math
import time
from collections.abc import Sequence

from ._declaration import Search
from ._outcome import Outcome
from ._schedule import Schedule
from .storage._database import PATIENCE
from .storage._ledger import CLAIM_SECONDS, Ledger
from .storage._storage import Storage
from .workers._pools import Chunk, Job, module_of
from .workers._worker import Timed, evaluate

_CHUNK_SECONDS = 0.03  # long enough to hide the cost of sending a chunk
_LONGEST_CHUNK = 64
_WRITE_SECONDS = 0.1  # the longest that a finished trial waits to be written
_SAMPLING_SECONDS = 0.05  # how long one study may keep the loop to itself
POLL_SECONDS = 0.01


class Sitting:
    """Runs a search as far as the loop lets it.

    Attributes:
        running: How many of its chunks the pool has.
        busy: Whether it has more to propose at once, as while it catches up with stored trials.
    """

    def __init__(self, search: Search, storage: Storage) -> None:
        self.name = search.study_name
        self._search, self._storage = search, storage
        self.schedule = Schedule(search)
        self.ledger = Ledger(storage, search, self.schedule)
        self.job = Job(
            functools.partial(evaluate, search.score), search.data, module_of(search.score)
        )
        self.running = 0
        self.busy = False
        self._mine: set[int] = set()
        self._typical_seconds = math.inf
        self._present = False  # whether the database holds a claim of ours

    @property
    def counts(self) -> tuple[int, int]:
        """Trials done, and trials to do."""
        return self.schedule.done, self.schedule.budget

    @property
    def standing(self) -> str:
        """The best score so far, in words."""
        best = self.schedule.best
        return f"best {self._search.metric} {best.value:.4g}" if best else "no score yet"

    def take(self, running: int, workers: int) -> list[Chunk]:
        """Return chunks to submit to a pool that already has `running` of them."""
        until = time.monotonic() + _SAMPLING_SECONDS
        wanted = len(self._mine) + len(self.ledger.claimed) + 2 * workers * self._chunk_limit()
        self.busy = True
        while self.busy and time.monotonic() < until:
            self.busy = self.schedule.advance(wanted)
        chunks: list[Chunk] = []

        def claim() -> set[int]:
            # Alone, we queue a second chunk per worker. In company, that would starve the others.
            room = workers * (1 if self.ledger.shared else 2) - running
            chunks.extend(self._cut(room, workers))
            return self._mine

        age = time.monotonic() - self.ledger.exchanged
        if not self.ledger.shared and age < _WRITE_SECONDS:
            claim()
        elif self._has_news(age, running < workers):
            done = self.schedule.done
            self._present = True
            self.ledger.exchange(claim)
            self.busy |= self.schedule.done > done
        return chunks

    def _has_news(self, age: float, idle: bool) -> bool:
        """Whether an exchange could give us work, or help another process to some."""
        if not self.ledger.shared:
            return bool(self.schedule.available(self._mine))
        free = self.schedule.available(self._mine | self.ledger.claimed)
        return bool(self.schedule.unwritten) or (idle and (bool(free) or age >= POLL_SECONDS))

    def _chunk_limit(self) -> int:
        return max(1, min(int(_CHUNK_SECONDS / self._typical_seconds), _LONGEST_CHUNK))

    def _cut(self, room: int, workers: int) -> list[Chunk]:
        """Cut free slots into chunks, which shrink towards a generation's end to finish evenly."""
        shares = 2 * workers if workers > 1 or self.ledger.shared else 1
        most = (shares + max(room, 0)) * self._chunk_limit()
        free = self.schedule.available(self._mine | self.ledger.claimed, most)
        chunks: list[Chunk] = []
        while free and len(chunks) < room:
            size = min(self._chunk_limit(), math.ceil(len(free) / shares))
            indices, free = free[:size], free[size:]
            proposals = [self.schedule.proposed[index] for index in indices]
            items = [{name: copy.copy(value) for name, value in p.items()} for p in proposals]
            chunks.append(Chunk(self.job, indices, items))
            self._mine.update(indices)
        self.running += len(chunks)
        return chunks

    def finish(self, chunk: Chunk, results: Sequence[Timed]) -> None:
        """Take in a chunk's scores."""
        self.running -= 1
        self._mine.difference_update(chunk.indices)
        for index, (score, seconds) in zip(chunk.indices, results, strict=True):
            self.schedule.finish(index, score, seconds)
            known = seconds if math.isinf(self._typical_seconds) else self._typical_seconds
            self._typical_seconds = max(0.9 * known + 0.1 * seconds, 1e-9)

    def save(self) -> None:
        """Write finished trials and renew our claims, if either is due."""
        age = time.monotonic() - self.ledger.exchanged
        renew = self.running and age >= CLAIM_SECONDS / 5
        if renew or (self.schedule.unwritten and age >= _WRITE_SECONDS):
            self._present = True
            self.ledger.exchange(lambda: self._mine)

    def leave(self, patience: float = PATIENCE) -> None:
        """Write what is left, and give up our claims."""
        if self._present or self.schedule.unwritten:
            self.ledger.exchange(None, patience)
            self._present = False

    def outcome(self) -> Outcome:
        """Return the study as far as it has come."""
        schedule, search = self.schedule, self._search
        whole = Outcome(
            self.name,
            [trial for _, trial in sorted(schedule.trials.items())],
            schedule.complete,
            self.ledger.seconds,
            search.record,
            search.metric,
            self._storage.load_study,
            schedule.products,
        )
        # The study may have been extended beyond this budget.
        return whole.first(sum(index < schedule.limit for index in schedule.trials))
