"""Reading a model and controlling with it: known answers, speed, and the examples' loops.

    python benchmarks/control.py [known] [plans] [loops] [describe] [--models FOLDER] [--trials N]

Models are fitted once, and kept in FOLDER if it is given. Times are CPU time on one thread. The
exit status is 1 if a target is missed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from corpus import corpus
from plants import PLANTS, lag, steps
from threadpoolctl import threadpool_limits

import esn_core
import processes
import studies
from processes._simulators._conic_tank import RADIUS, SAMPLE_TIME, VALVE, WIDENING

sys.path.append(str(Path(__file__).resolve().parents[1] / "examples"))
import mpc
import tank_loop
import tune_pi

GAIN_ERROR, TIME_CONSTANT_ERROR, DEAD_TIME_ERROR = 0.05, 0.1, 1.0
DESCRIBE_SECONDS, MOVE_SECONDS = 3.0, 0.01
JACOBIAN_SPEED_UP, ROLLOUT_SPEED_UP = 10, 5
SMALL, ROWS, PLANS = 200, 30, 1000  # weights, rows in a plan, plans in a rollout
SMALL_SHAPE = {"states": 6, "units": 10}  # a trained network of about that many weights


@dataclass(frozen=True)
class Fits:
    """Fits each model once."""

    folder: Path
    seeds: int
    trials: int | None
    workers: int | None
    names: list[str] | None

    def path(self, name: str, data, seed: int = 0, **options) -> Path:
        path = self.folder / f"{name}-{seed}.esn"
        if not path.exists():
            options = {"trials": self.trials, "workers": self.workers, "seed": seed} | options
            storage = str(self.folder / "studies.db")
            studies.tune(data, storage=storage, progress=False, **options).model.save(path)
        return path

    def tank(self, seed: int = 0, name: str = "tank", **options) -> esn_core.Model:
        log = processes.to_frame(processes.simulate("conic-tank", seed=seed))
        return esn_core.load(
            self.path(name, log, seed, inputs="inflow", outputs="level", **options)
        )

    def plant(self, name: str, seed: int) -> esn_core.Model:
        plant = PLANTS[name](seed)
        columns = {"inputs": list(plant.inputs), "outputs": list(plant.outputs)}
        return esn_core.load(self.path(f"sim-{name}", plant.train, seed, **columns))

    def two_lags(self, seed: int) -> esn_core.Model:
        rng = np.random.default_rng(seed)
        a, b = steps(rng, 2012, 40), steps(rng, 2000, 15)
        y = 2 * lag(a[:-12], 25) - 0.5 * lag(b, 4) + rng.normal(0, 0.03, 2000)
        log = pd.DataFrame({"a": a[12:], "b": b, "y": y})
        return esn_core.load(self.path("two-lags", log, seed, inputs=["a", "b"], outputs="y"))


def show(*cells) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def spread(values, form: str = ".3g") -> str:
    return f"{np.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def seconds(job: Callable[[], object], repeats: int) -> float:
    """The median of five timings, after a first call that compiles."""
    job()
    times = []
    for _ in range(5):
        began = time.process_time()
        for _ in range(repeats):
            job()
        times.append((time.process_time() - began) / repeats)
    return float(np.median(times))


def tank_answer(inflow: float) -> tuple[float, float, float]:
    """The tank's equation, linearised by hand."""
    gain = 2 * inflow / VALVE**2
    area = np.pi * (RADIUS + WIDENING * (inflow / VALVE) ** 2) ** 2
    return gain, area * gain / SAMPLE_TIME, 0


def known(fits: Fits) -> Iterator[bool]:
    def plant(name: str) -> Callable[[int], esn_core.Model]:
        return lambda seed: fits.plant(name, seed)

    valve = 2 / np.cosh(0.6) ** 2 + 0.18
    cases = [  # a label, the model, the point, output and input, and the true gain and times
        ("two lags, slow", fits.two_lags, None, "y", "a", (2, 25, 12)),
        ("two lags, fast", fits.two_lags, None, "y", "b", (-0.5, 4, 0)),
        ("valve and pipe", plant("dead-time"), 0.3, "y", "u", (valve, 8, 80)),
        ("pressure", plant("mixed-scales"), None, "pressure", "feed", (1000, 7, 0)),
        ("level (slope)", plant("integrating-level"), None, "level", "inflow", (0.05, 0, 0)),
        *(
            (f"tank at {q}", fits.tank, q, "level", "inflow", tank_answer(q))
            for q in (90, 125, 160)
        ),
    ]
    show("Plant", "Error in gain", "in time constant", "in dead time, rows")
    for label, fit, at, output, name, (gain, time_constant, dead_time) in cases:
        found = [fit(seed).describe(at).responses[output][name] for seed in range(fits.seeds)]
        gains = [abs((one.gain or one.slope or 0) / gain - 1) for one in found]
        lags = [abs(one.time_constant / time_constant - 1) if time_constant else 0 for one in found]
        delays = [abs(one.dead_time - dead_time) for one in found]
        show(
            label,
            spread(gains, ".1%"),
            spread(lags, ".1%") if time_constant else "-",
            spread(delays, ".1f"),
        )
        errors = np.median([gains, lags, delays], axis=1)
        yield all(errors <= [GAIN_ERROR, TIME_CONSTANT_ERROR, DEAD_TIME_ERROR])


