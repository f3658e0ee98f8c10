"""A dataset cut into train, selection and unseen rows, with the runs that score each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from esn_core import UNFITTED, Array, Indices, Record, check_setting
from processes import Batch, Dataset

from ._feedback import Loop, find_loops
from ._folds import Folds
from ._horizon import natural_horizon
from ._kind import Kind
from ._magnitudes import check_magnitudes
from ._runs import Predictor, ScoredRuns

MIN_ROWS, MIN_MEASURED, MAX_INPUTS, MAX_OUTPUTS = 50, 10, 500, 100
UNSEEN = -2
_ENOUGH_BATCHES = 4
_STARTS = 120  # of a series, over all folds


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How data is split and scored. The defaults suit a user's table.

    Attributes:
        unseen: The share of the rows, or of the batches, that is held out at the end.
        selection: The share before those that scores candidates. By default, every row that is
            not unseen takes a turn, in blocked folds.
        horizon: The length of the free runs. By default a whole fold, or for a series without
            inputs, a length derived from the data.
        single_unseen_run: Whether unseen rows are one free run, whatever the horizon.
        use_measured: Whether to tune for a soft sensor, which is fed each measurement.
        washout: By default, the length of the warm-up.
        open_loop: Whether it is known that no input follows an output, so that no loop is sought.
        keep_outliers: Whether spikes were left in the data, and are to be left in later data.
    """

    unseen: float = 0.2
    selection: float | None = None
    horizon: int | None = None
    single_unseen_run: bool = False
    use_measured: bool = False
    washout: int | None = None
    open_loop: bool = False
    keep_outliers: bool = False


