"""What every network of a model offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, get_args

import numpy as np

from ._frozen import Frozen
from ._types import Array

if TYPE_CHECKING:
    from ._form import GeneralForm

Family = Literal["reservoir", "trained", "linear"]
FAMILIES: tuple[Family, ...] = get_args(Family)
MAX_SETTLE = 100_000


class Member(Frozen, ABC):
    """One fitted network. It is immutable, and works on scaled signals.

    Its state is laid out as the s of its general form.

    Attributes:
        layout: Names its arrays in the model file.
        integrates, bounds, limits, cold_settle: As in `GeneralForm`.
    """

    layout: ClassVar[str]
    family: Family
    integrates: Array
    bounds: Array
    limits: Array
    cold_settle: int

    @property
    @abstractmethod
    def form(self) -> "GeneralForm":
        """The member written out in the general form.

        Raises:
            ValueError: If it does not fit that form.
        """

    @property
    @abstractmethod
    def kernel(self) -> Any:
        """What the compiled loops of `_kernels` start and run."""

    @property
    @abstractmethod
    def n_units(self) -> int: ...

    @property
    @abstractmethod
    def n_weights(self) -> int:
        """The weights, learned or random, that a step multiplies by."""

    @abstractmethod
    def with_cold_settle(self, steps: int) -> Self: ...

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]:
        """What the model file holds of it."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, family: Family, arrays: Mapping[str, np.ndarray]) -> Self: ...

    @abstractmethod
    def is_consistent(self, n_inputs: int, n_outputs: int) -> bool:
        """Whether the arrays fit each other, so that the kernels stay within them."""
