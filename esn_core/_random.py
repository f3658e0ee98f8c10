"""Random weights that are a pure function of (seed, stream, unit).

So a reservoir with one more unit, link or lag keeps the weights that it had. Neighbouring
candidates in a search then differ by their settings, and as little as possible by luck.
"""

import numpy as np

from ._compiled import compiled
from ._types import Array, Indices

BIAS_STREAM = 0
_STREAMS_PER_COLUMN = 4096  # more than there can be lags


def tap_stream(column: int, lag: int) -> int:
    """The stream of the weights with which one lag of one signal drives the units."""
    return 1 + column * _STREAMS_PER_COLUMN + lag


@compiled
def uniform(seed: int, streams: Indices, count: int) -> Array:
    """Return (streams, count) numbers in [−1, 1), hashed with the SplitMix64 finaliser."""

    def mix(value: np.uint64, index: int) -> np.uint64:
        value += (np.uint64(index) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        return value ^ (value >> np.uint64(31))

    out = np.zeros((len(streams), count))
    for row in range(len(streams)):
        key = mix(mix(np.uint64(0), seed), streams[row])
        for unit in range(count):
            out[row, unit] = np.int64(mix(key, unit) >> np.uint64(11)) * 2.0**-52 - 1.0
    return out
