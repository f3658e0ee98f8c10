"""What the runner asks of a sampler."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from ._coordinates import Params

# Parameters and their score, which is infinite for a diverged trial.
Scored = tuple[Params, float]


class Island(ABC):
    """A population that proposes one generation after another.

    Its proposals depend only on its seed and on what it was told, so that a resumed or joining
    process arrives at the same ones.

    Attributes:
        size: Trials in a generation.
        adaptive: Whether a generation must be told before the next is asked for.
        exhausted: Set once there is nothing more to propose.
    """

    size: int
    adaptive = True
    exhausted = False

    @abstractmethod
    def ask(self, generation: int) -> list[Params]:
        """Propose the next generation."""

    def tell(self, results: Sequence[Scored]) -> None:  # noqa: B027
        """Learn what the generation scored, in the order in which it was proposed."""

    def replay(self, generation: int, results: Sequence[Scored]) -> None:
        """Catch up with a generation that is already stored."""
        if self.adaptive:
            self.ask(generation)
            self.tell(results)
