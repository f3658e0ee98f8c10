"""Everything that is chosen, rather than learned, about one trained network."""

from dataclasses import dataclass
from typing import Literal

from .._settings import check_setting

# name: (lowest, highest), as for reservoirs. A step costs the fourth power of the states.
TRAINED_BOUNDS: dict[str, tuple[float, float]] = {
    "states": (1, 64),
    "units": (0, 64),
    "decay": (0.0, 1e9),
    "steepness": (1e-3, 1e3),
    "detrending": (0.0, 1.0),
}


@dataclass(frozen=True, kw_only=True)
class TrainedSettings:
    """The settings of a network whose every weight is trained.

    Attributes:
        states: The order of its linear part.
        units: Its tanh units. With none, it is a linear state-space model.
        decay: The penalty on the square of a weight, beside a log-likelihood that counts only
            the independent errors.
        steepness: The size of the first weights into the units; large for friction or a switch.
        detrending: The share of each error that the fit forgives in later rows, as a drift. With
            0 it fits the free run, and with 1 the change from row to row. For an integrator, it
            is the least share.
        subspace: Whether the linear start is the subspace method's, or a set of lags.
        accumulate: Whether it also reads each input's sum since the start of the batch.
        inputs: The inputs that it reads, each as (column, dead time in rows).
        integrating: Per output, whether the network gives its change since the last row.
        warmup: How many measured rows will prime a run.
        use_measured: Whether it will be fed every measurement, as a soft sensor is.
    """

    states: int = 3
    units: int = 5
    decay: float = 1.0
    steepness: float = 1.0
    detrending: float = 0.0
    subspace: bool = True
    accumulate: bool = False
    inputs: tuple[tuple[int, int], ...]
    integrating: tuple[bool, ...]
    warmup: int = 50
    use_measured: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        for name, bounds in TRAINED_BOUNDS.items():
            check_setting(name, getattr(self, name), bounds)

    @property
    def family(self) -> Literal["trained", "linear"]:
        return "trained" if self.units else "linear"

    @property
    def n_weights(self) -> int:
        """Those of P and M, and two for each sum."""
        n_in = len(self.inputs)
        sums = n_in if self.accumulate else 0
        signals, results = self.states + n_in + sums + 1, self.states + len(self.integrating)
        return self.units * signals + results * (signals + self.units) + 2 * sums

    def work(self, rows: int) -> float:
        """About the multiplications in one step of training on that many rows."""
        results, weights = self.states + len(self.integrating), self.n_weights
        return rows * (weights + _OVERHEAD) * results * (self.states + 3) + 4 * weights**3


_OVERHEAD = 60  # a row's run costs as much as the slopes of this many weights
