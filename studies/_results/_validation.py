"""What a model did on later data, beside what its file states. As JSON it is what is printed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from esn_core import Indices, mse
from studies._evaluation._holding import Cause, Holding, holding
from studies._evaluation._later import LaterRuns, stated_rmse
from studies._evaluation._metrics import ByOutput, Errors, by_name

from ._json import from_json

if TYPE_CHECKING:
    import pandas as pd

Table = tuple[list[str], list[list[Any]]]  # the head, and the rows

_MOST_STARTS, _MOST_CELLS = 500, 1_000_000  # of the runs that give the error by steps ahead
_ADVICE: dict[Cause | None, str] = {
    "changed plant": "It fails on inputs that it knows, so the plant has changed; "
    "`esn update` adapts the model.",
    "new inputs": "The cause is new inputs: it fails where it has left what it has seen. "
    "Fit it again with these rows, or try `esn update`.",
}


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One output's.

    Attributes:
        ratio: Its RMSE over the stated one.
        bias: The mean of predicted − measured.
        since_row: If it fails, the data row, counted from 1, at which that begins.
        since_time: That row's time, as the file spells it.
    """

    holds: bool
    ratio: float | None
    bias: float | None
    stated_bias: float | None
    cause: Cause | None
    since_row: int | None
    since_time: str | None


@dataclass(frozen=True, kw_only=True)
class StepErrors:
    """The RMSE this many rows after the last measurement, and that of holding the measurement."""

    steps: int
    rmse: ByOutput
    persistence: ByOutput


@dataclass(frozen=True, kw_only=True)
class ValidationSummary:
    """Whether the model holds for every output that the data measures.

    Attributes:
        rows, horizon: How many rows ran free, and the longest run.
        extrapolated: The share of them at which the model left what it has seen.
        stated: The errors in the model's file, which has `stated_baselines` beside them.
    """

    holds: bool
    verdict: Sequence[str]
    outputs: Mapping[str, Finding]
    rows: int
    horizon: int
    extrapolated: float
    units: Mapping[str, str]
    errors: Errors
    baselines: Mapping[str, Errors]
    stated: Errors
    stated_baselines: Mapping[str, Errors]
    by_steps: Sequence[StepErrors]
    notes: Sequence[str]

    @property
    def extent(self) -> str:
        return (
            f"{self.rows} rows ran free, for up to {self.horizon} at a time. The model "
            f"extrapolated in {self.extrapolated:.0%} of them."
        )

    @property
    def error_table(self) -> Table:
        """A row for each measure of each output, now and as stated."""
        rows: list[list[Any]] = []
        for name, finding in self.outputs.items():
            covered = [(one.coverage or {}).get(name) for one in (self.errors, self.stated)]
            measures: dict[str, list[Any]] = {
                "RMSE": [self.errors.rmse[name], self.stated.rmse[name]],
                "bias": [finding.bias, finding.stated_bias],
                "in 90% interval": [None if one is None else f"{one:.0%}" for one in covered],
            }
            for rival in {**self.baselines, **self.stated_baselines}:
                both = (self.baselines.get(rival), self.stated_baselines.get(rival))
                measures[f"RMSE of the {rival} baseline"] = [one and one.rmse[name] for one in both]
            rows += [[name, self.units.get(name), key, *two] for key, two in measures.items()]
        return ["output", "unit", "measure", "now", "stated"], rows

    @property
    def step_table(self) -> Table:
        head = ["output", *(str(one.steps) for one in self.by_steps)]
        rows: list[list[Any]] = []
        for name in self.outputs:
            rows.append([name, *(one.rmse[name] for one in self.by_steps)])
            rows.append([f"{name}, held", *(one.persistence[name] for one in self.by_steps)])
        return head, rows


