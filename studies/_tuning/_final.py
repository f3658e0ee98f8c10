"""From a finished search to the final model: choose members, refit them, calibrate intervals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from esn_core import Array, Model, TrainingSet

from .._runner._outcome import Outcome
from .._runner._runner import Runner
from ._calibration import calibrate, calibration_folds, held_out_errors
from ._ensemble import choose_shares
from ._folds import Folds
from ._method import Fitted
from ._objective import Candidate, Objective, held_out_predictions
from ._runs import Runs, predict
from ._setup import Setup, fit_member

_CHOICE_ROWS = 64_000
_BEST_TRIALS, _PER_STRUCTURE, _FRESH_SEEDS = 4, 2, 3


def candidates(objective: Objective, outcome: Outcome) -> list[Candidate]:
    """The best trials, and the best of each structure, each with a few more reservoirs.

    A best trial owes some of its score to luck, which fresh reservoirs average out.
    """
    trials = [trial for trial in outcome.ranked if not trial.diverged]
    ranked = list(dict.fromkeys(objective.settings(trial.params) for trial in trials[:400]))
    structures: dict[tuple[bool, bool], list] = {}
    for settings in ranked:
        structures.setdefault((settings.feeds_back, any(settings.integrating)), []).append(settings)
    chosen = ranked[:_BEST_TRIALS] + [
        s for best in structures.values() for s in best[:_PER_STRUCTURE]
    ]
    chosen = list(dict.fromkeys(chosen))
    fresh = [
        replace(settings, seed=(settings.seed + 1000 * (place + 1) + copy) % 2**63)
        for place, settings in enumerate(chosen)
        for copy in range(_FRESH_SEEDS if place < _BEST_TRIALS else 1)
    ]
    return [Candidate(settings) for settings in chosen + fresh]


def final_model(runner: Runner, setup: Setup, networks: Sequence[Candidate]) -> Fitted:
    """Mix the networks and the linear models by their held-out runs, and fit the mixture."""
    task, folds = setup.task, setup.task.folds(_CHOICE_ROWS)
    linear = dict.fromkeys(setup.survey.per_output)
    pool = [
        *networks,
        *map(Candidate, linear),
        Candidate(replace(setup.survey.best, output_lags=0)),
    ]
    predictions = runner.map(held_out_predictions, folds, pool)
    trials = calibration_folds(folds)
    tested: dict[int, Array | None] = {}
    while True:  # until no member diverges, however it is started
        shares = choose_shares(folds, predictions)
        used = np.flatnonzero(shares.any(axis=1)).tolist()
        new = [index for index in used if index not in tested]
        found = runner.map(held_out_predictions, trials, [pool[index] for index in new])
        tested |= zip(new, found, strict=True)
        if not (unstable := [index for index in used if tested[index] is None]):
            break
        predictions = [None if i in unstable else found for i, found in enumerate(predictions)]

    def fit(data: TrainingSet) -> Model:
        members = runner.map(fit_member, data, [pool[index] for index in used])
        return setup.model(members, shares[used], data.scaling)

    def mixed(found: Sequence[Array | None] | dict[int, Array | None]) -> Array:
        return np.sum([found[index] * shares[index] for index in used], axis=0)

    model = fit(setup.seen)
    errors, lead = held_out_errors(trials, mixed(tested))
    model = replace(model, intervals=calibrate(model, errors, lead))
    final, notes = model, []
    if not task.test:
        refit = fit(TrainingSet(task.records(with_unseen=True), task.n_inputs))
        if _is_stable(refit, folds):
            final = replace(refit, intervals=model.intervals)
        else:
            notes.append("A refit on all rows diverged, so the saved model omits the unseen rows.")
    details = {
        "selection_score": float(folds.errors(mixed(predictions)).mean()),
        "members": [
            {"shares": shares[index].tolist(), **vars(pool[index].settings)} for index in used
        ],
    }
    return Fitted(model, final, details, notes)


def _is_stable(model: Model, folds: Folds) -> bool:
    runs: list[Runs] = folds.all_runs
    return predict(model, folds.tables, runs) is not None
