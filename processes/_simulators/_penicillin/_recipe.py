"""The nominal recipe, and the part of it that is recorded."""

import numpy as np

from .._process import Array

SAMPLE_TIME = 1 / 3
INPUTS = {
    "paa_flow": "L/h",
    "aeration": "m³/min",
    "pressure": "bar",
    "sugar_flow": "L/h",
    "water_flow": "L/h",
}

_DISCHARGES = (100, 130, 150, 170, 190, 210, 230, 250, 270)

# Each value holds from its hour until the next. Oil is in L/h and discharge in kg/h.
SCHEDULES: dict[str, dict[float, float]] = {
    "paa_flow": {0: 5, 5: 0, 40: 10, 200: 4, 300: 0},
    "aeration": {0: 30, 8: 42, 20: 55, 40: 60, 90: 75, 200: 65, 250: 60},
    "pressure": {0: 0.6, 12.4: 0.7, 25: 0.8, 30: 0.9, 40: 1.1, 100: 1.0, 150: 0.9},
    "sugar_flow": {
        0: 8, 3: 15, 12: 30, 16: 75, 20: 150, 24: 30, 28: 37, 32: 43, 36: 47, 40: 51, 44: 57,
        48: 61, 52: 65, 56: 72, 60: 76, 64: 80, 68: 84, 72: 90, 76: 116, 80: 90, 160: 80,
    },
    "water_flow": {0: 0, 50: 500, 75: 100, 150: 0, 160: 400, 170: 150, 200: 250, 250: 0, 270: 100},
    "oil_flow": {0: 22, 4: 30, 16: 35, 56: 34, 60: 33, 64: 32, 68: 31, 72: 30, 76: 29, 80: 23},
    "discharge": {0: 0} | {t + dt: flow for t in _DISCHARGES for dt, flow in ((0, 4000), (2, 0))},
}  # fmt: skip


def recipe(count: int, step: float, *, sugar: float = 1.0, water: float = 1.0) -> Array:
    """Return a column per schedule, read at the middles of ``count`` intervals of ``step`` hours.

    The two feeds are multiplied by ``sugar`` and ``water``.
    """
    middles = (np.arange(count) + 0.5) * step
    factors = {"sugar_flow": sugar, "water_flow": water}
    columns = []
    for name, schedule in SCHEDULES.items():
        hours, values = np.array(list(schedule.items()), dtype=float).T
        columns.append(factors.get(name, 1.0) * values[np.searchsorted(hours, middles) - 1])
    return np.column_stack(columns)
