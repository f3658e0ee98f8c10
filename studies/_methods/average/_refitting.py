"""Fitting a chosen candidate on more rows than any fold had, and checking the outcome."""

from dataclasses import dataclass, replace

import numpy as np

from esn_core import Array, Member, Model, TrainingSet
from studies._evaluation._calibration import calibration_folds, long_run
from studies._evaluation._folds import Folds
from studies._evaluation._kind import Kind
from studies._methods._candidate import Candidate, HeldOut

from ._settling import HeldInputs, on_a_leash

# In log10 of the MSE. A chaotic series' error varies tenfold between equally good fits.
_SLACK, _SLACK_OF_A_SERIES = 0.15, 1.0
_MOST_COLD_SETTLE = 5000  # steps, which every start with no measurements costs


@dataclass(frozen=True, eq=False)
class Finalist:
    """A candidate that may be a member.

    Attributes:
        settles: Whether it passed the test of `HeldInputs`, or that does not apply.
        to_match: Per output, the error on the selection rows that a refit must not exceed.
        calibration: Its held-out predictions of `calibration_folds`.
        refits: How many refits have been accepted.
    """

    candidate: Candidate
    member: Member
    settles: bool
    to_match: Array
    calibration: Array
    refits: int = 0


@dataclass(frozen=True, eq=False)
class Refitting:
    """The rows to fit on, and the checks."""

    data: TrainingSet
    folds: Folds
    held_inputs: HeldInputs | None

    def first(self, found: HeldOut) -> Finalist | None:
        """Fit it on all selection rows too. None if a held-out run diverges, however started."""
        checks, members = self._checks, found.members
        held_out = found.predictions if checks is self.folds else checks.predictions_of(members)
        to_match = self._errors(held_out)
        last, passed = self._started(members[max(members)])
        unfitted = Finalist(found.candidate, last, passed, to_match, found.predictions)
        best = self.again(unfitted)
        members = {k: one.with_cold_settle(best.member.cold_settle) for k, one in members.items()}
        calibration = calibration_folds(self.folds).predictions_of(members)
        return None if calibration is None else replace(best, calibration=calibration)

    def twin(self, pair: tuple[Finalist, Candidate]) -> Finalist | None:
        """Fit a finalist's twin. None unless it passes the checks that the finalist did."""
        finalist, candidate = pair
        found = self.again(old := replace(finalist, candidate=candidate))
        return None if found is old else found

    def again(self, old: Finalist) -> Finalist:
        """Return the refit, or `old` if that is worse on rows that both know, or less stable."""
        try:
            member, candidate = old.candidate.fit(self.data)
        except np.linalg.LinAlgError:
            return old
        errors = self._errors(self._checks.predictions_by(Model.of(member, self.data.scaling)))
        slack = _SLACK_OF_A_SERIES if self.folds.kind is Kind.SERIES else _SLACK
        if not (np.isfinite(errors) & (errors <= old.to_match + slack)).all():
            return old
        member, passed = self._started(member)
        if old.settles and not passed:
            return old
        return Finalist(candidate, member, passed, old.to_match, old.calibration, old.refits + 1)

    @property
    def _checks(self) -> Folds:
        if self.folds.kind is Kind.SERIES:
            return self.folds.with_runs(lambda run: long_run(self.folds, run))
        return self.folds

    def _errors(self, predictions: Array | None) -> Array:
        """A plant's are pooled, so that one bad stretch shows."""
        if predictions is None or self.folds.kind is Kind.SERIES:
            return self._checks.errors(predictions)
        return np.log10(np.nansum((predictions - self.folds.measured) ** 2, axis=0) + 1e-300)

    def _started(self, member: Member) -> tuple[Member, bool]:
        """A run with no measurements starts at its first row's steady state, if there is one."""
        if self.held_inputs is None:
            return member, True
        steps = self.held_inputs.steps_to_settle(member)
        member = on_a_leash(member, self.data.scaling)
        return member.with_cold_settle(min(steps or 0, _MOST_COLD_SETTLE)), steps is not None
