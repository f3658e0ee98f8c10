"""Intervals from the errors of held-out free runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from esn_core import (
    COVERAGE,
    UNBOUNDED,
    Array,
    Envelope,
    Intervals,
    Model,
    Record,
    independent_count,
    leads,
    mse,
)

from ._folds import Folds
from ._kind import Kind
from ._persistence import wander
from ._runs import ScoredRuns, gather, predict

_NORMAL = 1.645  # standard deviations that hold nine normal values in ten
_TWO_NORMAL = 2.33  # likewise for the difference of two
_DISAGREEMENT = 2.0  # more than `_NORMAL`, since members share some of their faults
_LEAST_KEPT = 0.5  # of an error, however much the members disagreed: refitted ones agree more
_EXTRAPOLATION = 0.5  # of an output's standard deviation, for each one beyond the envelope
_FORGOTTEN = 0.1  # of the drift, by which a cold start may still fade in a run's second half
_ROUNDING = 1e-9  # of an output's range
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


def with_intervals(
    model: Model,
    folds: Folds,
    predictions: Sequence[Array],
    shares: Array,
    records: Sequence[Record] | None = None,
) -> Model:
    """Return the model with its intervals, and the envelope of what it has seen.

    Its `info` gains what the held-out runs add to the `Evidence` for a verdict.

    Args:
        folds: Those that were predicted: as a rule, what `calibration_folds` returned.
        predictions: Each member's held-out predictions of `folds.measured`.
        shares: Shape (members, outputs), those members' weights in the average.
        records: All that the model learned from, if the folds hold only excerpts.
    """
    records = records or folds.records
    n_rows = sum(len(record.table) for record in records)
    mixed, scatter = _mix([model.scaling.warp(one) for one in predictions], shares)
    errors = mixed - model.scaling.warp(folds.measured)
    runs = folds.all_runs
    lead = leads_of(folds.tables, runs, folds.n_inputs)
    explained = np.minimum((_DISAGREEMENT * scatter) ** 2, (1 - _LEAST_KEPT**2) * errors**2)
    free = np.repeat(list(map(_is_primed, runs)), [run.lengths.sum() for run in runs])
    independent = np.array([independent_count(one, for_size=True) for one in errors[free].T])
    # An error that persists for a whole fold is one observation, not hundreds, and the model was
    # chosen on those few. A width that rests on n of them may be too small by a share of 1 / √n.
    margin = 1 + np.maximum(independent, 1) ** -0.5

    # Past the longest run, an integrator's error grows on, and a series' up to its spread.
    integrates = sum(m.integrates * s for m, s in zip(model.members, model.shares, strict=True))
    growth = np.where(integrates, 1.0, 0.0 if model.n_inputs else 2.0)
    spread = model.scaling.spread[model.n_inputs :]
    ceiling = np.where(integrates, UNBOUNDED, _TWO_NORMAL * spread)
    intervals = replace(
        Intervals.calibrate(margin * np.sqrt(errors**2 - explained), lead, growth, ceiling),
        drift=_NORMAL * np.where(integrates, 0.0, _drift(folds, errors)) / np.sqrt(n_rows),
        disagreement=_DISAGREEMENT * margin,
        extrapolation=_EXTRAPOLATION * spread,
        bounds=_bounds(model),
    )
    mixed = model.scaling.unwarp(mixed)
    # Slow errors say less still where the output itself has made only a move or two.
    outputs = np.concatenate([record.table[:, model.n_inputs :] for record in records]).T
    situations = [independent_count(one - np.nanmean(one), for_size=True) for one in outputs]
    held_out = {
        "selection_rmse": np.sqrt(mse(mixed[free], folds.measured[free])).tolist(),
        "independent": np.minimum(independent, np.sqrt(independent * situations)).tolist(),
        "drift": np.where(integrates, 0.0, _drift(folds, mixed - folds.measured)).tolist(),
    }
    info = {**model.info, "held_out": held_out}
    return replace(model, intervals=intervals, envelope=_envelope(model, records), info=info)


def intervals_of(
    model: Model, tables: Sequence[Array], runs: Sequence[ScoredRuns], predicted: Array
) -> dict[str, np.ndarray]:
    """What `Run` gives as `low`, `high` and `extrapolated`, for the `predicted` rows of runs."""
    alone = [predicted]
    if len(model.members) > 1:
        found = (predict(Model.of(one, model.scaling), tables, runs) for one in model.members)
        alone = [predicted if one is None else one for one in found]
    _, scatter = _mix([model.scaling.warp(one) for one in alone], model.shares)
    distance = model.distance(gather(tables, runs)[:, : model.n_inputs], predicted)
    low, high = model.interval(predicted, leads_of(tables, runs, model.n_inputs), scatter, distance)
    return {"low": low, "high": high, "extrapolated": distance > 0}


def refitted(
    refit: Model, scored: Model, records: Sequence[Record], unseen: Mapping[str, np.ndarray]
) -> Model:
    """Give a model that has learned the unseen rows too the scored one's intervals, widened."""
    if scored.intervals is None:
        return refit
    return replace(widened(refit, scored, unseen), envelope=_envelope(refit, records))


