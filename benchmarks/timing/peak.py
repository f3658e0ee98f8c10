"""The state update and the solve, against this machine's measured arithmetic rate."""

import numpy as np

from esn_core import ESN
from esn_core._readout import Rows, solve

from .common import interleaved, row

TANH_FLOPS = 27  # counted in the kernel, with the leak


def rate(flops, job):
    return flops / interleaved({"job": lambda seed: job()}, 5)[0]["job"] / 1e9


def main():
    rng = np.random.default_rng(0)
    a = rng.normal(size=(1500, 1500))
    peak = rate(2 * 1500**3, lambda: a @ a.copy())
    row("What", "GFLOP/s", "Share of peak")
    row("Matrix product (the peak)", peak, "100%")
    u = rng.normal(size=(20_000, 1))
    for units, links in ((100, 10), (1000, 10), (1000, 100)):
        esn = ESN(n_units=units, in_degree=links, feedback_scale=0).fit(u[:300], u[:300])
        flops = len(u) * units * (2 * (links + 3) + TANH_FLOPS)
        found = rate(flops, lambda esn=esn: esn.predict(u))
        row(f"State update, {units} units, {links} links", found, f"{found / peak:.0%}")
    for n in (200, 1000):
        block = rng.normal(size=(4000, n + 1))
        for name, exact, flops in (
            ("Cholesky", False, 4000 * n**2 + n**3 / 3),
            ("QR", True, 8000 * n**2),
        ):

            def fit(n=n, exact=exact, block=block):
                rows = Rows(n + 1, exact=exact)
                rows.add(block)
                solve([rows], np.ones(n))

            found = rate(flops, fit)
            row(f"{name}, {n} units, 4000 rows", found, f"{found / peak:.0%}")
