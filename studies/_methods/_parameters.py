"""The parameters of a search that are no settings of a network."""

import zlib
from collections.abc import Mapping
from typing import Any

SWITCHES = ("feedback", "integrate", "delay", "subspace", "accumulate")  # each is 0 or 1
WEIGHT = "input_weight_"  # followed by the input's number, from 1


def own_seed(seed: int, params: Mapping[str, Any]) -> int:
    """Random weights of its own for each trial, so that a search cannot fit itself to one draw."""
    return seed + zlib.crc32(" ".join(f"{params[k]:.6g}" for k in sorted(params)).encode())
