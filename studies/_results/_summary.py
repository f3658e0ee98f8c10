"""The facts about a result. As JSON they are `Result.summary`, and what ``--json`` prints.

The names are those of the stored keys. A new field needs the default None, which is what results
from before it get.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from esn_core import Model
from studies._evaluation._metrics import ByOutput, Errors, Evidence

from ._json import from_json

RESULT_VERSION = 1
FIRST_FINISH = "1"  # of the results that name none


@dataclass(frozen=True, kw_only=True)
class MemberSummary:
    """One member of the model that was scored.

    Attributes:
        shares: Its weight in each output's average.
        settings: Those that its family has.
    """

    shares: Sequence[float]
    family: str | None = None
    weights: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict, metadata={"inline": True})


@dataclass(frozen=True, kw_only=True)
class Size:
    """A candidate for the average: its weights, and its score on the selection rows."""

    weights: int
    score: float
    family: str


@dataclass(frozen=True, kw_only=True)
class Evolution:
    """How many DCT coefficients evolved, and whether the outcome beat the tuned model."""

    coefficients: int
    kept: bool


@dataclass(frozen=True, kw_only=True)
class FedErrors:
    """The errors with each measurement fed back after its row, and those of holding it."""

    model: Errors
    last_measurement: Errors


@dataclass(frozen=True, kw_only=True)
class Headline:
    """The part of a summary that its model file holds too, in its `info`.

    Attributes:
        horizon: The length of the longest unseen run.
        unlearnable: The inputs whose own effect the data cannot show.
        verdict: For each output, whether it is trusted, its error and the reasons, in words.
        trusted: For each output, whether its unseen error can be expected on the next log.
        finish: What turned the trials into the model: the version of that stage, and any options
            that bear on it alone. The same trials have a result for each.
    """

    study: str
    trials: int
    seed: int
    best_params: Mapping[str, Any]
    units: Mapping[str, str]
    unseen: Errors
    baselines: Mapping[str, Errors]
    horizon: int
    batch_process: bool
    unlearnable: Sequence[str]
    verdict: Sequence[str]
    trusted: Mapping[str, bool] | None = None
    versions: Mapping[str, str]
    finish: str = FIRST_FINISH


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """How a model did on the unseen rows.

    Attributes:
        runs: How many free runs were scored.
        splits: Each split's rows or batches, in words.
        batches: The errors by batch, if there are several.
        evidence: By output, what its verdict rests on beside the errors.
    """

    unseen: Errors
    baselines: Mapping[str, Errors]
    horizon: int
    diverged: bool
    runs: int
    splits: Mapping[str, str]
    batches: Mapping[str, Errors] | None = None
    with_measurements: FedErrors | None = None
    evidence: Mapping[str, Evidence] | None = None


@dataclass(frozen=True, kw_only=True)
class Details:
    """What a method tells of the model that it made.

    Attributes:
        made_of: Its members, in words.
        integrating: Per output, whether it is modelled as an integrator, or as self-regulating.
        left_out: The inputs that it does not read.
        studies: The study of each family that was searched.
        selection_score: The model's score on the selection rows.
        selection: An experiment's own scores on those rows, by their name.
    """

    members: Sequence[MemberSummary] | None = None
    made_of: str | None = None
    weights: int | None = None
    sizes: Sequence[Size] | None = None
    integrating: Mapping[str, bool] | None = None
    left_out: Sequence[str] | None = None
    studies: Mapping[str, str] | None = None
    selection_score: float | None = None
    selection: Mapping[str, ByOutput] | None = None
    evolution: Evolution | None = None


@dataclass(frozen=True, kw_only=True)
class Summary(Details, Assessment, Headline):
    """All that is known of a result but its predictions and its model.

    Attributes:
        source: The file that was read, with its folder.
        complete: Whether the search reached its budget.
        seconds: Wall time, over all sittings.
        evaluations: The candidates that were fitted.
        work_seconds: The time in evaluations, summed over workers, plus the final fit.
    """

    experiment: str
    source: str | None = None
    protocol: str
    method: str
    complete: bool
    best_score: float | None
    inputs: Sequence[str]
    outputs: Sequence[str]
    time_column: str | None
    notes: Sequence[str]
    command: str
    seconds: float
    evaluations: int
    work_seconds: float
    format: int = RESULT_VERSION

    @property
    def headline(self) -> Headline:
        return Headline(**{one.name: getattr(self, one.name) for one in fields(Headline)})


def headline_of(model: Model) -> Headline | None:
    """What a model's file says of its study, or None if it came from none."""
    try:
        return from_json(Headline, model.info) if "study" in model.info else None
    except ValueError as error:
        raise ValueError(f"The model's record of its study is damaged: {error}.") from None
