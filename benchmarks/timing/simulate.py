"""`simulate` for a million steps in one call, and one step at a time."""

import numpy as np

from esn_core import ESN

from .common import interleaved, rclib_network, reservoirpy_network, row

CALLS, PEER_STEPS = 2000, 50_000


def measure(units, steps):
    u = np.random.default_rng(0).uniform(-1, 1, (steps, 1))
    x, y = u[:2000], np.tanh(u[:2000] + np.roll(u[:2000], 1))
    esn = ESN(n_units=units, ridge=1e-4, feedback_scale=0).fit(x, y)
    peer = rclib_network(x, y, units=units, links=10, seed=0)
    reservoir, readout = reservoirpy_network(x, y, units=units, links=10, seed=0)
    rows = [u[k : k + 1] for k in range(CALLS)]

    def stepwise(seed):
        state = None
        for one in rows:
            state = esn.simulate(one, state=state).state

    def peer_stepwise(seed):
        for one in rows:
            peer.predict_online(one)

    # The peers keep every state, so they are given the rows in pieces that fit in memory.
    pieces = np.array_split(u, steps // PEER_STEPS)
    long = {
        "ours": lambda seed: len(esn.simulate(u).outputs),
        "rclib": lambda seed: [
            len(peer.predict(p, reset_state_before_predict=False)) for p in pieces
        ],
        "reservoirpy": lambda seed: len(readout.run(reservoir.run(pieces[0]))),
    }
    whole, _ = interleaved(long, 1)
    whole["reservoirpy"] *= len(pieces)
    single, _ = interleaved({"ours": stepwise, "rclib": peer_stepwise}, 9)
    ratio = min(whole["rclib"], whole["reservoirpy"]) / whole["ours"]
    row(units, *whole.values(), ratio, *(1e6 * s / CALLS for s in single.values()))


def main():
    row(
        "Units",
        "A million steps: ours, s",
        "rclib",
        "reservoirpy",
        "Ratio",
        "One step: ours, µs",
        "rclib",
    )
    for units in (100, 1000):
        measure(units, 1_000_000)
