"""`--set fitness=...`, which chooses between readings of what a paper's search minimises."""

from collections.abc import Sequence
from dataclasses import replace

from studies._methods._choices import Choices

FITNESS = "fitness"


def take_fitness(choices: Choices, readings: Sequence[str]) -> tuple[str, Choices]:
    """Return the chosen reading, by default the first, and the choices that remain."""
    given = dict(choices.set)
    if (fitness := given.pop(FITNESS, readings[0])) not in readings:
        raise ValueError(f"This paper has no fitness {fitness!r}; choose {' or '.join(readings)}.")
    return fitness, replace(choices, set=given)
