"""The samplers' settings, as users write them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

# Part of every study's name. Raise it when a sampler would propose other points than before.
SAMPLERS_VERSION = 1


def check_count(name: str, value: object, least: int) -> None:
    """Refuse anything but a whole number of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} is {value!r}; give a whole number of at least {least}.")


def _check_step(step: float) -> None:
    if not 0 < step < math.inf:
        raise ValueError(f"step is {step!r}; give a positive number.")


@dataclass(frozen=True)
class CMAES:
    """Settings for CMA-ES, which runs on Optuna's `CmaEsSampler`.

    Attributes:
        population: Trials in a generation of one island; by default 4 + 3 ln(dimensions).
        step: The first standard deviation, as a fraction of each parameter's range. A gene's
            range counts as 5, so that the default gives standard normal chromosomes.
        starts: One island for each, which adapts and restarts on its own. A start is clipped
            into the space, takes the centre for parameters that it leaves out, and is the
            island's first trial. By default there is one island, around the centre.
        restart: Whether a converged island begins again: at its start for the parameters that
            this names, and at a random place for the others.
    """

    population: int | None = None
    step: float = 0.2
    starts: Sequence[Mapping[str, Any]] = ()
    restart: bool = True

    def __post_init__(self) -> None:
        if self.population is not None:
            check_count("population", self.population, 4)
        _check_step(self.step)

    def size(self, dimensions: int) -> int:
        """The trials in a generation of one island; the default is Hansen's (2016, Eq 48)."""
        return self.population or 4 + int(3 * math.log(max(dimensions, 1)))


@dataclass(frozen=True)
class GA:
    """Settings for the genetic algorithm of `GASampler`.

    Attributes:
        population: Trials in a generation, elites included.
        selection: "roulette" gives the k-th best a slice of the wheel in proportion to 1/k, so
            the scores' scale does not matter. Ties get equal slices, and diverged trials none.
            "tournament" takes the best of a few drawn at random.
        tournament: How many are drawn for a tournament.
        crossover: The chance that a child is a two-point cross of two parents, not a copy of one.
        mutation: The chance that each parameter, and each gene, of a child is changed.
        step: The standard deviation of that change: as it stands for a gene, and as a fraction
            of the range for a parameter. A categorical parameter is drawn afresh.
        elites: How many of the best pass unchanged into the next generation.
        starts: The first members of the first generation, completed as CMA-ES's starts are. The
            other members are random.
    """

    population: int = 20
    selection: Literal["roulette", "tournament"] = "roulette"
    tournament: int = 3
    crossover: float = 0.8
    mutation: float = 0.3
    step: float = 0.1
    elites: int = 1
    starts: Sequence[Mapping[str, Any]] = ()

    def __post_init__(self) -> None:
        check_count("elites", self.elites, 0)
        check_count("population", self.population, max(2, self.elites + 1))
        check_count("tournament", self.tournament, 1)
        _check_step(self.step)
        if self.selection not in ("roulette", "tournament"):
            raise ValueError(f"selection is {self.selection!r}; choose roulette or tournament.")
        for name, chance in {"crossover": self.crossover, "mutation": self.mutation}.items():
            if not 0 <= chance <= 1:
                raise ValueError(f"{name} is {chance!r}; give a chance from 0 to 1.")


@dataclass(frozen=True)
class TPE:
    """Settings for Optuna's `TPESampler`.

    Attributes:
        starts: The first trials, completed as CMA-ES's starts are.
    """

    starts: Sequence[Mapping[str, Any]] = ()


@dataclass(frozen=True)
class Points:
    """Given points to evaluate in order, for sweeps and grids. The study ends with the last.

    Attributes:
        points: Each lies in the space, and names every parameter that has more than one value.
    """

    points: Sequence[Mapping[str, Any]]

    def __post_init__(self) -> None:
        if not len(self.points):
            raise ValueError("Points got an empty list; give at least one point.")
