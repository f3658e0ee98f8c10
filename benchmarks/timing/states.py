"""`Reservoir.states` against reservoirpy's `run`, on reservoirpy's own matrices."""

import numpy as np
from reservoirpy.nodes import Reservoir as Node

from esn_core import Reservoir

from .common import interleaved, row

# Units, density, rows. A density of 0.1 is reservoirpy's default.
SHAPES = [
    (100, 0.1, 1000),
    (100, 0.1, 10_000),
    (100, 1.0, 10_000),
    (1000, 0.01, 1000),
    (1000, 0.01, 10_000),
    (1000, 0.1, 1000),
    (1000, 0.1, 10_000),
    (1000, 1.0, 10_000),
]
LEAK_RATE, REPEATS = 0.4, 3


def measure(units, density, rows):
    u = np.random.default_rng(0).uniform(-1, 1, (rows, 1))
    node = Node(units, lr=LEAK_RATE, sr=0.9, rc_connectivity=density, seed=0)
    node.initialize(u)
    reservoir = Reservoir.from_matrices(node.W, node.Win, leak_rate=LEAK_RATE)

    def ours(seed):
        return reservoir.states(u)[-1].copy()

    def theirs(seed):
        node.reset()
        return node.run(u)[-1].copy()

    ours(0)
    seconds, lasts = interleaved({"ours": ours, "reservoirpy": theirs}, REPEATS)
    gap = np.abs(lasts["ours"][0] - lasts["reservoirpy"][0]).max()
    ratio = seconds["reservoirpy"] / seconds["ours"]
    row(f"{units}, {density}, {rows}", *(1e3 * s for s in seconds.values()), ratio, float(gap))


def main():
    row("Units, density, rows", "ours, ms", "reservoirpy, ms", "Ratio (target 5)", "Difference")
    for shape in SHAPES:
        measure(*shape)
