"""Timing, and the peers' networks at the same settings as ours."""

import time

import numpy as np
import rclib
from rclib import readouts, reservoirs

WASHOUT = 100


def interleaved(jobs, repeats):
    """Call each job(seed) in turn, `repeats` times. Gives median seconds, and the results."""
    seconds, results = ({name: [] for name in jobs} for _ in range(2))
    for seed in range(1, repeats + 1):
        for name, job in jobs.items():
            began = time.perf_counter()
            results[name].append(job(seed))
            seconds[name].append(time.perf_counter() - began)
    return {name: float(np.median(times)) for name, times in seconds.items()}, results


def row(*cells):
    print(
        "| " + " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells) + " |",
        flush=True,
    )


def rclib_network(
    x, y, *, units, links, seed, leak=0.9, radius=0.9, scale=1.0, ridge=1e-6, solver=None
):
    """An rclib network fitted to predict y from x, by the Cholesky form that suits the shape."""
    solver = solver or ("cholesky" if len(x) - WASHOUT > units else "dual_cholesky")
    network, density = rclib.ESN(), min(links / units, 1.0)
    network.add_reservoir(
        reservoirs.RandomSparse(units, radius, density, leak, scale, include_bias=True, seed=seed)
    )
    network.set_readout(readouts.Ridge(ridge, include_bias=True, solver=solver))
    network.fit(x, y, WASHOUT)
    return network


def reservoirpy_network(x, y, *, units, links, seed):
    """The reservoir and readout of reservoirpy, fitted likewise. Its nodes run faster unlinked."""
    from reservoirpy.mat_gen import uniform
    from reservoirpy.nodes import Reservoir, Ridge

    reservoir = Reservoir(
        units,
        lr=0.9,
        sr=0.9,
        input_connectivity=1.0,
        rc_connectivity=links / units,
        Win=uniform,
        bias=np.random.default_rng(seed).uniform(-1, 1, units),
        seed=seed,
    )
    return reservoir, Ridge(1e-6).fit(reservoir.run(x), y, warmup=WASHOUT)