def summarise(
    later: LaterRuns,
    found: dict[str, np.ndarray],
    horizon: int,
    times: "pd.DataFrame | None",
    notes: Sequence[str],
) -> ValidationSummary:
    """Judge what `later.with_intervals` gave. `times` holds the table's time columns."""
    info, errors = later.model.info, later.errors(found)
    biases = later.bias(found["predicted"])
    stated = stated_rmse(later.model)
    rmse = np.sqrt(mse(found["predicted"], later.measured))
    ratios = by_name(later.names, rmse / np.where(stated > 0, stated, np.nan))
    findings, verdict = {}, []
    for name, scored, one in zip(later.names, later.scored, holding(later, found), strict=True):
        if not scored:
            verdict.append(f"{name}: not judged, for want of measurements or of a stated error.")
            continue
        row = None if one.onset is None else int(later.rows[one.onset])
        findings[name] = Finding(
            holds=one.holds,
            ratio=ratios[name],
            bias=biases[name],
            stated_bias=info.get("bias", {}).get(name),
            cause=one.cause,
            since_row=None if row is None else row + 1,
            since_time=None
            if row is None or times is None
            else " ".join(map(str, times.iloc[row])),
        )
        unit = info.get("units", {}).get(name) or ""
        verdict.append(_verdict(name, findings[name], one, errors, unit))
    return ValidationSummary(
        holds=all(finding.holds for finding in findings.values()),
        verdict=verdict,
        outputs=findings,
        rows=len(later.rows),
        horizon=int(later.steps.max()) + 1,
        extrapolated=float(found["extrapolated"].mean()),
        units=info.get("units", {}),
        errors=errors,
        baselines=later.baselines,
        stated=from_json(Errors, info["unseen"]),
        stated_baselines={k: from_json(Errors, v) for k, v in info.get("baselines", {}).items()},
        by_steps=_by_steps(later, horizon),
        notes=notes,
    )


def _verdict(name: str, finding: Finding, judged: Holding, errors: Errors, unit: str) -> str:
    sentences = [f"{name}: {'holds' if finding.holds else 'fails'}."]
    if (rmse := errors.rmse[name]) is None:
        sentences.append("The free run diverged.")
    else:
        ratio = "" if finding.ratio is None else f", {finding.ratio:.1f} times the stated one"
        sentences.append(f"Its RMSE is {f'{rmse:.3g} {unit}'.strip()}{ratio}.")
    if errors.coverage and rmse is not None:
        sentences.append(f"The 90% interval held {errors.coverage[name]:.0%} of the rows.")
    if judged.onset == 0:
        sentences.append("It is off from the start of this data.")
    elif judged.onset:
        time = f" ({finding.since_time})" if finding.since_time else ""
        sentences.append(f"The error rose at about row {finding.since_row}{time}.")
    if finding.cause:
        sentences.append(_ADVICE[finding.cause])
    return " ".join(sentences)


def _by_steps(later: LaterRuns, horizon: int) -> list[StepErrors]:
    """At 1, 2, 5, 10, … steps, from many starts that have seen every earlier measurement."""
    horizon = min(horizon, max(run.end - int(run.starts[0]) for run in later.runs))
    rounds = np.outer(10 ** np.arange(len(str(horizon))), [1, 2, 5]).ravel()
    steps = np.append(rounds[rounds < horizon], horizon)
    most = max(min(_MOST_STARTS, _MOST_CELLS // horizon) // len(later.runs), 1)
    predictors = (later.model, later.naive["persistence"])
    cells = []  # by run: the two predictions and the measurements, (3, starts, steps, outputs)
    for run in later.runs:
        table = later.tables[run.table]
        outputs = table[:, later.model.n_inputs :]
        starts = _starts(outputs, int(run.starts[0]), horizon, most)
        rows = starts[:, None] + steps - 1
        measured = np.where(
            (rows < len(table))[..., None], outputs.take(rows, 0, mode="clip"), np.nan
        )
        runs = (one.free_runs(table, starts, horizon) for one in predictors)
        cells.append(
            [*(np.nan * measured if r is None else r[:, steps - 1] for r in runs), measured]
        )
    ours, held, measured = np.concatenate(cells, axis=1)
    return [
        StepErrors(
            steps=step,
            rmse=by_name(later.names, np.sqrt(mse(ours[:, k], measured[:, k]))),
            persistence=by_name(later.names, np.sqrt(mse(held[:, k], measured[:, k]))),
        )
        for k, step in enumerate(steps.tolist())
    ]


def _starts(outputs: np.ndarray, first: int, horizon: int, most: int) -> Indices:
    """Spread over the rows from which a whole run fits, so that the steps can be compared."""
    last = max(len(outputs) - horizon, (first + len(outputs) - 1) // 2)
    return np.unique(np.linspace(first, last, most).astype(int))
