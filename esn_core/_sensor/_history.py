"""A run that remembers its latest rows, so that they can be changed and run again."""

from collections.abc import Mapping

import numpy as np

from .._model import Model
from .._run import Run, State
from .._types import Array

SEGMENT = 500  # rows between the states that are kept, and so the most that are run in vain


class History:
    """Rows are numbered from the run's start. Each holds its time, inputs and measurements.

    Attributes:
        state: Where the run stands, after the last row.
    """

    def __init__(self, model: Model, keep: int) -> None:
        self.model, self.keep = model, keep
        self.state = model.simulate(np.zeros((0, model.n_inputs))).state
        self._marks = [self.state]  # the state before each segment
        self._segments: list[Array] = [self._empty()]

    @property
    def first(self) -> int:
        return self._marks[0].rows

    @property
    def end(self) -> int:
        return self.state.rows

    @property
    def room(self) -> int:
        """How many rows `append` can take."""
        return SEGMENT - self.end % SEGMENT

    @property
    def table(self) -> Array:
        return np.concatenate(self._segments)[: self.end - self.first]

    def run(self, rows: Array, state: State) -> Run:
        inputs, measured = np.hsplit(rows[:, 1:], [self.model.n_inputs])
        return self.model.simulate(inputs, warmup=measured, state=state, warn=False)

    def append(self, rows: Array, after: State) -> None:
        """Add rows, which lead from `state` to `after`."""
        place = self.end % SEGMENT
        self._segments[-1][place : place + len(rows)], self.state = rows, after
        if self.end % SEGMENT == 0:
            self._marks.append(after)
            self._segments.append(self._empty())
            if self.end - self._marks[1].rows >= self.keep:
                del self._marks[0], self._segments[0]

    def measured(self, row: int) -> Array:
        """A view of a row's measurements. After changing them, call `run_again`."""
        segment, place = divmod(row - self.first, SEGMENT)
        return self._segments[segment][place, 1 + self.model.n_inputs :]

    def run_through(self, row: int) -> Run:
        """A run whose last row is `row`."""
        segment, place = divmod(row - self.first, SEGMENT)
        return self.run(self._segments[segment][: place + 1], self._marks[segment])

    def run_again(self, row: int) -> None:
        """Bring the states up to date with a change in `row`, or after it."""
        end = self.end
        for segment in range((row - self.first) // SEGMENT, len(self._marks)):
            mark = self._marks[segment]
            self.state = self.run(self._segments[segment][: end - mark.rows], mark).state
            if segment + 1 < len(self._marks):
                self._marks[segment + 1] = self.state

    def arrays(self) -> dict[str, np.ndarray]:
        """The rows, and the states but for that of a run which has not begun."""
        states = [state for state in (*self._marks, self.state) if state.rows]
        members = range(len(self.model.members))
        return {
            "table": self.table,
            "rows": np.array([state.rows for state in states], np.int64),
            "members": np.array([np.concatenate(state.members) for state in states]),
            "last_measured": np.array([state.last_measured for state in states]),
            "lost": np.array([[k in state.lost for k in members] for state in states]),
        }

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Undo `arrays`, on a history that is still empty.

        Raises:
            ValueError: If the arrays do not fit the model, since the kernels would not notice.
        """
        if not len(table := arrays["table"]):
            return
        sizes = [len(member) for member in self.run(table[:1], self.state).state.members]
        states = [
            self.state._replace(
                rows=int(rows),
                members=tuple(np.split(np.array(members, float), np.cumsum(sizes)[:-1])),
                last_measured=np.array(last, float).reshape(self.model.n_outputs),
                lost=frozenset(np.flatnonzero(lost).tolist()),
            )
            for rows, members, last, lost in zip(
                *(arrays[name] for name in ("rows", "members", "last_measured", "lost")),
                strict=True,
            )
        ]
        first, end = states[-1].rows - len(table), states[-1].rows
        marks = states[:-1] if first else [self.state, *states[:-1]]
        in_step = [mark.rows for mark in marks] == list(range(first, end + 1, SEGMENT))
        if not in_step or arrays["members"].shape[1] != sum(sizes):
            raise ValueError("inconsistent states")
        self._marks, self.state = marks, states[-1]
        self._segments = [self._empty() for _ in marks]
        for begin, segment in zip(range(0, len(table), SEGMENT), self._segments, strict=False):
            segment[: len(table) - begin] = table[begin : begin + SEGMENT]

    def _empty(self) -> Array:
        return np.full((SEGMENT, 1 + self.model.n_inputs + self.model.n_outputs), np.nan)