def widened(refit: Model, scored: Model, unseen: Mapping[str, np.ndarray]) -> Model:
    """Give `refit` the intervals of `scored`, wide enough for nine in ten of its unseen rows.

    Rows at which the scored model extrapolated are passed over.
    """
    if (intervals := scored.intervals) is None:
        return refit
    names = ("predicted", "measured", "low", "high")
    predicted, measured, low, high = (
        scored.scaling.warp(unseen[name][~unseen["extrapolated"]]) for name in names
    )
    half = np.maximum(high - predicted, predicted - low)
    ratios = np.abs(measured - predicted) / np.where(half > 0, half, np.nan)
    known = (column[~np.isnan(column)] for column in ratios.T)
    factor = np.array([max(np.quantile(one, COVERAGE), 1) if len(one) else 1 for one in known])
    wider = {
        name: getattr(intervals, name) * factor for name in ("widths", "drift", "disagreement")
    }
    return replace(refit, intervals=replace(intervals, **wider, bounds=_bounds(refit)))


def _mix(predictions: Sequence[Array], shares: Array) -> tuple[Array, Array]:
    """The members' weighted mean and standard deviation."""
    pairs = list(zip(predictions, shares, strict=True))
    mean = np.sum([one * share for one, share in pairs], axis=0)
    return mean, np.sqrt(np.sum([(one - mean) ** 2 * share for one, share in pairs], axis=0))


def _is_primed(run: ScoredRuns) -> bool:
    return run.warmup != 0 and not run.use_measured


def _drift(folds: Folds, errors: Array) -> Array:
    """Per output, how far the errors wander over a running plant's log.

    A warm-up hides drift by tracking it, so runs with none show it best, once they have forgotten
    their start. They have if they then keep their distance from the primed runs.
    """
    if folds.kind is not Kind.PLANT:
        return np.zeros(errors.shape[1])
    ends = np.cumsum([run.lengths.sum() for run in folds.all_runs])
    pairs = list(zip(folds.all_runs, np.split(errors, ends[:-1]), strict=True))
    warmup = max(run.warmup or 0 for run in folds.all_runs)
    primed = [found[warmup:] for run, found in pairs if _is_primed(run)]
    blind = [found[warmup:] for run, found in pairs if run.warmup == 0]
    drifts = np.zeros(errors.shape[1])
    for output in range(len(drifts)):
        warm, cold = ([one[:, output] for one in runs] for runs in (primed, blind or primed))
        gaps = [gap[~np.isnan(gap)] for gap in map(np.subtract, warm, cold)]
        closing = max((abs(gap[-1] - gap[len(gap) // 2]) for gap in gaps if len(gap)), default=0)
        drifts[output] = wander(np.concatenate(cold))
        if closing > _FORGOTTEN * drifts[output]:
            drifts[output] = wander(np.concatenate(warm))
    return drifts


def _bounds(model: Model) -> Array:
    """Shape (2, outputs): the values, in the data's units, that no member's output passes."""
    scaling, used = model.scaling, model.shares > 0
    lows, highs = np.transpose([member.bounds for member in model.members], (2, 0, 1))
    scaled = np.array([np.where(used, lows, np.inf).min(0), np.where(used, highs, -np.inf).max(0)])
    bounded = np.abs(scaled) < UNBOUNDED
    bounds = scaling.restore(np.where(bounded, scaled, 0.0))
    low, high = scaling.low[model.n_inputs :], scaling.high[model.n_inputs :]
    for exact in (low, high, 0.0):  # a measurement at its bound must not be rounded outside
        bounds = np.where(np.abs(bounds - exact) <= _ROUNDING * (high - low), exact, bounds)
    return np.where(bounded, bounds, scaled)


def _envelope(model: Model, records: Sequence[Record]) -> Envelope:
    """The region of the records' rows, with outputs drawn straight between their measurements."""
    rows = np.concatenate([record.table for record in records])
    for column in rows.T[model.n_inputs :]:
        known = np.flatnonzero(~np.isnan(column))
        column[:] = np.interp(np.arange(len(rows)), known, column[known])
    acting = np.ones(rows.shape[1], dtype=bool)
    acting[: model.n_inputs] = model.reads
    return Envelope.learn(model.scaling.warp(rows), acting)