def plans(fits: Fits) -> Iterator[bool]:
    show("Weights", "Jacobian", "Forward differences", "Rollouts", "Loop", "MPC move")
    one_network = {"family": "trained", "set": SMALL_SHAPE, "max_weights": SMALL + 20, "trials": 1}
    small = fits.tank(name="small-tank", **one_network)
    for model in (small, fits.tank()):
        jacobian, differences, rollouts, loop, move = plan_times(model)
        show(
            f"{model.n_weights:,}",
            f"{jacobian * 1e3:.3g} ms",
            f"{differences * 1e3:.3g} ms ({differences / jacobian:.1f}x)",
            f"{rollouts * 1e3:.3g} ms",
            f"{loop * 1e3:.3g} ms ({loop / rollouts:.1f}x)",
            f"{move * 1e3:.2g} ms",
        )
        if model is small:
            yield differences >= JACOBIAN_SPEED_UP * jacobian
            yield loop >= ROLLOUT_SPEED_UP * rollouts
            yield move <= MOVE_SECONDS


def plan_times(model: esn_core.Model) -> list[float]:
    many = np.random.default_rng(0).uniform(60, 190, (PLANS, ROWS, 1))
    state, plan = model.simulate(many[0]).state, many[1]
    nudged = [plan, *(plan + 1e-5 * np.eye(ROWS)[:, :, None])]
    repeats = max(20_000 // (model.n_weights + SMALL), 1)

    def each(inputs) -> list:
        return [model.simulate(one, state=state).outputs for one in inputs]

    times = [
        seconds(lambda: model.jacobian(plan, state=state), 20 * repeats),
        seconds(lambda: each(nudged), 2 * repeats),
        seconds(lambda: model.rollout(many, state=state), repeats),
        seconds(lambda: each(many), 1),
    ]
    began = time.process_time()
    moves = len(tank_loop.close_loop(mpc.MPC(model)))
    return [*times, (time.process_time() - began) / moves]


def loops(fits: Fits) -> Iterator[bool]:
    controllers = {
        "PI": lambda model: tune_pi.PI(*tune_pi.tune(model)),
        "MPC": mpc.MPC,
        "MPC, not told the coming set points": lambda model: mpc.MPC(model, preview=False),
    }
    show("Controller", "RMS tracking error, cm")
    errors = {}
    for name, make in controllers.items():
        runs = (tank_loop.close_loop(make(fits.tank(seed)), seed) for seed in range(fits.seeds))
        errors[name] = list(map(tank_loop.tracking_error, runs))
        show(name, spread(errors[name]))
    yield np.median(errors["MPC"]) < np.median(errors["PI"])


def describe(fits: Fits) -> Iterator[bool]:
    show("Data", "Members", "Weights", "esn describe, s", "With --out, s", "Order")
    for name, make in corpus().items():
        if (fits.names and name not in fits.names) or not (entry := make(0)).inputs:
            continue
        columns = {"inputs": entry.inputs, "outputs": entry.outputs, "batch": entry.batch}
        model = esn_core.load(path := fits.path(name, entry.train, **columns))
        plain = min(command_seconds(path) for _ in range(2))  # the first may compile
        saving = command_seconds(path, "--out", fits.folder / "linear.json")
        try:
            order = str(len(model.linearize().A))
        except ValueError:
            order = "no steady state"
        show(name, len(model.members), model.n_weights, f"{plain:.1f}", f"{saving:.1f}", order)
        yield plain <= DESCRIBE_SECONDS


def command_seconds(*arguments) -> float:
    """The CPU time of `esn describe`, from starting Python; wall time where that is not kept."""
    before = os.times()
    command = [sys.executable, "-m", "studies", "describe", *map(str, arguments)]
    subprocess.run(command, capture_output=True, check="--out" not in arguments)
    _, _, user, system, elapsed = np.subtract(os.times(), before)
    return user + system or elapsed


PARTS = {part.__name__: part for part in (known, plans, loops, describe)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--models", type=Path, help="keeps the fitted models")
    parser.add_argument("--sets", nargs="+", help="of the corpus, for describe (default: all)")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--trials", type=int)
    parser.add_argument("--workers", type=int)
    given, met = parser.parse_args(), []
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        (folder := given.models or Path(scratch)).mkdir(exist_ok=True)
        fits = Fits(folder, given.seeds, given.trials, given.workers, given.sets)
        for part in given.parts or PARTS:
            print(f"\n## {part}\n")
            met += PARTS[part](fits)
    print(f"\nTargets met: {sum(met)} of {len(met)}")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
