"""The Mackey-Glass delay equation, dx/dt = a x(t−τ) / (1 + x(t−τ)¹⁰) − b x(t)."""

from collections import deque

import numpy as np

from ._process import Array, Process

A, B, DELAY = 0.2, 0.1, 17
TRANSIENT = 1000


def integrate(start: float, samples: int, *, steps: int = 10) -> Array:
    """Return x at t = 1 … samples, from x = start at t ≤ 0, by ``steps`` RK4 steps a sample."""
    h = 1 / steps
    x = start
    now = _production(x)
    # The delayed term at the middle and the end of each step to come.
    pending = deque([(now, now)] * (DELAY * steps))
    series = np.empty(samples)
    for row in range(samples):
        for _ in range(steps):
            middle, end = pending.popleft()
            k1 = now - B * x
            k2 = middle - B * (x + h / 2 * k1)
            k3 = middle - B * (x + h / 2 * k2)
            k4 = end - B * (x + h * k3)
            new = x + h / 6 * (k1 + 2 * (k2 + k3) + k4)
            # Hermite's cubic: a straight line here would make the method second order.
            halfway = (x + new) / 2 + h / 8 * (k1 - (end - B * new))
            pending.append((_production(halfway), _production(new)))
            x, now = new, end
        series[row] = x
    return series


def _production(x: float) -> float:
    # Products, since a power's last bit depends on the platform and chaos would magnify it.
    fifth = x * x * x * x * x
    return A * x / (1 + fifth * fifth)


def _run(rng: np.random.Generator, samples: int) -> tuple[Array, Array]:
    series = integrate(0.5 + 0.8 * rng.random(), TRANSIENT + samples)
    return np.empty((samples, 0)), series[TRANSIENT:, None]


DECLARED = (
    Process(
        name="mackey-glass",
        description="Chaotic delay equation with a delay of 17, sampled every 1.0",
        outputs=("x",),
        run=_run,
        samples=3000,
        lyapunov_exponent=0.0052,
    ),
)
