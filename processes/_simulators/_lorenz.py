"""The Lorenz system, with σ = 10, ρ = 28 and β = 8/3."""

from dataclasses import replace
from functools import partial

import numpy as np

from ._process import Array, Process

STEP = 0.01
TRANSIENT = 5000


def integrate(start: list[float], samples: int) -> Array:
    """Return x, y and z after each RK4 step from ``start``, shape (samples, 3)."""
    x, y, z = start
    h = STEP
    series = np.empty((samples, 3))
    for row in range(samples):
        x1, y1, z1 = _slope(x, y, z)
        x2, y2, z2 = _slope(x + h / 2 * x1, y + h / 2 * y1, z + h / 2 * z1)
        x3, y3, z3 = _slope(x + h / 2 * x2, y + h / 2 * y2, z + h / 2 * z2)
        x4, y4, z4 = _slope(x + h * x3, y + h * y3, z + h * z3)
        x += h / 6 * (x1 + 2 * (x2 + x3) + x4)
        y += h / 6 * (y1 + 2 * (y2 + y3) + y4)
        z += h / 6 * (z1 + 2 * (z2 + z3) + z4)
        series[row] = x, y, z
    return series


def _slope(x: float, y: float, z: float) -> tuple[float, float, float]:
    return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z


def _run(rng: np.random.Generator, samples: int, *, observed: int) -> tuple[Array, Array]:
    start = 20 * rng.random(3) - 10
    series = integrate(start.tolist(), TRANSIENT + samples)
    return np.empty((samples, 0)), series[TRANSIENT:, :observed].copy()


_LORENZ = Process(
    name="lorenz",
    description="The x coordinate of the chaotic Lorenz system, sampled every 0.01",
    outputs=("x",),
    run=partial(_run, observed=1),
    samples=10_000,
    lyapunov_exponent=0.906 * STEP,
)

DECLARED = (
    _LORENZ,
    replace(
        _LORENZ,
        name="lorenz-xyz",
        description="All three coordinates of the chaotic Lorenz system, sampled every 0.01",
        outputs=("x", "y", "z"),
        run=partial(_run, observed=3),
    ),
)
