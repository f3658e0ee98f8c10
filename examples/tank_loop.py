"""The loop that `tune_pi.py` and `mpc.py` both close: the simulated conic tank, not its model."""

import sys

import numpy as np

import esn_core
import processes
import studies

LOWEST, HIGHEST = 50.0, 200.0  # the pump's range, in cm³/s
SET_POINTS = np.repeat([12.0, 18.0, 8.0, 5.0, 14.0, 22.0, 16.0], 80)  # cm, for each row of 10 s
FIRST_INFLOW = 120.0  # about what holds the first set point
NOISE = 0.02  # of the level sensor, in cm


def tank_model():
    """The model file named on the command line, or else a new fit to a log of the tank."""
    if len(sys.argv) > 1:
        return esn_core.load(sys.argv[1])
    log = processes.to_frame(processes.simulate("conic-tank"))
    return studies.tune(log, inputs="inflow", outputs="level").model


def close_loop(controller, seed=0):
    """Return the true levels, when `controller(row, measured level)` sets each row's inflow."""
    noise, levels = np.random.default_rng(seed).normal(0, NOISE, len(SET_POINTS)), [SET_POINTS[0]]
    for row, error in enumerate(noise):
        inflow = np.clip(controller(row, levels[-1] + error), LOWEST, HIGHEST)
        levels.append(processes.conic_tank(levels[-1], np.array([inflow]))[0])
    return np.array(levels[1:])


def tracking_error(levels):
    """The RMS distance from the set point, in cm."""
    return float(np.sqrt(np.mean((levels - SET_POINTS) ** 2)))
