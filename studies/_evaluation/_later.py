"""The free runs by which a saved model is scored on later data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from esn_core import Array, Indices, Model
from processes import Batch

from ._calibration import intervals_of
from ._metrics import ByOutput, Errors, by_name, coverage, metrics
from ._naive import Mean, Persistence
from ._runs import Predictor, ScoredRuns, gather, predict

_DEFAULT_WARMUP = 100  # for a model that was not tuned, as ESN's washout
_MOST_WARMUP = 0.25  # of a batch
_FEWEST_POINTS = 10  # measurements of an output, for its error to mean anything


def usual_warmup(model: Model, *, resumed: bool) -> int:
    """The measured rows that prime a run. At the start of a batch process, one will do."""
    stored = model.info.get("warmup", _DEFAULT_WARMUP)
    return min(stored, 1) if model.info.get("batch_process") and not resumed else stored


def integrates(model: Model) -> bool:
    return any(member.integrates.any() for member in model.members)


def settles(model: Model) -> np.ndarray:
    """Per output, whether a run forgets its start, so that its length does not matter."""
    running = bool(model.n_inputs) and not model.info.get("batch_process")
    return running & (np.sum([member.integrates for member in model.members], axis=0) == 0)


def stated_rmse(model: Model) -> Array:
    """Per output, the error in the model's file, or NaN."""
    stated = model.info["unseen"]["rmse"]
    return np.array([stated.get(name) for name in model.column_names[1]], dtype=float)


@dataclass(frozen=True, eq=False)
class LaterRuns:
    """Each batch is a warm-up and then one free run, as in `esn predict`.

    Where the error grows along a run, the runs are no longer than those behind the stated error.
    Arrays have a row for each row that is predicted, in the order of time.

    Raises:
        ValueError: If the model states no error, or no output has enough measurements.
    """

    model: Model
    batches: Sequence[Batch]

    def __post_init__(self) -> None:
        if "unseen" not in self.model.info or np.isnan(stated_rmse(self.model)).all():
            raise ValueError("This model states no error; make it with `esn fit` or `tune`.")
        names = " or ".join(map(repr, self.names))
        if all(np.isnan(batch.outputs).all() for batch in self.batches):
            raise ValueError(
                f"The data has no value of {names}: the column is missing or empty. "
                "Give a log with measured outputs."
            )
        if not self.runs or not self.scored.any():
            raise ValueError(
                f"Too few rows: it takes {_FEWEST_POINTS} measured values of {names} after the "
                "warm-up; give a longer log."
            )

    @property
    def names(self) -> tuple[str, ...]:
        return self.model.column_names[1]

    @cached_property
    def tables(self) -> list[Array]:
        return [np.hstack([batch.inputs, batch.outputs]) for batch in self.batches]

    @cached_property
    def runs(self) -> list[ScoredRuns]:
        model, runs = self.model, []
        whole = settles(model).all() or model.info.get("batch_process")
        for index, batch in enumerate(self.batches):
            wanted = usual_warmup(model, resumed=batch.resumed)
            if rest := len(batch) - (shown := min(wanted, int(np.ceil(_MOST_WARMUP * len(batch))))):
                horizon = rest if whole else min(model.info.get("horizon", rest), rest)
                starts = np.arange(shown, len(batch), horizon)
                runs.append(ScoredRuns(index, starts, horizon, len(batch), None))
        return runs

    @cached_property
    def unprimed(self) -> list[ScoredRuns]:
        """Runs over the whole of the same batches, with no measurement."""
        return [ScoredRuns(run.table, np.zeros(1, int), run.end, run.end, 0) for run in self.runs]

    @cached_property
    def inputs(self) -> Array:
        return gather(self.tables, self.runs)[:, : self.model.n_inputs]

    @cached_property
    def measured(self) -> Array:
        return gather(self.tables, self.runs)[:, self.model.n_inputs :]

    @cached_property
    def scored(self) -> np.ndarray:
        """Whether each output has a stated error, and enough measurements."""
        counts = (~np.isnan(self.measured)).sum(axis=0)
        return (counts >= _FEWEST_POINTS) & ~np.isnan(stated_rmse(self.model))

    @cached_property
    def rows(self) -> Indices:
        """Each row's position in the table that it was read from."""
        return gather([batch.rows for batch in self.batches], self.runs)

    @cached_property
    def steps(self) -> Indices:
        """Each row's position in its run."""
        return np.concatenate([np.arange(n) for run in self.runs for n in run.lengths.tolist()])

    @property
    def places(self) -> dict[str, np.ndarray]:
        """Each row's `inputs`, `batch`, `row`, `run` and `step`, and `time` if there is one."""
        names = [np.full(len(batch), batch.name) for batch in self.batches]
        found = {"inputs": self.inputs, "batch": gather(names, self.runs), "row": self.rows + 1}
        found |= {"run": np.cumsum(self.steps == 0) - 1, "step": self.steps + 1}
        if len(times := [b.time for b in self.batches if b.time is not None]) == len(self.batches):
            found["time"] = gather(times, self.runs)
        return found

    def predict(self, predictor: Predictor) -> Array:
        """The predictions, all NaN if a run diverged."""
        found = predict(predictor, self.tables, self.runs)
        return np.full(self.measured.shape, np.nan) if found is None else found

    def with_intervals(self, model: Model, predicted: Array) -> dict[str, np.ndarray]:
        """`predicted`, `measured`, `extrapolated`, and if there are intervals `low` and `high`."""
        found = {"predicted": predicted, "measured": self.measured}
        if model.intervals is not None and not np.isnan(predicted).any():
            return found | intervals_of(model, self.tables, self.runs, predicted)
        usual = model.scaling.restore(np.zeros(model.n_outputs))
        outputs = np.where(np.isnan(predicted), usual, predicted)
        return found | {"extrapolated": model.distance(self.inputs, outputs) > 0}

    def errors(self, found: dict[str, np.ndarray]) -> Errors:
        """Of what `with_intervals` gave, or of some of its rows."""
        errors = metrics(self.names, found["predicted"], found["measured"])
        if "low" not in found:
            return errors
        covered = coverage(self.names, found["low"], found["high"], found["measured"])
        return replace(errors, coverage=covered)

    def bias(self, predicted: Array) -> ByOutput:
        """The mean of predicted − measured."""
        counts = (~np.isnan(errors := predicted - self.measured)).sum(axis=0)
        return by_name(self.names, np.nansum(errors, axis=0) / np.where(counts, counts, np.nan))

    @cached_property
    def naive(self) -> dict[str, Predictor]:
        """The mean that the model learned from, and the last measurement before each run."""
        mean = Mean(self.model.scaling.restore(np.zeros((1, self.model.n_outputs))))
        return {"mean": mean, "persistence": Persistence(mean)}

    @property
    def baselines(self) -> dict[str, Errors]:
        pairs = self.naive.items()
        return {name: metrics(self.names, self.predict(one), self.measured) for name, one in pairs}
