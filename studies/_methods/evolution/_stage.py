"""Evolving the reservoir of a model, after its parameters are tuned."""

from dataclasses import replace

from studies._methods._choices import Choices
from studies._methods._method import Fitted, Method
from studies._methods._setup import Setup
from studies._methods._tuned import Tuning
from studies._results._summary import Evolution
from studies._search._outcome import Outcome
from studies._search._runner import Runner

from ._objective import candidate, held_out_score
from ._settings import NOT_KEPT, TUNED_GA

_TRIALS, _OFFERED = 300, 3


def tuned_then_evolved(runner: Runner, setup: Setup, choices: Choices) -> Method:
    """The `tuned` protocol, followed by the GA on its best network if `coefficients` is given."""
    studies = Tuning.of(setup, choices)
    first = studies.method(runner)
    if choices.coefficients is None or "reservoir" not in studies.families:
        return first
    tuning, objective = runner.run(first.search), first.search.data
    if not tuning.complete:  # the time ran out
        return first
    params = tuning.ranked[0].params
    base = objective.settings(params)
    links = base.n_units * min(base.in_degree, base.n_units)
    if not (links and base.spectral_radius):
        raise ValueError(
            "The best network has no recurrent weights to evolve; omit `coefficients=...`, "
            "or keep n_units and spectral_radius above 0."
        )
    genes = min(choices.coefficients, links)
    search = replace(
        first.search,
        name=f"{first.search.name}-c{genes}",
        space={},
        genes=genes,
        score=held_out_score,
        data=(objective.folds, base),
        sampler=TUNED_GA,
        trials=choices.trials or _TRIALS,
        definition={**first.search.definition, "after": [tuning.name, len(tuning.trials)]},
    )

    def finish(runner: Runner, outcome: Outcome) -> Fitted:
        offer = studies.offer(runner, [tuning, *first.earlier])
        fitted, kept = studies.finish(runner, offer), False
        better = [trial for trial in outcome.ranked if trial.loss < tuning.ranked[0].loss]
        distinct = list({trial.value: trial for trial in better}.values())  # elites recur
        if offered := [candidate(base, trial.params) for trial in distinct[:_OFFERED]]:
            mixed = studies.finish(runner, offer, offered)
            ours, theirs = mixed.details.selection_score, fitted.details.selection_score
            if kept := ours is not None and theirs is not None and ours < theirs:
                fitted = mixed
        notes = [*fitted.notes] if kept else [*fitted.notes, NOT_KEPT]
        if genes != choices.coefficients:
            notes.append(f"The best network has {links} links, so as many coefficients evolved.")
        details = replace(fitted.details, evolution=Evolution(coefficients=genes, kept=kept))
        return replace(fitted, details=details, notes=notes, best_params={**first.fixed, **params})

    return replace(first, search=search, finish=finish, earlier=[*first.earlier, tuning])
