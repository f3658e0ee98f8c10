"""How an average goes on without some of its members."""

import numpy as np

from .._types import Array


def among(shares: Array, present: np.ndarray) -> tuple[Array, np.ndarray]:
    """Share each output out among the members that are present, as `Model.simulate` does.

    Args:
        shares: Shape (members, outputs).
        present: Shape (members, ...).

    Returns:
        The shares, shape (members, ..., outputs), and whether more than half of every output's
        are present, shape (...). Where not, the shares are left as they were.
    """
    whole = np.expand_dims(shares, tuple(range(1, present.ndim)))
    left = whole * present[..., None]
    total = left.sum(axis=0)
    enough = (total > 0.5).all(axis=-1)
    return np.where(enough[..., None], left / np.maximum(total, 0.5), whole), enough
