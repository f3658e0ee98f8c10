"""From a finished search to the final model: choose members, refit them, calibrate intervals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from esn_core import UNBOUNDED, Array, Member, Model, Settings, TrainingSet
from studies._evaluation._calibration import calibration_folds, long_run, with_intervals
from studies._evaluation._folds import Folds
from studies._evaluation._kind import Kind
from studies._methods._method import Fitted
from studies._methods._parameters import SWITCHES
from studies._methods._setup import Setup, fit_member
from studies._methods.reservoirs._defaults import search_rows
from studies._methods.reservoirs._objective import Candidate, Objective, held_out_predictions
from studies._results._summary import Details, MemberSummary
from studies._search._outcome import Outcome, Trial
from studies._search._runner import Runner

from ._ensemble import choose_shares
from ._recovery import recovers
from ._vetting import without_strays

_BEST, _ERAS, _STRUCTURES = 6, 8, 3
_MOST_COPIES, _FLOPS = 3, 3e8
_OVER_RECOVERING = 0.5  # in log10 of the MSE


def candidates(objective: Objective, outcome: Outcome) -> list[Candidate]:
    """The best trials, and each structure's best of each era of the search, on fresh reservoirs.

    Unlike networks make unlike errors, which averaging removes, and a search's early trials are
    less alike than its last. Fresh reservoirs take the luck out of a best trial's score.
    """
    ranked = [trial for trial in outcome.ranked if not trial.diverged]
    leaders: dict[tuple[int, ...], Trial] = {}
    islands = len({trial.island for trial in outcome.trials})
    apart = islands > _STRUCTURES  # so few islands differ by their structure anyway
    for trial in ranked:
        era = (max(_ERAS // islands, 3) if apart else _ERAS) * trial.index // len(outcome.trials)
        structure = (trial.params.get(name, 1) for name in SWITCHES[:2])
        leaders.setdefault((era, trial.island if apart else 0, *structure), trial)
    trials = [*ranked[:_BEST], *(t for t in leaders.values() if t.value < ranked[0].value + 1.0)]
    if objective.folds.kind is Kind.SERIES:  # over its many runs, a good reservoir is no luck
        trials += ranked[: 3 * _BEST]
        return [Candidate(s) for s in dict.fromkeys(objective.settings(t.params) for t in trials)]
    found = []
    for place, settings in enumerate(dict.fromkeys(objective.settings(t.params) for t in trials)):
        cost = objective.folds.data.n_rows * (settings.n_units + 100) ** 2
        copies = int(np.clip(_FLOPS / cost, 1, _MOST_COPIES)) if settings.n_units else 1
        shifts = range(place > 0, copies + 1)  # only the very best keeps its own reservoir too
        found += [Candidate(replace(settings, seed=settings.seed + shift)) for shift in shifts]
    return found


def final_model(runner: Runner, setup: Setup, networks: Sequence[Candidate]) -> Fitted:
    """Mix the networks and the linear models by their held-out runs, and fit the mixture."""
    task, folds = setup.task, setup.task.folds(3 * search_rows(setup.task))
    linear = dict.fromkeys(setup.survey.per_output)
    pool = [
        *networks,
        *map(Candidate, linear),
        Candidate(replace(setup.survey.best, output_lags=0, integrating=())),  # cannot diverge
    ]
    predictions = _without_traps(runner, setup, folds, pool)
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

    settings: dict[Member, Settings] = {}

    def fit(data: TrainingSet) -> Model:
        members = runner.map(fit_member, data, [pool[index] for index in used])
        settings.update(zip(members, (pool[index].settings for index in used), strict=True))
        return setup.model(members, shares[used], data.scaling)

    def mixed(found: Sequence[Array | None] | dict[int, Array | None]) -> Array:
        return np.sum([found[index] * shares[index] for index in used], axis=0)

    checks = folds.with_runs(lambda run: long_run(folds, run))
    model = fit(setup.seen)
    model = without_strays(runner, model, checks) or model  # or else the unseen score shows it
    held_out = [one for index in used if (one := tested[index]) is not None]
    model = with_intervals(model, trials, held_out, shares[used], task.records())
    final, notes = model, []
    if not task.test:
        refit = fit(TrainingSet(task.records(with_unseen=True), task.n_inputs))
        if sound := without_strays(runner, refit, checks):
            final = sound
        else:
            notes.append("A refit on all rows diverged, so the saved model omits the unseen rows.")
    details = Details(
        selection_score=float(folds.errors(mixed(predictions)).mean()),
        members=[
            MemberSummary(shares=share.tolist(), settings=vars(settings[member]))
            for member, share in zip(model.members, model.shares, strict=True)
        ],
    )
    return Fitted(model, final, details, notes + _saturation_notes(final))


def _without_traps(
    runner: Runner, setup: Setup, folds: Folds, pool: Sequence[Candidate]
) -> list[Array | None]:
    """Held-out predictions, but None for networks that can get stuck outside the training range.

    Those are kept if they are far better, as the plant itself may have several steady states.
    """
    predictions = runner.map(held_out_predictions, folds, pool)
    safe = np.array(runner.map(recovers, setup.folds, pool))
    errors = np.array([folds.errors(found) for found in predictions])
    if (errors[safe].min(axis=0) > errors.min(axis=0) + _OVER_RECOVERING).any():
        return predictions
    return [found if passed else None for found, passed in zip(predictions, safe, strict=True)]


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


def _saturation_notes(model: Model) -> list[str]:
    scaling, notes = model.scaling, []
    for output, name in enumerate(model.outputs or ()):
        bounds = model.members[model.shares[:, output].argmax()].bounds[output]
        for bound, ends in zip(bounds, (scaling.low, scaling.high), strict=True):
            if abs(bound) < UNBOUNDED:
                value = ends[model.n_inputs + output]
                notes.append(
                    f"{name!r} saturates at {value:.6g}, so predictions are clipped there."
                )
    return notes
