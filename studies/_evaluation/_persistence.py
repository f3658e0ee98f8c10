"""How long errors last, which decides how much a log shows of the next one."""

import numpy as np

from esn_core import Array

_BLOCKS = 20
_FAR = 5  # blocks apart: a quarter of the log
_CHANCE = 2.0  # far blocks may differ this many times as much as neighbours, in squares, by chance


def wander(errors: Array) -> float:
    """The standard deviation that a random walk in one output's errors reaches over their span.

    Under drift, blocks that lie far apart differ more than neighbours do. Under noise, or a
    model's own faults, they do not.
    """
    known = errors[~np.isnan(errors)]
    if len(known) < _BLOCKS:
        return 0.0
    levels = np.array([np.median(block) for block in np.array_split(known, _BLOCKS)])
    first, second = np.triu_indices(_BLOCKS, _FAR)
    far, near = np.mean((levels[first] - levels[second]) ** 2), np.mean(np.diff(levels) ** 2)
    return float(np.sqrt(max(far - _CHANCE * near, 0) * _BLOCKS / np.mean(second - first)))
