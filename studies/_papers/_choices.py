"""The choices that mean something else, or nothing, in a paper's methods."""

from collections.abc import Sequence
from dataclasses import replace

from studies._methods._choices import Choices

FITNESS = "fitness"


def take_fitness(choices: Choices, readings: Sequence[str]) -> tuple[str, Choices]:
    """Return the reading that `--set fitness=` names, by default the first, and the rest."""
    given = dict(choices.set)
    if (fitness := given.pop(FITNESS, readings[0])) not in readings:
        raise ValueError(f"This paper has no fitness {fitness!r}; choose {' or '.join(readings)}.")
    return fitness, replace(choices, set=given)
