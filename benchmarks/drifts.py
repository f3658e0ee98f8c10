"""Simulated plants that can change, for checking and updating their models."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from plants import Rng, lag, steps
from scipy import signal

Change = float | np.ndarray


@dataclass(frozen=True)
class Drifting:
    """A plant whose output is "y", and whose gain is 1 + change."""

    exact: Callable[[np.ndarray, np.ndarray], np.ndarray]
    n_inputs: int
    noise: float
    hold: int

    @property
    def inputs(self) -> list[str]:
        return [f"u{k + 1}" for k in range(self.n_inputs)]

    def log(
        self, rng: Rng, rows: int, change: Change = 0.0, span: tuple[float, float] = (-1, 1)
    ) -> pd.DataFrame:
        """It begins with the plant already running. `span` is the range of the inputs."""
        lead = 200
        u = np.column_stack([steps(rng, lead + rows, self.hold) for _ in self.inputs])
        u = span[0] + (u + 1) / 2 * (span[1] - span[0])
        gain = 1 + np.pad(np.broadcast_to(change, rows), (lead, 0), "edge")
        y = self.exact(u, gain) + rng.normal(0, self.noise, len(u))
        return pd.DataFrame(u[lead:], columns=self.inputs).assign(y=y[lead:])


def _heater(u: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """A curved actuator and two lags, above an ambient level."""
    return 20 + 10 * lag(lag(gain * (1 + np.tanh(1.3 * u[:, 0])), 9), 3)


def _tank(u: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """The pump's gain changes, so the level reaches heights that the model has not seen."""
    level, x = np.empty(len(u)), 1.0
    for t, inflow in enumerate(gain * (1 + 0.5 * u[:, 0])):
        level[t] = x = x + 0.2 * (inflow - np.sqrt(x))
    return level


def _mixer(u: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """One of two inputs that interact changes its gain."""
    first, second = lag(gain * u[:, 0], 6), lag(u[:, 1], 15)
    return first + np.sin(1.5 * second) + 0.5 * first * second


def _ringing(u: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """The sensor's gain changes."""
    return gain * (3 + signal.lfilter([0.2], [1, -1.4, 0.6], u[:, 0] + 0.3 * u[:, 0] ** 2))


def _valve(u: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """The outlet clogs, which changes the time constant along with the gain."""
    level, x = np.empty(len(u)), 0.0
    for t, (inflow, opening) in enumerate(zip(1 + 0.6 * u[:, 0], 1 / gain, strict=True)):
        level[t] = x = x + 0.08 * (inflow - opening * (x + 0.2 * x**3))
    return level


DRIFTING = {
    "heater": Drifting(_heater, 1, 0.1, 25),
    "tank": Drifting(_tank, 1, 0.01, 25),
    "mixer": Drifting(_mixer, 2, 0.02, 20),
    "ringing": Drifting(_ringing, 1, 0.02, 8),
    "valve": Drifting(_valve, 1, 0.005, 25),
}
