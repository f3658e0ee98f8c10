"""A conic water tank: Eq 26 of doi:10.1016/j.compchemeng.2020.106730, in cm and s."""

import math

import numpy as np

from ._process import Array, Process

RADIUS = 10.0
VALVE = 34.77
WIDENING = 1 / math.tan(math.radians(60))
SAMPLE_TIME = 10.0
FLOWS = 50.0, 200.0
SHORTEST_HOLD, LONGEST_HOLD = 20, 60
NOISE_VARIANCE = 2.0


def conic_tank(level: float, inflow: Array, *, steps: int = 4) -> Array:
    """Return the level at the end of each sample of ``inflow``, by ``steps`` RK4 steps a sample.

    The level is in cm, the inflow in cm³/s, and a sample lasts 10 s.
    """
    h = SAMPLE_TIME / steps
    levels = np.empty(len(inflow))
    for row, flow in enumerate(inflow.tolist()):
        for _ in range(steps):
            k1 = _slope(level, flow)
            k2 = _slope(level + h / 2 * k1, flow)
            k3 = _slope(level + h / 2 * k2, flow)
            k4 = _slope(level + h * k3, flow)
            level += h / 6 * (k1 + 2 * (k2 + k3) + k4)
        levels[row] = level
    return levels


def _slope(level: float, flow: float) -> float:
    radius = RADIUS + WIDENING * level
    return (flow - VALVE * math.sqrt(level)) / (math.pi * radius * radius)


def _run(rng: np.random.Generator, samples: int) -> tuple[Array, Array]:
    heights, holds, noise = rng.spawn(3)
    count = samples // SHORTEST_HOLD + 1
    lengths = holds.integers(SHORTEST_HOLD, LONGEST_HOLD, count, endpoint=True)
    inflow = np.repeat(heights.uniform(*FLOWS, count), lengths)[:samples]
    levels = conic_tank(float(inflow[0] / VALVE) ** 2, inflow)
    recorded = inflow + noise.normal(0, math.sqrt(NOISE_VARIANCE), samples)
    return recorded[:, None], levels[:, None]


DECLARED = (
    Process(
        name="conic-tank",
        description="The level of a conic tank under steps of a noisily measured inflow",
        inputs=("inflow",),
        outputs=("level",),
        units={"inflow": "cm³/s", "level": "cm"},
        run=_run,
        samples=2220,
    ),
)
