"""Everything that is chosen, rather than learned, about one network."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal

MAX_UNITS = 10_000

# name: (lowest, highest). Whole-number bounds mark a whole-number setting.
BOUNDS: dict[str, tuple[float, float]] = {
    "n_units": (0, MAX_UNITS),
    "in_degree": (1, MAX_UNITS),
    "leak_rate": (0.0, 1.0),
    "spectral_radius": (0.0, 1e6),
    "input_scale": (0.0, 1e6),
    "feedback_scale": (0.0, 1e6),
    "bias_scale": (0.0, 1e6),
    "ridge": (0.0, 1e30),
    "direct_ridge": (0.0, 1e30),
    "input_lags": (0, 1000),
    "output_lags": (0, 1000),
    "smoothing": (1.0, 1e9),
    "tracking": (0.0, 1.0),
    "noise": (0.0, 1e6),
    "refinements": (0, 100),
    "settle": (0, 100_000),
    "seed": (0, 2**63 - 1),
}


def check_setting(name: str, value: object, bounds: tuple[float, float] | None = None) -> None:
    """Raise ValueError unless `value` is a number that the setting can take."""
    low, high = bounds or BOUNDS[name]
    whole = isinstance(low, int)
    kinds = (int, Integral) if whole else (float, int, Real)
    if not (isinstance(value, kinds) and low <= value <= high):  # type: ignore[operator]
        limit = f"from {low:g} to {high:g}" if high < math.inf else f"of at least {low:g}"
        raise ValueError(f"{name} must be a {'whole ' * whole}number {limit}, not {value!r}.")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings of one network. `ESN` describes those that it shares.

    Attributes:
        direct_ridge: The ridge on z. None keeps z out of the readout, unless there are no units.
        intercept: Whether the readout has a constant. Only a readout from x alone can go without.
        input_delays: Per input, a dead time in rows, by which its lags are shifted.
        input_weights: Per input, a factor on its lags; 0 leaves the input out.
        integrating: Per output, whether the readout gives its change since the last row. Only its
            changes are then fed back, so the model holds at levels that it has never seen.
        smoothing: The time constant, in rows, of a low-pass filter on the regression; 1 is none.
        tracking: The share of each measured error that joins a lasting offset on the output. It
            follows drift and laboratory values, and smooths a noisy integrator's level.
        saturate: Whether to clip an output at an extreme where it was seen to saturate.
        squash: The output function is tanh: what is fed back is tanh of the readout.
        noise: The half-width of uniform noise added inside the tanh, during training only.
        refinements: How many times to fit again with the network's own one-step predictions as
            the teacher (Jaeger and Haas, 2004).
        settle: For how many steps a record's first row is held before a run begins.
    """

    n_units: int = 500
    in_degree: int = 10
    leak_rate: float = 0.9
    spectral_radius: float = 0.9
    input_scale: float = 1.0
    feedback_scale: float = 1.0
    bias_scale: float = 0.2
    ridge: float = 1e-8
    direct_ridge: float | None = None
    intercept: bool = True
    input_lags: int = 1
    output_lags: int = 1
    input_delays: tuple[int, ...] = ()
    input_weights: tuple[float, ...] = ()
    integrating: tuple[bool, ...] = ()
    smoothing: float = 1.0
    tracking: float = 0.0
    saturate: bool = False
    squash: bool = False
    noise: float = 0.0
    refinements: int = 0
    settle: int = 0
    seed: int = 0

    def __post_init__(self) -> None:
        values = vars(self)
        for name, (low, high) in BOUNDS.items():
            plain = type(value := values[name]) is type(low) and low <= value <= high
            if not plain and (value is not None or name != "direct_ridge"):
                check_setting(name, value)
        for delay in self.input_delays:
            check_setting("An input's delay", delay, (0, 100_000))

    @property
    def family(self) -> Literal["reservoir", "linear"]:
        return "reservoir" if self.n_units else "linear"

    @property
    def direct(self) -> bool:
        """Whether z goes straight to the readout."""
        return self.direct_ridge is not None or self.n_units == 0

    @property
    def feeds_back(self) -> bool:
        return self.output_lags > 0 and (self.feedback_scale > 0 or self.direct)
