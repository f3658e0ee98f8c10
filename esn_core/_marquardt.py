"""Levenberg-Marquardt, for any sum of squares."""

from collections.abc import Callable, Iterator

import numpy as np

from ._lapack import solve_positive
from ._types import Array

_MOST_DAMPING = 1e6  # of the mean curvature
_LEAST_DAMPING = 1e-15  # any less is lost in rounding


def marquardt(
    weights: Array,
    cost: Callable[[Array], float],
    normal: Callable[[Array], tuple[Array, Array]],
    scales: Array | None = None,
    first_damping: float = 1e-3,
) -> Iterator[tuple[Array, float]]:
    """Yield ever better weights with their cost, until no step lowers it. The caller stops early.

    Each step solves (JᵀJ + μ / scales²) δ = −Jᵀe. The damping μ follows how well the last step
    kept its promise (Nielsen, 1999).

    Args:
        weights: Where to start.
        cost: Gives ½ eᵀe. A step to where it is infinite or NaN is refused.
        normal: Gives JᵀJ and Jᵀe. It is called with the weights that `cost` saw last.
        scales: Per weight, the size of a change that matters; by default 1.
        first_damping: Of the mean curvature. Weights that are nearly right need far less.

    Example:
        >>> cost = lambda x: float((x[0] ** 2 - 2) ** 2 / 2)
        >>> normal = lambda x: (np.array([4 * x**2]), 2 * x * (x**2 - 2))
        >>> *_, (root, _) = marquardt(np.ones(1), cost, normal)
        >>> print(root.round(9))
        [1.41421356]
    """
    scales = np.ones(len(weights)) if scales is None else scales
    outer, now, damping = np.outer(scales, scales), cost(weights), None
    while np.isfinite(now):
        curvature, gradient = normal(weights)
        curvature, gradient, growth = curvature * outer, gradient * scales, 2.0
        typical = curvature.diagonal().mean()
        damping = max(damping or first_damping * typical, _LEAST_DAMPING * typical)
        while True:
            if not 0 < damping <= _MOST_DAMPING * typical < np.inf:
                return
            damped = np.array(curvature, float, order="C")
            damped.flat[:: len(damped) + 1] += damping
            step = solve_positive(damped.T, -gradient)
            if step is not None and (then := cost(moved := weights + step * scales)) < now:
                break
            damping, growth = damping * growth, 2 * growth
        kept = min((now - then) / max(step @ (damping * step - gradient) / 2, 1e-300), 1.0)
        damping *= max(1 / 3, 1 - (2 * kept - 1) ** 3)
        weights, now = moved, then
        yield weights, now
