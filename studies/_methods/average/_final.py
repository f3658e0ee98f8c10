"""From candidates to the final model: choose members, refit them, calibrate intervals."""

from collections.abc import Sequence

import numpy as np

from esn_core import Array, Model, TrainingSet
from studies._evaluation._calibration import calibration_folds, with_intervals
from studies._evaluation._kind import Kind
from studies._methods._candidate import HeldOut
from studies._methods._method import Fitted
from studies._methods._setup import Setup
from studies._search._runner import Runner

from ._account import account, model_notes
from ._ensemble import choose_shares, mixed_errors
from ._refitting import Finalist, Refitting
from ._settling import HeldInputs

# In log10 of the MSE. Networks that fail to settle are kept if they are better by this much, as
# the plant itself may oscillate, run away or have several steady states.
_FAR_BETTER = 0.15
_NOTICEABLE = 0.05
_TWINNED = 0.2  # of an average: a smaller share is diluted enough by the other members


def final_model(
    runner: Runner, setup: Setup, pool: Sequence[HeldOut], max_weights: int | None = None
) -> Fitted:
    """Mix candidates by their held-out runs on `setup.final_folds`, and fit the mixture."""
    task, folds = setup.task, setup.final_folds
    held_inputs = HeldInputs.of(setup.arx, setup.seen) if task.kind is Kind.PLANT else None
    chooser = _Chooser(runner, Refitting(setup.seen, folds, held_inputs), pool, max_weights)
    shares, notes = chooser.stable_shares()
    score = float(mixed_errors(folds, pool, shares).mean())
    finalists, shares = chooser.with_twins(shares)

    def model_of(finalists: Sequence[Finalist], data: TrainingSet) -> Model:
        return setup.model([one.member for one in finalists], shares, data.scaling)

    calibrations = [one.calibration for one in finalists]
    scored = saved = with_intervals(
        model_of(finalists, setup.seen),
        calibration_folds(folds),
        calibrations,
        shares,
        task.records(),
    )
    if not task.test:
        refits = runner.map(Refitting.again, Refitting(setup.whole, folds, held_inputs), finalists)
        if any(one.refits > old.refits for one, old in zip(refits, finalists, strict=True)):
            saved = model_of(refits, setup.whole)
        else:
            notes.append(
                "A refit on all rows did worse on the earlier ones, so the saved model is the one "
                "that was scored, and omits the unseen rows."
            )
    details = account(scored, [one.candidate for one in finalists], pool, score)
    return Fitted(scored, saved, details, notes + model_notes(saved, task.kind))


class _Chooser:
    """Chooses shares, and tests only the candidates that get one."""

    def __init__(
        self, runner: Runner, refitting: Refitting, pool: Sequence[HeldOut], max_weights: int | None
    ) -> None:
        self._runner, self._refitting, self._pool = runner, refitting, pool
        self._max_weights = max_weights
        self.finalists: dict[int, Finalist | None] = {}
        if max_weights is not None:
            self.finalists = {k: None for k, one in enumerate(pool) if one.n_weights > max_weights}
            if pool and len(self.finalists) == len(pool):
                raise ValueError(
                    f"No model has as few as {max_weights} weights; the smallest that was tried "
                    f"has {min(one.n_weights for one in pool)}."
                )

    def stable_shares(self) -> tuple[Array, list[str]]:
        """The shares, and a note where the test of stability made a difference."""
        if (free := self._shares(must_settle=False)) is None:
            raise ValueError(
                "Every candidate diverged; allow more families, or raise `trials=...`."
            )
        stable, folds = self._shares(must_settle=True), self._refitting.folds
        cost = np.inf
        if stable is not None:
            before, after = (mixed_errors(folds, self._pool, one) for one in (free, stable))
            cost = (after - before).mean()
        if stable is None or cost > _FAR_BETTER:
            return free, [
                "With its inputs held at the ends of their ranges, the model does not always "
                "settle at one plausible value. It was kept because no model that does came close. "
                "Do not rely on its steady states."
            ]
        if cost > _NOTICEABLE:
            return stable, [
                "The best networks of the search did not settle with their inputs held, and were "
                f"passed over. That raised the selection RMSE by {10 ** (cost / 2) - 1:.0%}."
            ]
        return stable, []

    def with_twins(self, shares: Array) -> tuple[list[Finalist], Array]:
        """The members and their shares. A candidate with a large one splits it with its twins."""
        chosen = {k: one for k, one in self.finalists.items() if one and shares[k].any()}
        large = [k for k in chosen if shares[k].max() >= _TWINNED and self._max_weights is None]
        pairs = [(k, twin) for k in large for twin in self._pool[k].candidate.twins]
        twins = self._runner.map(
            Refitting.twin, self._refitting, [(chosen[k], t) for k, t in pairs]
        )
        members = [
            *chosen.items(),
            *((k, one) for (k, _), one in zip(pairs, twins, strict=True) if one),
        ]
        owners = np.array([k for k, _ in members])
        return [one for _, one in members], shares[owners] / np.bincount(owners)[owners, None]

    def _shares(self, *, must_settle: bool) -> Array | None:
        pool, finalists = self._pool, self.finalists

        def allowed(index: int) -> bool:
            if index not in finalists:
                return True
            return (one := finalists[index]) is not None and (one.settles or not must_settle)

        while offered := list(filter(allowed, range(len(pool)))):
            shares = np.zeros((len(pool), pool[0].predictions.shape[1]))
            candidates = [pool[index] for index in offered]
            shares[offered] = choose_shares(self._refitting.folds, candidates, self._max_weights)
            used = np.flatnonzero(shares.any(axis=1)).tolist()
            new = [index for index in used if index not in finalists]
            found = self._runner.map(Refitting.first, self._refitting, [pool[k] for k in new])
            finalists.update(zip(new, found, strict=True))
            if all(map(allowed, used)):
                return shares
        return None
