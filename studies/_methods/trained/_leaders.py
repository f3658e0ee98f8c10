"""Long training for the few networks that lead, in rounds that keep ever fewer."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from esn_core import TrainedSettings
from studies._evaluation._folds import Folds
from studies._methods._candidate import HeldOut, held_out
from studies._search._outcome import Outcome
from studies._search._runner import Runner

from ._objective import TrainedCandidate, TrainedObjective, trained_candidate

# Per round: how many lead, the work that each gets with the default budget, and the most steps.
_ROUNDS = ((8, 1.2e10, 60), (4, 4e10, 200), (2, 9e10, 500))
_FULL_CELLS = 20_000  # a log with fewer measured values has less to teach, and gets less work
_FEWEST_STEPS = 15  # that a round allows, however small the budget
_GAINING = 0.01  # in log10 of the MSE: a network that gained less in a round is trained no further
_LIMITED = 0.2  # if the rounds gained this much, it is not noise that limits the networks
_MORE_UNITS = (3, 6)  # a larger budget then adds these to the best one, in two tries


def leading_networks(
    runner: Runner,
    folds: Folds,
    objective: TrainedObjective,
    outcome: Outcome,
    effort: float,
    most_units: int,
) -> list[HeldOut]:
    """Train the leading trials on `folds`. `effort` is the budget over the default one."""
    latest: dict[TrainedSettings, HeldOut] = {}
    share = min(folds.cells / _FULL_CELLS, 1) ** 0.5

    def train(racing: Iterable[TrainedCandidate], work: float, steps: int) -> list[HeldOut]:
        """Returns those that gained, best first."""
        steps, gained = max(round(steps * effort), _FEWEST_STEPS), []
        racing = [replace(one, work=work * effort * share, most_steps=steps) for one in racing]
        for one in filter(None, runner.map(held_out, folds, racing)):
            before = latest.get(settings := trained_candidate(one).settings)
            latest[settings] = one
            if before is None or one.score < before.score - _GAINING:
                gained.append(one)
        return sorted(gained, key=lambda one: one.score)

    racing, best_scores = _first_round(objective, outcome), []
    for count, work, steps in _ROUNDS:
        gained = train(racing[:count], work, steps)
        racing = [one for one in map(trained_candidate, gained) if not one.converged]
        if not latest:
            return []
        best_scores.append(min(one.score for one in latest.values()))

    gaining = best_scores[-1] < best_scores[0] - _LIMITED
    for _ in range(round(effort) - 1 if gaining else 0):
        best = min(latest.values(), key=lambda one: one.score)
        wider = (trained_candidate(best).widened(units) for units in _MORE_UNITS)
        allowed = (one for one in wider if _fits(one.settings, objective, most_units, latest))
        found = train(allowed, *_ROUNDS[-1][1:])
        if not found or found[0].score > best.score - _GAINING:
            break
    return list(latest.values())


def _first_round(objective: TrainedObjective, outcome: Outcome) -> Sequence[TrainedCandidate]:
    """Brief training favours few states, so the best of each island and each order go first."""
    ranked = [(t.island, objective.settings(t.params)) for t in outcome.ranked if not t.diverged]
    islands = dict(reversed(ranked))
    orders = {settings.states: settings for _, settings in reversed(ranked)}
    everyone = [settings for _, settings in ranked]
    groups = (everyone[:2], islands.values(), orders.values(), everyone)
    found = (settings for group in groups for settings in sorted(group, key=everyone.index))
    return [TrainedCandidate(settings) for settings in dict.fromkeys(found)]


def _fits(
    settings: TrainedSettings,
    objective: TrainedObjective,
    most_units: int,
    tried: Iterable[TrainedSettings],
) -> bool:
    small = settings.units <= most_units and settings.n_weights <= objective.most_weights
    return small and settings not in tried
