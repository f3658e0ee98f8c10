"""Which slots of a study are done, and which can be evaluated next.

Slots are numbered by generation, then island, then member. What a slot holds depends only on
the scores of its island's earlier generations, never on the order in which they arrived.
"""

import math
from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from ._declaration import Score, Search
from ._outcome import Trial
from .samplers._blind import PointsIsland
from .samplers._catalogue import make_islands
from .samplers._coordinates import Coordinates, Params
from .samplers._island import Scored


class Schedule:
    """The state of one search in memory.

    Attributes:
        trials: The finished ones, by slot.
        proposed: The parameters of the slots that await a score.
        unwritten: Finished trials that the database does not have yet.
        budget: The most trials that the search may have.
        best: The best trial within the budget that did not diverge.
        products: By slot, the `Score.product` of the best trial that was evaluated here.
    """

    def __init__(self, search: Search) -> None:
        self._search = search
        self._space = Coordinates(search.space, search.genes)
        self._islands = make_islands(search.method, self._space, int(search.seed), search.batch)
        self._size = self._islands[0].size
        self._width = self._size * len(self._islands)
        self.budget = int(search.trials)
        if isinstance(self._islands[0], PointsIsland):
            self.budget = min(self.budget, self._size)
        self.trials: dict[int, Trial] = {}
        self.proposed: dict[int, Params] = {}
        self.unwritten: list[Trial] = []
        self.best: Trial | None = None
        self.products: dict[int, Any] = {}
        self.done = 0
        self._generations = [0] * len(self._islands)  # the next that each island will propose
        self._awaited = [False] * len(self._islands)  # whether it has yet to be told the last
        self._scored: dict[bytes, Trial] = {}
        self._waiting: dict[bytes, list[int]] = {}  # proposed slots, grouped by their parameters
        self._unbroken = 0  # every slot before this one is done
        self._record, self._record_generation = math.inf, 0

    @property
    def limit(self) -> int:
        """The slots before this one are sure to be needed. Each improvement can raise it."""
        if self._search.patience is None:
            return self.budget
        return min(self.budget, (self._record_generation + 1 + self._search.patience) * self._width)

    @property
    def complete(self) -> bool:
        """Whether the search has reached its budget or its stopping rule."""
        return self._unbroken >= self.limit

    def add(self, trial: Trial) -> None:
        """Take in a finished trial, from this process or from the database."""
        self.done += trial.index not in self.trials and trial.index < self.budget
        self.trials[trial.index] = trial
        if trial.index < self.budget and trial.loss < (self.best.loss if self.best else math.inf):
            self.best = trial
        while self._unbroken < self.limit and (next_ := self.trials.get(self._unbroken)):
            if next_.loss < self._record:
                self._record, self._record_generation = next_.loss, next_.generation
            self._unbroken += 1
        self._withdraw(trial.index)
        key = self._space.key(trial.params)
        self._scored.setdefault(key, trial)
        for index in self._waiting.pop(key, []):
            del self.proposed[index]
            self._repeat(trial, index)

    def _withdraw(self, index: int) -> None:
        if index in self.proposed:
            key = self._space.key(self.proposed.pop(index))
            self._waiting[key].remove(index)
            if not self._waiting[key]:
                del self._waiting[key]

    def finish(self, index: int, score: Score, seconds: float) -> None:
        """Record a score, unless another process was quicker."""
        if index in self.proposed:
            diverged = score.diverged or not math.isfinite(score.value)
            trial = Trial(
                index=index,
                **self._place(index),
                params=self.proposed[index],
                value=float(self._search.penalty) if diverged else score.value,
                metrics=score.metrics,
                diverged=diverged,
                seconds=round(seconds, 6),
                finished=datetime.now(UTC),
            )
            self.unwritten.append(trial)
            self.add(trial)
            if self.best is trial:
                self.products = {index: score.product}

    def _place(self, index: int) -> dict[str, Any]:
        return {"generation": index // self._width, "island": index % self._width // self._size}

    def _repeat(self, trial: Trial, index: int) -> None:
        copy = replace(
            trial, index=index, **self._place(index), seconds=0.0, finished=datetime.now(UTC)
        )
        self.unwritten.append(copy)
        self.add(copy)

    def available(self, taken: Collection[int], most: int = 1) -> list[int]:
        """Return a slot for each of the first distinct proposals that nobody is evaluating."""
        groups = self._waiting.values()
        return list(islice((g[0] for g in groups if not any(i in taken for i in g)), most))

    def advance(self, wanted: int) -> bool:
        """Move each island on by a generation if it can, and return whether any moved.

        Args:
            wanted: How many proposals to have ready, for samplers that can run ahead.
        """
        if self.complete:
            return False
        return sum(self._advance(island, wanted) for island in range(len(self._islands))) > 0

    def _slots(self, island: int, generation: int) -> range:
        first = generation * self._width + island * self._size
        return range(first, first + self._size)

    def _results(self, slots: range) -> list[Scored] | None:
        if not all(index in self.trials for index in slots):
            return None
        return [(dict(self.trials[index].params), self.trials[index].loss) for index in slots]

    def _advance(self, number: int, wanted: int) -> bool:
        island, generation = self._islands[number], self._generations[number]
        slots = self._slots(number, generation)
        if slots.start >= self.limit or (not island.adaptive and len(self._waiting) >= wanted):
            return False
        if self._awaited[number]:
            if not (results := self._results(self._slots(number, generation - 1))):
                return False
            island.tell(results)
            self._awaited[number] = False
        if island.exhausted:
            self.budget = slots.start
        elif results := self._results(slots):
            island.replay(generation, results)
        else:
            for index, params in zip(slots, island.ask(generation), strict=True):
                self._propose(index, params)
            self._awaited[number] = island.adaptive
        self._generations[number] += 1
        return True

    def _propose(self, index: int, params: Params) -> None:
        if index >= self.budget or index in self.trials:
            return
        key = self._space.key(params)
        if key in self._scored:
            self._repeat(self._scored[key], index)
        else:
            self.proposed[index] = params
            self._waiting.setdefault(key, []).append(index)
