"""Tune a PI loop from the linear model, and control the simulated conic tank with it.

    python examples/tune_pi.py [tank.esn]

The tank is over ten times slower when full than when nearly empty. One PI must serve at every
level, so it is tuned against the linear models at a low, a middle and a high inflow.
"""

import numpy as np
from tank_loop import (
    FIRST_INFLOW,
    HIGHEST,
    LOWEST,
    SET_POINTS,
    close_loop,
    tank_model,
    tracking_error,
)

INFLOWS = 75.0, 125.0, 175.0
MOST_SENSITIVITY = 1.4  # the usual robust choice: a gain margin of 3.5, and 42° of phase


def tune(model):
    """Return the proportional gain, and the integral gain per row, that reject a load best.

    That is the largest integral gain with which every loop is stable and robust.
    """
    plants = [model.linearize(inflow) for inflow in INFLOWS]
    angles = np.geomspace(1e-3, np.pi, 300)  # radians per row
    z = np.exp(1j * angles)
    # An inflow is set from the level of the row before, which adds one row of delay.
    paths = np.array([one.frequency_response(angles / one.dt)[:, 0, 0] / z for one in plants])

    def is_robust(proportional, integral):
        distance = 1 + (proportional + integral / (1 - 1 / z)) * paths
        encircles = np.abs(np.unwrap(np.angle(distance))[:, -1]) > np.pi / 2  # Nyquist's test
        return np.abs(distance).min() >= 1 / MOST_SENSITIVITY and not encircles.any()

    gains = np.geomspace(1e-2, 1e2, 100) / np.abs(paths[:, 0]).max()
    return next((p, i) for i in gains[::-1] for p in gains if is_robust(p, i))


class PI:
    """In velocity form, which cannot wind up while the pump is at a limit."""

    def __init__(self, proportional, integral):
        self.proportional, self.integral = proportional, integral
        self.inflow, self.error = FIRST_INFLOW, 0.0

    def __call__(self, row, level):
        error = SET_POINTS[row] - level
        move = self.proportional * (error - self.error) + self.integral * error
        self.inflow, self.error = np.clip(self.inflow + move, LOWEST, HIGHEST), error
        return self.inflow


if __name__ == "__main__":
    proportional, integral = tune(tank_model())
    print(f"Gain {proportional:.3g} cm³/s per cm, integral time {proportional / integral:.3g} rows")
    print(f"RMS tracking error: {tracking_error(close_loop(PI(proportional, integral))):.3f} cm")
