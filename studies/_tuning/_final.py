"""From a finished search to the final model: choose members, refit them, calibrate intervals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from esn_core import Array, Model, Settings, TrainingSet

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
_RANKS, _RANKS_IN_STRUCTURE = (0, 1, 2, 4, 8, 16, 32), (0, 3, 12)
_MOST_COPIES, _FLOPS = 5, 6e8


def candidates(objective: Objective, outcome: Outcome) -> list[Candidate]:
    """A spread of the best trials, overall and of each structure, each on several reservoirs.

    A best trial owes some of its score to luck, which fresh reservoirs average out.
    """
    trials = [trial for trial in outcome.ranked if not trial.diverged][:1000]
    ranked = list(dict.fromkeys(objective.settings(trial.params) for trial in trials))
    structures: dict[tuple[bool, bool], list[Settings]] = {}
    for settings in ranked:
        structures.setdefault((settings.feeds_back, any(settings.integrating)), []).append(settings)
    chosen = [ranked[rank] for rank in _RANKS if rank < len(ranked)]
    chosen += [
        best[k] for best in structures.values() for k in _RANKS_IN_STRUCTURE if k < len(best)
    ]
    found = []
    for place, settings in enumerate(dict.fromkeys(chosen)):
        cost = objective.folds.data.n_rows * (settings.n_units + 100) ** 2
        copies = int(np.clip(_FLOPS / cost, 2, _MOST_COPIES)) if settings.n_units else 1
        seeds = [settings.seed + copy * (1000 * place + 1001) for copy in range(copies)]
        found += [Candidate(replace(settings, seed=seed)) for seed in seeds]
    return found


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
        shares = _shares(folds, pool, predictions)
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


def _shares(folds: Folds, pool: Sequence[Candidate], predictions: Sequence[Array | None]) -> Array:
    """Candidates that differ only in their seed are chosen together, and share equally."""
    stable = {index: found for index, found in enumerate(predictions) if found is not None}
    groups: dict[Candidate, list[int]] = {}
    for index in stable:
        key = replace(pool[index], settings=replace(pool[index].settings, seed=0))
        groups.setdefault(key, []).append(index)
    means = [np.mean([stable[index] for index in group], axis=0) for group in groups.values()]
    shares = np.zeros((len(pool), folds.data.n_outputs))
    chosen = choose_shares(folds, [key.settings for key in groups], means)
    for group, share in zip(groups.values(), chosen, strict=True):
        shares[group] = share / len(group)
    return shares


def _is_stable(model: Model, folds: Folds) -> bool:
    runs: list[Runs] = folds.all_runs
    return predict(model, folds.tables, runs) is not None
