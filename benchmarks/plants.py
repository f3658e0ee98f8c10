"""Seeded synthetic plants, each with one trait that makes real logs hard to model.

``PLANTS[name](seed)`` gives a training record and an independent test record.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import signal

Columns = dict[str, np.ndarray]
Rng = np.random.Generator


@dataclass(frozen=True, eq=False)
class Plant:
    """A modelling task.

    Attributes:
        batch: The batch column, if there is one.
        noise_floor: Each output's RMSE of measurement noise, which no model can go below. Where
            a plant has an unmeasured disturbance, a free run cannot reach it.
    """

    train: pd.DataFrame
    test: pd.DataFrame
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    batch: str | None
    noise_floor: dict[str, float]


PLANTS: dict[str, Callable[[int], Plant]] = {}


def plant(*, train: int = 2000, test: int = 1000, **noise: float) -> Callable:
    """Register a function (rng, rows, testing) -> exact columns. ``noise`` names its outputs."""

    def register(columns: Callable[[Rng, int, bool], Columns]) -> Callable:
        def record(rng: Rng, rows: int, testing: bool) -> pd.DataFrame:
            frame = pd.DataFrame(columns(rng, rows, testing))
            return frame.assign(**{y: frame[y] + rng.normal(0, s, rows) for y, s in noise.items()})

        def make(seed: int) -> Plant:
            rng = np.random.default_rng(seed)
            first, second = record(rng, train, False), record(rng, test, True)
            inputs = tuple(name for name in first if name not in (*noise, "batch"))
            batch = "batch" if "batch" in first else None
            return Plant(first, second, inputs, tuple(noise), batch, dict(noise))

        PLANTS[columns.__name__.replace("_", "-")] = make
        return columns

    return register


def steps(rng: Rng, rows: int, hold: int = 20) -> np.ndarray:
    """Levels uniform in ±1, each held for about ``hold`` rows."""
    holds = rng.integers(hold // 2, 3 * hold // 2, rows, endpoint=True)
    return np.repeat(rng.uniform(-1, 1, rows), holds)[:rows]


def lag(u: np.ndarray, time_constant: float) -> np.ndarray:
    """A first-order lag of unit gain, from rest."""
    pole = np.exp(-1 / time_constant)
    return signal.lfilter([1 - pole], [1, -pole], u)


def wander(rng: Rng, rows: int, time_constant: float) -> np.ndarray:
    """Stationary coloured noise of unit variance."""
    white = rng.standard_normal(rows + 5 * int(time_constant))
    return lag(white, time_constant)[-rows:] / np.sqrt(np.tanh(0.5 / time_constant))


@plant(level=0.05)
def integrating_level(rng: Rng, rows: int, testing: bool) -> Columns:
    """In the test the tank fills to far above any level seen in training."""
    inflow, outflow = 5 + steps(rng, rows), 5 + steps(rng, rows, 30)
    inflow += outflow.mean() - inflow.mean() + 0.4 * testing
    return {"inflow": inflow, "outflow": outflow, "level": 20 + 0.05 * np.cumsum(inflow - outflow)}


@plant(train=3000, position=0.02)
def position(rng: Rng, rows: int, testing: bool) -> Columns:
    """A mass with viscous and dry friction, which sticks under a small force."""
    force, speed = steps(rng, rows), np.zeros(rows + 1)
    for t in range(rows):
        free = 0.88 * speed[t] + 0.12 * force[t]
        speed[t + 1] = np.sign(free) * max(abs(free) - 0.02, 0)
    return {"force": force, "position": 0.1 * np.cumsum(speed[1:])}


@plant(train=3000, y=0.01)
def dead_time(rng: Rng, rows: int, testing: bool) -> Columns:
    """A saturating valve, 80 rows of transport, and a lag."""
    u = steps(rng, rows + 80)
    return {"u": u[80:], "y": lag(np.tanh(2 * u[:-80]) + 0.3 * u[:-80] ** 2, 8)}


@plant(train=3000, y=0.02)
def drift(rng: Rng, rows: int, testing: bool) -> Columns:
    """Gain and offset creep with age, and the test takes up where training ended."""
    u, age = steps(rng, rows), np.arange(rows) / 3000 + testing
    return {"u": u, "y": (1 - 0.15 * age) * lag(np.tanh(1.5 * u), 10) + 0.3 * age}


@plant(y=0.02)
def irrelevant_inputs(rng: Rng, rows: int, testing: bool) -> Columns:
    """Only u3 and u6 of eight inputs act."""
    u = {f"u{i}": steps(rng, rows, 8 + 3 * i) for i in range(1, 9)}
    first, second = lag(u["u3"], 6), lag(u["u6"], 15)
    return {**u, "y": first + np.sin(2 * second) + 0.8 * first * second}


@plant(pressure=10.0, impurity=1e-5)
def mixed_scales(rng: Rng, rows: int, testing: bool) -> Columns:
    """Two coupled outputs whose scales differ by six decades."""
    feed, heat = steps(rng, rows), steps(rng, rows, 35)
    load = lag(feed + 0.5 * np.tanh(2 * heat), 7)
    impurity = 1e-3 * lag(np.exp(0.7 * load - 0.6 * heat), 20)
    return {"feed": feed, "heat": heat, "pressure": 1e5 + 1e3 * load, "impurity": impurity}


@plant(train=200, test=200, y=0.02)
def short_record(rng: Rng, rows: int, testing: bool) -> Columns:
    """A ringing, mildly nonlinear plant, with little to learn from."""
    u = steps(rng, rows, 6)
    return {"u": u, "y": signal.lfilter([0.2], [1, -1.4, 0.6], u + 0.3 * u**2)}


@plant(train=4000, y=0.01)
def wiener_hammerstein(rng: Rng, rows: int, testing: bool) -> Columns:
    """A diode-like limiter between two third-order filters."""
    u = 1.5 * wander(rng, rows, 1)
    x = signal.lfilter(*signal.cheby1(3, 0.5, 0.2), u)
    limited = np.where(x > 0, 0.6 * np.tanh(x / 0.6), x)
    return {"u": u, "y": signal.lfilter(*signal.cheby2(3, 30, 0.4), limited)}


@plant(train=4000, test=1500, quality=0.02)
def laboratory(rng: Rng, rows: int, testing: bool) -> Columns:
    """Measured every 15 rows, and moved by an unmeasured slow disturbance with an RMS of 0.2."""
    feed, heat = steps(rng, rows, 40), steps(rng, rows, 60)
    quality = lag(np.tanh(1.5 * feed) - heat * (0.7 + 0.3 * feed), 20)
    quality += 0.2 * wander(rng, rows, 600)
    quality[np.arange(rows) % 15 > 0] = np.nan
    return {"feed": feed, "heat": heat, "quality": quality}


@plant(train=30 * 60, test=10 * 60, biomass=0.02)
def short_batches(rng: Rng, rows: int, testing: bool) -> Columns:
    """Logistic growth for 60 rows, from an inoculum that only the first outputs reveal."""
    feed = 1 + 0.8 * steps(rng, rows, 10).reshape(-1, 60)
    biomass, x = np.empty_like(feed), rng.uniform(0.3, 1.5, len(feed))
    for t, rate in enumerate(0.15 * feed.T / (1 + feed.T)):
        biomass[:, t] = x = x + rate * x * (1 - x / 6) - 0.01 * x
    batch = np.arange(rows) // 60 + (31 if testing else 1)
    return {"batch": batch, "feed": feed.ravel(), "biomass": biomass.ravel()}
