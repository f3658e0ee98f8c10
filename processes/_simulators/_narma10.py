"""NARMA-10, the usual test of a reservoir's memory and nonlinearity."""

import numpy as np

from ._process import Array, Process

ORDER = 10
LARGEST_INPUT = 0.5
TRANSIENT = 200  # rows in which the start from zero is forgotten
# Above this level the recursion can run off to infinity. Below it, a small input keeps it there.
CEILING = 1.0


def _run(rng: np.random.Generator, samples: int) -> tuple[Array, Array]:
    draws, redraws = rng.spawn(2)
    u = [0.0] * ORDER + draws.uniform(0, LARGEST_INPUT, TRANSIENT + samples).tolist()
    y = [0.0] * ORDER
    for t in range(ORDER, len(u)):
        undriven = 0.3 * y[-1] + 0.05 * y[-1] * sum(y[-ORDER:]) + 0.1
        while (value := undriven + 1.5 * u[t] * u[t - ORDER + 1]) > CEILING:
            u[t] = redraws.uniform(0, LARGEST_INPUT)
        y.append(value)
    return np.array(u[-samples:])[:, None], np.array(y[-samples:])[:, None]


DECLARED = (
    Process(
        name="narma10",
        description="The tenth-order NARMA recursion, driven by uniform noise",
        inputs=("u",),
        outputs=("y",),
        run=_run,
        samples=5000,
    ),
)
