"""Long training for the few networks that lead, in rounds that keep ever fewer."""

from dataclasses import replace

from studies._evaluation._folds import Folds
from studies._methods._candidate import HeldOut, held_out
from studies._search._outcome import Outcome
from studies._search._runner import Runner

from ._objective import TrainedCandidate, TrainedObjective

# Per round: how many lead, the work that each gets with the default budget, and the most steps.
_ROUNDS = ((8, 1.2e10, 60), (4, 4e10, 200), (2, 9e10, 500))
_FEWEST_STEPS = 15  # that a round allows, however small the budget
_GAINING = 0.01  # in log10 of the MSE: a network that gained less in a round is trained no further


def leading_networks(
    runner: Runner, folds: Folds, objective: TrainedObjective, outcome: Outcome, effort: float
) -> list[HeldOut]:
    """Train the best trials, and each island's best, on `folds`. `effort` scales the work."""
    ranked = [trial for trial in outcome.ranked if not trial.diverged]
    islands = {trial.island: trial for trial in reversed(ranked)}
    trials = sorted(ranked, key=lambda trial: islands[trial.island] is not trial)
    racing = [
        TrainedCandidate(s) for s in dict.fromkeys(objective.settings(t.params) for t in trials)
    ]
    latest: dict[object, HeldOut] = {}
    for count, work, steps in _ROUNDS:
        more = {"work": work * effort, "most_steps": max(round(steps * effort), _FEWEST_STEPS)}
        racing = [replace(candidate, **more) for candidate in racing[:count]]  # type: ignore[arg-type]
        found = [one for one in runner.map(held_out, folds, racing) if one]
        racing = []
        for one in sorted(found, key=lambda one: one.score):
            candidate = one.candidate
            assert isinstance(candidate, TrainedCandidate)
            before, latest[candidate.settings] = latest.get(candidate.settings), one
            gaining = before is None or one.score < before.score - _GAINING
            if gaining and not candidate.converged:
                racing.append(candidate)
    return list(latest.values())
