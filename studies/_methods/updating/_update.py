"""An update from end to end: fit, compare on the last rows, and renew what the file states."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from esn_core import Array, Model, to_bytes
from processes import Batch
from studies._evaluation._calibration import widened
from studies._evaluation._holding import holding
from studies._evaluation._later import LaterRuns, stated_rmse
from studies._evaluation._metrics import Errors, by_name, metrics
from studies._evaluation._provenance import record_of
from studies._results._json import to_json

from ._adaptation import DIVERGES, Adaptation, adapt
from ._residuals import Residuals

_LAST = 0.2  # of the measured rows, on which old and new are compared
_CLEARLY = 0.8  # of the old RMSE. While the old model holds, a smaller gain may be chance
_FEWEST, _MOST = 20, 10_000  # measured rows to update on; the latest rows that are used
_FEWEST_SINCE = 100  # measured rows since a change, for the earlier ones to be left out
_SLACK = 0.1  # standard deviations, by which the envelope reaches past the new rows


@dataclass(frozen=True, kw_only=True)
class UpdateSummary:
    """What an update did. A model's `info["updates"]` lists those that led to it.

    Attributes:
        parent: The SHA-256 of the old model's file.
        rows, last_rows: How many rows were used, and on how many of them the two were compared.
        old, new: Their errors there. The new model had not seen those rows.
        changes: What differs between them.
        restored: By output, whether the kept model is about as good as the old one once was.
    """

    parent: str
    kept: Literal["old", "new"]
    rows: int
    last_rows: int
    old: Errors
    new: Errors
    changes: Sequence[str]
    restored: Mapping[str, bool]


def update_model(old: Model, batches: Sequence[Batch]) -> tuple[Model, UpdateSummary, list[str]]:
    """Return the better model, an account of it, and notes."""
    later, notes = _recent(LaterRuns(old, batches))
    measured_rows = np.flatnonzero(~np.isnan(later.measured).all(axis=1))
    if len(measured_rows) < _FEWEST:
        raise ValueError(
            f"Too few rows: {len(measured_rows)} are measured after the warm-up, and an update "
            f"needs {_FEWEST}."
        )
    end = int(measured_rows[round((1 - _LAST) * len(measured_rows))])
    before = later.predict(old)
    holds = all(one.holds for one in holding(later, later.with_intervals(old, before)))
    tried = adapt(Residuals(later, end, holds))
    after = later.predict(tried.model)
    errors = [metrics(later.names, one[end:], later.measured[end:]) for one in (before, after)]
    gain = _mean_log(errors[0]) - _mean_log(errors[1])
    better = bool(tried.changes) and gain > (-2 * np.log(_CLEARLY) / old.n_outputs if holds else 0)
    model, scored, predicted, changes = old, old, before, tried.changes
    if better:
        final = _on_all_rows(later, tried, holds)
        model, scored, predicted, changes = final.model, tried.model, after, final.changes
        predicted[:end] = np.where(np.isnan(tried.held_out), after[:end], tried.held_out)

    if np.isnan(predicted).any():
        raise ValueError(DIVERGES)
    judged = holding(later, later.with_intervals(scored, predicted))
    if all(one.holds for one in judged):  # where it still fails, it still counts as extrapolating
        model, scored = (_having_seen(one, later, predicted) for one in (model, scored))
    model = widened(model, scored, later.with_intervals(scored, predicted))
    summary = UpdateSummary(
        parent=hashlib.sha256(to_bytes(old)).hexdigest(),
        kept="new" if better else "old",
        rows=sum(map(len, later.batches)),
        last_rows=len(predicted) - end,
        old=errors[0],
        new=errors[1],
        changes=changes,
        restored={name: one.holds for name, one in zip(later.names, judged, strict=True)},
    )
    held_out = later.errors(later.with_intervals(model, predicted))
    info = _info(later, summary, held_out) | {"bias": later.bias(predicted)}
    return replace(model, info=info), summary, notes


def _recent(later: LaterRuns) -> tuple[LaterRuns, list[str]]:
    """Leave out the rows before the plant changed, and any beyond the most that are used."""
    predicted, first, notes = later.predict(later.model), 0, []
    failing = [h for h in holding(later, later.with_intervals(later.model, predicted)) if h.onset]
    if failing and all(one.cause == "changed plant" for one in failing):
        onset = min(one.onset or 0 for one in failing)
        if (~np.isnan(later.measured[onset:]).all(axis=1)).sum() >= _FEWEST_SINCE:
            first, notes = onset, [f"The plant changed at about row {later.rows[onset] + 1}"]
    if len(predicted) - first > _MOST:
        first, notes = len(predicted) - _MOST, [f"An update uses the latest {_MOST:,} rows"]
    if not first:
        return later, []
    row = later.rows[first]
    index = next(k for k, batch in enumerate(later.batches) if row in batch.rows)
    batches = list(later.batches[index:])
    if not later.model.info.get("batch_process"):
        batches[0] = _from(batches[0], int(np.flatnonzero(batches[0].rows == row)[0]))
    return LaterRuns(later.model, batches), [f"{notes[0]}, so earlier ones are left out."]


def _from(batch: Batch, first: int) -> Batch:
    cut: dict[str, Any] = {k: getattr(batch, k)[first:] for k in ("inputs", "outputs", "rows")}
    return replace(batch, **cut, time=None, resumed=True)


def _mean_log(errors: Errors) -> float:
    """An output that was measured and has no error has diverged."""
    values = [errors.mse[name] for name, points in errors.points.items() if points]
    return float(np.mean([np.inf if one is None else np.log(one + 1e-300) for one in values]))


def _on_all_rows(later: LaterRuns, tried: Adaptation, holds: bool) -> Adaptation:
    """Learn from the last rows too, unless that fits the rows less well."""
    again = adapt(Residuals(later, len(later.measured), holds), tried.knobs)

    def error(one: Adaptation) -> float:
        return _mean_log(metrics(later.names, later.predict(one.model), later.measured))

    return min(tried, again, key=error)


def _having_seen(model: Model, later: LaterRuns, predicted: Array) -> Model:
    """The model with ranges and an envelope that take in the new rows."""
    rows, scaling, envelope = np.c_[later.inputs, predicted], model.scaling, model.envelope
    low, high = np.fmin(scaling.low, rows.min(axis=0)), np.fmax(scaling.high, rows.max(axis=0))
    if envelope is not None:
        along = scaling.warp(rows) @ envelope.directions.T
        least = np.minimum(envelope.low, along.min(axis=0) - _SLACK)
        most = np.maximum(envelope.high, along.max(axis=0) + _SLACK)
        envelope = replace(envelope, low=least, high=most)
    return replace(model, scaling=replace(scaling, low=low, high=high), envelope=envelope)


def _info(later: LaterRuns, summary: UpdateSummary, held_out: Errors) -> dict[str, Any]:
    """The stated error never falls, since the new rows say nothing of the rest of the range."""
    old, names = later.model.info, later.names
    rmse = np.fmax(stated_rmse(later.model), np.array(list(held_out.rmse.values()), float))
    unseen = replace(held_out, rmse=by_name(names, rmse), mse=by_name(names, rmse**2))
    trusted, verdict = {}, []
    for name, error in zip(names, rmse, strict=True):
        doubts = []
        if not old.get("trusted", {}).get(name, True):
            doubts.append("The model that it came from was not trusted.")
        if not summary.restored[name]:
            doubts.append("The update did not bring its error back; fit anew, on a longer log.")
        trusted[name] = not doubts
        amount = f"{error:.3g} {old.get('units', {}).get(name) or ''}".strip()
        stated = f"After an update on {summary.rows} rows, its stated RMSE is {amount}."
        verdict.append(
            " ".join([f"{name}: {'not trusted' if doubts else 'trusted'}.", stated, *doubts])
        )
    learned = {
        key: sorted({*old.get(key, ()), *new}) for key, new in record_of(later.batches).items()
    }
    renewed = {
        "unseen": unseen,
        "baselines": later.baselines,
        "horizon": old.get("horizon", int(later.steps.max()) + 1),
        "trusted": trusted,
        "verdict": verdict,
        "updates": [*old.get("updates", ()), summary],
    }
    return {**old, **learned, **to_json(renewed)}
