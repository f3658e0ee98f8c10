"""What a user may choose about a search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from esn_core import FAMILIES, Family, check_setting


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The options of a search that bear on its result.

    Attributes:
        sampler: A name or an Optuna sampler; by default the protocol's own.
        trials: The study's total; by default it follows from the data.
        set: Parameters to hold fixed.
        range: Parameters' ranges, each (low, high) or (low, high, "log").
        coefficients: The length of the chromosome, where the reservoir's weights are evolved.
        family: The families that the model may have, as names or as one text with commas between
            them: "reservoir", "trained" and "linear". By default, all.
        max_weights: The most weights that the model may have.
    """

    sampler: Any = None
    seed: int = 0
    trials: int | None = None
    set: Mapping[str, Any] = field(default_factory=dict)
    range: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    coefficients: int | None = None
    family: str | Sequence[str] | None = None
    max_weights: int | None = None

    def __post_init__(self) -> None:
        check_setting("The seed", self.seed, (0, 2**31 - 1))
        if self.trials is not None:
            check_setting("The number of trials", self.trials, (1, 10**7))
        if self.coefficients is not None:
            check_setting("The number of coefficients", self.coefficients, (1, 100_000))
        if self.max_weights is not None:
            check_setting("The number of weights", self.max_weights, (1, 10**9))
        if self.coefficients is not None and "reservoir" not in self.families:
            raise ValueError("Coefficients evolve a reservoir, so the families must include it.")

    @property
    def families(self) -> tuple[Family, ...]:
        if self.family is None:
            return FAMILIES
        given = self.family.split(",") if isinstance(self.family, str) else self.family
        names = [str(name).strip() for name in given] or [""]
        if unknown := [name for name in names if name not in FAMILIES]:
            raise ValueError(
                f"There is no family {unknown[0]!r}; choose from {', '.join(FAMILIES)}."
            )
        return tuple(family for family in FAMILIES if family in names)

    @property
    def sampler_name(self) -> str:
        sampler = self.sampler or "cmaes"
        return sampler if isinstance(sampler, str) else type(sampler).__name__