@dataclass(frozen=True, eq=False)
class Task:
    """What every method is given, and is scored on.

    Attributes:
        test: Batches that are the unseen data, in place of a share of `dataset`.
        dead_time: Rows by which the warm-up is lengthened, so that delayed inputs are known.
        notes: What was done to the data, for the result to tell.
        source: Where the data came from, likewise.
    """

    dataset: Dataset
    plan: Plan = Plan()
    test: tuple[Batch, ...] = ()
    dead_time: int = 0
    notes: tuple[str, ...] = ()
    source: str | None = None

    def __post_init__(self) -> None:
        if self.plan.horizon is not None:
            check_setting("The horizon", self.plan.horizon, (1, math.inf))
        if self.n_inputs > MAX_INPUTS or len(self.dataset.outputs) > MAX_OUTPUTS:
            raise ValueError(
                f"Tuning takes at most {MAX_INPUTS} inputs and {MAX_OUTPUTS} outputs; choose fewer."
            )
        if (rows := sum(map(len, self.dataset.batches))) < MIN_ROWS:
            raise ValueError(f"Too few rows: there are {rows}, and tuning needs {MIN_ROWS}.")
        check_magnitudes(self.dataset.inputs + self.dataset.outputs, self.tables)
        fitted = np.concatenate([r.table[r.parts != UNFITTED] for r in self.records()])
        counts = (~np.isnan(fitted[:, self.n_inputs :])).sum(axis=0)
        if counts.min() < MIN_MEASURED:
            raise ValueError(
                f"Too few rows: {self.dataset.outputs[counts.argmin()]!r} has {counts.min()} "
                f"measured values to learn from, and tuning needs {MIN_MEASURED}."
            )
        if not self.unseen_runs:
            raise ValueError("The unseen data is no longer than its warm-up; give more rows.")

    @property
    def n_inputs(self) -> int:
        return len(self.dataset.inputs)

    @property
    def batches(self) -> tuple[Batch, ...]:
        return self.dataset.batches + self.test

    @cached_property
    def tables(self) -> list[Array]:
        """Per batch, inputs and outputs side by side."""
        return [np.hstack([batch.inputs, batch.outputs]) for batch in self.batches]

    @cached_property
    def kind(self) -> Kind:
        return Kind.of(self.dataset, self.seen_outputs, self._batch_numbers[-1] + 1)

    @cached_property
    def warmup(self) -> int:
        """The measured rows that prime a run which does not begin with a batch."""
        longest = max(self.seen_outputs, key=len)
        gap = len(longest) / max((~np.isnan(longest)).sum(axis=0).min(), 1)
        wanted = self.kind.wanted_warmup(gap)
        return int(max(min(wanted, len(longest) // 10), 2, self.dead_time))

    @cached_property
    def horizon(self) -> int | None:
        """The length of the selection runs; None where each spans its whole fold or batch."""
        if self.plan.horizon is not None or self.kind is not Kind.SERIES:
            return self.plan.horizon
        longest = max((record.table for record in self.records()), key=len)
        return natural_horizon(longest, max(1, min(len(longest) // 8, 1000)))

    @cached_property
    def loops(self) -> list[Loop]:
        """The inputs that a controller computed from an output, judged without the unseen rows."""
        if self.plan.open_loop:
            return []
        return find_loops([record.table for record in self.records()], self.n_inputs)

    @property
    def least_delays(self) -> tuple[int, ...]:
        """Per input, the rows before it may act: 1 if it was computed from its own row's output."""
        computed = {loop.input for loop in self.loops if loop.same_row}
        return tuple(int(column in computed) for column in range(self.n_inputs))

    @property
    def under_feedback(self) -> bool:
        """Whether free runs would favour a controller's inverse, so that one-step errors choose."""
        return any(loop.noisy for loop in self.loops)

    @cached_property
    def whole_batches(self) -> bool:
        return self._batch_numbers[-1] + 1 >= _ENOUGH_BATCHES

    @cached_property
    def roles(self) -> list[Indices]:
        """Per batch and row: the fold, or UNSEEN. With a selection split, train is fold 0."""
        count, seen = self._extent
        position = np.arange(count)
        if self.plan.selection is not None:
            roles = (position >= seen - max(round(count * self.plan.selection), 1)).astype(int)
        else:
            roles = position * min(self.kind.n_folds, seen) // seen
        roles[seen:] = UNSEEN
        return [*self._by_row(roles), *(np.full(len(batch), UNSEEN) for batch in self.test)]

    @cached_property
    def _extent(self) -> tuple[int, int]:
        """How many whole batches, or else rows, there are to split, and how many are seen."""
        rows = sum(map(len, self.dataset.batches))
        count = self._batch_numbers[-1] + 1 if self.whole_batches else rows
        return count, count if self.test else count - max(round(count * self.plan.unseen), 1)

    def _by_row(self, values: np.ndarray) -> list[np.ndarray]:
        """Spread a value for each whole batch, or else row, over the rows of each piece."""
        lengths = [len(batch) for batch in self.dataset.batches]
        if self.whole_batches:
            values = np.repeat(values[self._batch_numbers], lengths)
        return np.split(values, np.cumsum(lengths)[:-1])

    def records(self, *, with_unseen: bool = False) -> list[Record]:
        """The rows to learn from, by fold. Test files are never among them."""
        records = []
        for batch, table, roles in zip(self.dataset.batches, self.tables, self.roles, strict=False):
            seen = len(roles) if with_unseen else int((roles != UNSEEN).sum())
            parts = np.maximum(roles[:seen], 0).astype(np.int8)
            parts[: self._washout(batch)] = UNFITTED
            if (parts != UNFITTED).any():
                records.append(Record(table[:seen], parts))
        if not records:
            raise ValueError("Too few rows: no stretch of the data is longer than its washout.")
        return records

    def folds(self, most_rows: int | None = None) -> Folds:
        """What candidates are fitted and scored on, cut down to about `most_rows` if given."""
        records = self.records()
        if most_rows is not None:
            records = self._excerpts(records, most_rows)
        stretches = [
            (part, index, begin, end)
            for index, record in enumerate(records)
            for begin, end, part in record.stretches
            if part != UNFITTED and (self.plan.selection is None or part == 1)
        ]
        runs: dict[int, list[ScoredRuns]] = {}
        for part, index, begin, end in sorted(stretches):
            if (begin := max(begin, 1)) < end:
                run = self._runs(index, begin, end, _STARTS // len(stretches))
                soft = self.plan.use_measured or self.under_feedback
                runs.setdefault(part, []).append(run.whole(use_measured=True) if soft else run)
        if not runs or len({p for r in records for _, _, p in r.stretches} - {UNFITTED}) < 2:
            raise ValueError("Too few rows: there is too little to both train and select on.")
        return Folds(records, self.n_inputs, runs, self.kind)

    @cached_property
    def unseen_runs(self) -> list[ScoredRuns]:
        held = [i for i, roles in enumerate(self.roles) if roles[-1] == UNSEEN]
        runs = []
        for index in held:
            batch, first = self.batches[index], int((self.roles[index] != UNSEEN).sum())
            begin = max(first, min(self.warmup_of(batch), len(batch) // 2), 1)
            if begin < len(batch):
                run = self._runs(index, begin, len(batch), _STARTS // len(held))
                runs.append(run.whole(use_measured=False) if self.plan.single_unseen_run else run)
        return runs

    def further_metrics(self, predictor: Predictor) -> dict[str, Any]:
        """A subclass's own scores on the unseen rows, by metric and then by output."""
        return {}

    def warmup_of(self, batch: Batch) -> int:
        """The leading rows of a batch whose measured outputs prime its free run."""
        return 1 if self.kind.starts_at_rest(batch) else self.warmup

    @cached_property
    def _batch_numbers(self) -> Indices:
        """Per piece, the batch that it belongs to."""
        batches = self.dataset.batches
        before = (None, *(batch.name for batch in batches))
        fresh = [not b.resumed or b.name != name for b, name in zip(batches, before, strict=False)]
        return np.cumsum(fresh) - 1

    @property
    def seen_outputs(self) -> list[Array]:
        count, seen = self._extent
        pieces = zip(self.dataset.batches, self._by_row(np.arange(count) < seen), strict=True)
        return [batch.outputs[rows] for batch, rows in pieces]

    def _washout(self, batch: Batch) -> int:
        if self.plan.washout is not None:
            return self.plan.washout
        return 0 if self.kind.starts_at_rest(batch) else self.warmup

    def _runs(self, index: int, begin: int, end: int, n_starts: int) -> ScoredRuns:
        horizon = min(self.horizon or end - begin, end - begin)
        starts = np.arange(begin, end, horizon)
        if self.kind is Kind.SERIES:  # overlapping runs, but not so many that they outweigh the fit
            count = min(max(n_starts, 1), 12 * (end - begin) // horizon)
            starts = np.unique(np.linspace(begin, end - horizon, count).astype(int))
        # A plant's runs begin cold, as a user's will. A batch's must begin where the batch does.
        cold = self.kind is Kind.PLANT
        return ScoredRuns(index, starts, horizon, end, self.warmup if cold else None)

    def _excerpts(self, records: Sequence[Record], most_rows: int) -> list[Record]:
        """The same share of every fold: whole short records, or the heart of long stretches."""
        share = most_rows / sum(len(record.table) for record in records)
        if share > 0.8:
            return list(records)
        excerpts, owed = [], dict.fromkeys(range(5), 0.0)
        for record in records:
            for begin, end, part in record.stretches:
                if part == UNFITTED:
                    continue
                first = not owed[part]
                owed[part] += share * (end - begin)
                length = min(max(round(owed[part]), most_rows // 10), end - begin)
                if not first and owed[part] < length:
                    continue
                owed[part] -= length + 1e-9
                start = begin if self.kind is Kind.BATCH_PROCESS else (begin + end - length) // 2
                lead = min(self.warmup, start)
                parts = np.repeat([UNFITTED, part], [lead, length]).astype(np.int8)
                excerpts.append(Record(record.table[start - lead : start + length], parts))
        return excerpts
