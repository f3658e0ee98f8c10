"""Small synthetic logs."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter


def steps(rng, rows, hold=20):
    return np.repeat(rng.uniform(-1, 1, rows // hold + 1), hold)[:rows]


def lag(u, pole=0.88):
    return lfilter([1 - pole], [1, -pole], u)


def plant(seed=0, rows=1200):
    """Two stepped inputs and a lagged output, with a noise of 0.02."""
    rng = np.random.default_rng(seed)
    u, v = steps(rng, rows), steps(rng, rows, 33)
    y = 5 + lag(u) + 0.5 * lag(v, 0.7) + rng.normal(0, 0.02, rows)
    return pd.DataFrame({"u": 10 + 3 * u, "v": 350 + 10 * v, "y": y})


def loop(seed=0, *, moves=2.0, gain=2.0, reset=12.0, late=False, rows=2000):
    """A disturbed plant under PI control. The set point steps by up to `moves`."""
    rng = np.random.default_rng(seed)
    sp, op, pv = moves * steps(rng, rows, 100), np.zeros(rows), lag(rng.normal(0, 2.5, rows), 0.98)
    pv += rng.normal(0, 0.05, rows)
    state = integral = 0.0
    for t in range(3, rows):
        state += (gain * op[t - 3] - state) / 15
        pv[t] += state
        integral += (sp[t] - pv[t]) / reset
        op[t] = 0.6 * np.sign(gain) * (sp[t] - pv[t] + integral)
    return pd.DataFrame({"sp": sp, "op": np.roll(op, late), "pv": pv})[4:].reset_index(drop=True)
