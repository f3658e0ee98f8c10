"""Intervals from the errors of held-out free runs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from esn_core import UNBOUNDED, Array, Intervals, Model, leads

from ._folds import Folds
from ._kind import Kind
from ._runs import ScoredRuns

_BLOCKS, _WAYS = 20, 2  # the primed runs cover each row twice: free, and fed
_SERIES_REACH = 8  # horizons: users forecast further than is worth scoring


def long_run(folds: Folds, run: ScoredRuns) -> ScoredRuns:
    """The same stretch in primed free runs, as long as users make them."""
    whole = run.whole(use_measured=False)
    if folds.kind is not Kind.SERIES:
        return whole
    longer = min(_SERIES_REACH * run.horizon, whole.horizon)
    return replace(run, starts=run.starts[::2], horizon=longer, use_measured=False)


def calibration_folds(folds: Folds) -> Folds:
    """The same folds, run in each way that a user may: primed, from no measurement, and fed."""

    def ways(run: ScoredRuns) -> list[ScoredRuns]:
        primed, fed = long_run(folds, run), run.whole(use_measured=True)
        starts = primed.starts[:1]
        if folds.kind is Kind.BATCH_PROCESS:  # with no measurement, it starts where it rests
            starts = np.zeros_like(starts)
        return [primed, fed, replace(primed, starts=starts, warmup=0)]

    runs = {k: [way for run in runs for way in ways(run)] for k, runs in folds.runs.items()}
    return replace(folds, runs=runs)


def leads_of(tables: Sequence[Array], runs: Sequence[ScoredRuns], n_inputs: int) -> Array:
    """For each cell that the runs predict, the rows since its last measurement."""
    pieces = []
    for run in runs:
        known = ~np.isnan(tables[run.table][: run.end, n_inputs:])
        for start, length in zip(run.starts.tolist(), run.lengths.tolist(), strict=True):
            first = 0 if run.warmup is None else max(start - run.warmup, 0)
            fed = known[first : start + length].copy()
            fed[start - first :] &= run.use_measured
            pieces.append(leads(fed, np.full(fed.shape[1], -1.0))[start - first :])
    return np.concatenate(pieces)


def calibrate(model: Model, errors: Array, lead: Array) -> Intervals:
    """Past the longest run, an integrator's error grows on, and a series' up to its spread."""
    integrates = sum(m.integrates * s for m, s in zip(model.members, model.shares, strict=True))
    growth = np.where(integrates, 1.0, 0.0 if model.n_inputs else 2.0)
    # Two independent normal values differ by less than 2.33 standard deviations nine times in ten.
    ceiling = np.where(integrates, UNBOUNDED, 2.33 * model.scaling.spread[model.n_inputs :])
    return Intervals.calibrate(
        errors * _margin(np.where(lead > 0, errors, np.nan)), lead, growth, ceiling
    )


def _margin(errors: Array) -> Array:
    """Per output, a factor for how little slow errors say of the next ones.

    An error that persists for a whole fold is one observation, not hundreds, and the model was
    chosen on those few. The independent errors are counted by the method of batch means.
    """
    margins = np.ones(errors.shape[1])
    for output, column in enumerate(errors.T):
        if len(known := column[~np.isnan(column)]) and known.any():
            means = np.array([b.mean() for b in np.array_split(known, min(_BLOCKS, len(known)))])
            share = np.mean(means**2) / np.mean(known**2) * _WAYS / len(means)
            margins[output] += np.sqrt(share)
    return margins


def held_out_errors(folds: Folds, predictions: Array) -> tuple[Array, Array]:
    """The errors of `predictions` over the folds' runs, and their leads."""
    return predictions - folds.measured, leads_of(folds.tables, folds.all_runs, folds.n_inputs)
