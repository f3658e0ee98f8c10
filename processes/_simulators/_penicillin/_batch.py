"""One batch: what varies from the next, and how it is sampled."""

import math

import numpy as np

from .._process import Array
from . import _kernel as kernel
from ._recipe import INPUTS, SAMPLE_TIME, recipe

# Drawn once a batch: mean and standard deviation.
DRAWS = {
    "biomass": (0.5, 0.05),
    "substrate": (1, 0.1),
    "volume": (58_000, 500),
    "oxygen": (15, 0.5),
    "off_gas": (0.038, 0.001),
    "ph": (6.5, 0.1),
    "temperature": (297, 0.5),
    "paa": (1400, 50),
    "nitrogen": (1700, 50),
    "mu_x": (0.41, 0.025),
    "mu_p": (0.041, 0.0025),
    "c_a": (530_000, 20_000),
    "c_na": (150_000, 2000),
    "alpha": (85, 10),
}

# The kernel's conditions: base value (None if drawn), and the shock to it in each interval.
CONDITIONS = {
    "mu_p": (None, 1.5e-4),
    "mu_x": (None, 1.25e-3),
    "c_s": (600, 7.5),
    "c_oil": (1000, 1.5),
    "c_ab": (0.033, 0.001),
    "c_a": (None, 1500),
    "t_c": (285, 0.5),
    "y_o": (0.21, 1e-4),
    "c_na": (None, 0),
    "alpha": (None, 0),
}


def sample(rng: np.random.Generator, samples: int, *, spread: float) -> tuple[Array, Array]:
    """Return the recorded inputs and outputs, with sugar and water scaled by 1 ± ``spread``."""
    sugar, water = rng.uniform(1 - spread, 1 + spread, 2)
    intervals = math.ceil(samples * SAMPLE_TIME / kernel.INTERVAL)
    feeds = recipe(intervals, kernel.INTERVAL, sugar=sugar, water=water)
    draws = rng.standard_normal(len(DRAWS))
    states, _ = ferment(feeds, draws, rng.standard_normal((intervals, len(CONDITIONS))))
    known = np.arange(intervals + 1) * kernel.INTERVAL
    wanted = np.arange(1, samples + 1) * SAMPLE_TIME
    outputs = [np.interp(wanted, known, y) for y in (states[:, kernel.P], biomass(states))]
    inputs = recipe(samples, SAMPLE_TIME, sugar=sugar, water=water)[:, : len(INPUTS)]
    return inputs.copy(), np.column_stack(outputs)


def ferment(feeds: Array, draws: Array, shocks: Array) -> tuple[Array, Array]:
    """Run a batch. With ``draws`` and ``shocks`` at zero it is the reference batch.

    Args:
        feeds: The recipe, a row per control interval.
        draws: A standard normal number for each of `DRAWS`.
        shocks: Standard normal numbers, a row per interval and a column per condition.

    Returns:
        The states at time 0 and after each interval, and the acid, base, cooling and heating
        flows during each interval.
    """
    drawn = {name: m + sd * z for (name, (m, sd)), z in zip(DRAWS.items(), draws, strict=True)}
    base = np.array([drawn.get(name, value) for name, (value, _) in CONDITIONS.items()])
    drift = shocks * [size for _, size in CONDITIONS.values()]
    for k in range(1, len(drift)):
        drift[k] += 0.995 * drift[k - 1]
    states = np.zeros((len(feeds) + 1, kernel.N_STATES))
    _inoculate(states[0], drawn)
    flows = np.zeros((len(feeds), 4))
    feeds, conditions = np.ascontiguousarray(feeds), np.ascontiguousarray(drift + base)
    if not kernel.run(states, flows, feeds, conditions, np.zeros((5, kernel.N_STATES))):
        raise ValueError("A batch left the range in which the model holds; use another seed.")
    return states, flows


def biomass(states: Array) -> Array:
    """Return the total of the four kinds of biomass."""
    return states[:, kernel.A0 : kernel.A4 + 1].sum(axis=1)


def _inoculate(state: Array, drawn: dict[str, float]) -> None:
    state[kernel.A0] = drawn["biomass"] / 3
    state[kernel.A1] = drawn["biomass"] * 2 / 3
    state[kernel.S] = drawn["substrate"]
    state[kernel.V] = drawn["volume"]
    state[kernel.C_O] = drawn["oxygen"]
    state[kernel.Y] = drawn["off_gas"]
    state[kernel.H] = 10 ** -drawn["ph"]
    state[kernel.T] = drawn["temperature"]
    state[kernel.C_A] = drawn["paa"]
    state[kernel.C_N] = drawn["nitrogen"]
    state[kernel.ETA] = 4
