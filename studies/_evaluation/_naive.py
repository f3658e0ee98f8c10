"""The predictions that need no model, which any model has to beat."""

from dataclasses import dataclass

import numpy as np

from esn_core import Array, Indices

from ._kind import Kind
from ._task import Task


@dataclass(frozen=True, eq=False)
class Mean:
    """The mean of the seen outputs; for the batches of a batch process, their mean trajectory."""

    trajectory: Array

    @classmethod
    def of(cls, task: Task) -> "Mean":
        seen = [outputs for outputs in task.seen_outputs if len(outputs)]
        overall = np.nanmean(np.concatenate(seen), axis=0, keepdims=True)
        if task.kind is not Kind.BATCH_PROCESS:
            return cls(overall)
        sums, counts = np.zeros((2, max(map(len, seen)), overall.shape[1]))
        for batch, outputs in zip(task.dataset.batches, task.seen_outputs, strict=True):
            if not batch.resumed:
                sums[: len(outputs)] += np.nan_to_num(outputs)
                counts[: len(outputs)] += ~np.isnan(outputs)
        trajectory = overall.repeat(len(sums), axis=0)
        for output, (total, count) in enumerate(zip(sums.T, counts.T, strict=True)):
            if len(rows := np.flatnonzero(count)):
                trajectory[:, output] = np.interp(range(len(sums)), rows, total[rows] / count[rows])
        return cls(trajectory)

    def free_runs(
        self,
        table: Array,
        starts: Indices,
        horizon: int,
        warmup: int | None = None,
        *,
        use_measured: bool = False,
    ) -> Array:
        return self.trajectory.take(starts[:, None] + np.arange(horizon), axis=0, mode="clip")


@dataclass(frozen=True, eq=False)
class Persistence:
    """Holds the last measurement, or the mean until there is one."""

    mean: Mean

    def free_runs(
        self,
        table: Array,
        starts: Indices,
        horizon: int,
        warmup: int | None = None,
        *,
        use_measured: bool = False,
    ) -> Array:
        first = self.mean.trajectory[:1]
        outputs = np.vstack([first, table[:, -first.shape[1] :]])  # so row t holds y[t − 1]
        known = np.where(np.isnan(outputs), 0, np.arange(len(outputs))[:, None])
        held = np.take_along_axis(outputs, np.maximum.accumulate(known), axis=0)
        return held.take(starts[:, None] + np.arange(horizon) * use_measured, axis=0, mode="clip")
