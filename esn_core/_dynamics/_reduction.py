"""The smallest linear model that answers steps as an average of members does.

Each member is balanced (Moore, 1981) and loses the states that do nothing. The sum of them is
balanced again, and cut to the first order that passes. Integrators are set aside, and kept whole.
"""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag

from .._mixture import Mixture
from .._types import Array
from ._arguments import as_point, need_inputs
from ._log import sample_time
from ._steady import at_rest
from ._system import System

TOLERANCE = 0.01  # of the largest value of each step response
_WEAKEST = 1e-3  # of an output's strongest response: a weaker one is held to 1 % of that much
_RAMP = 10  # rows: a ramp has no largest value, and 1 % of so many is a tenth of a row's shift
_IDLE = 1e-9  # a Hankel singular value, over the largest, whose state does nothing
_ROUNDING = 1e-13  # likewise, for the factor of a Gramian
_DOUBLINGS = 40  # a Gramian's sum then covers 2^40 rows
_DIED_AWAY = 1e-9  # the largest entry of a power of A that adds nothing more to that sum


class LinearModel(NamedTuple):
    """x[t+1] = A x[t] + B u[t] and y[t] = C x[t] + D u[t], with `dt` between rows.

    u and y are deviations from a steady state, in the data's units. `dt` is in the log's time
    unit, or 1 if it has none.
    """

    A: Array
    B: Array
    C: Array
    D: Array
    dt: float

    def frequency_response(self, frequencies: Array) -> np.ndarray:
        """Complex gains, shape (frequencies, outputs, inputs), at radians per unit of time."""
        points, identity = np.exp(1j * self.dt * np.asarray(frequencies)), np.eye(len(self.A))
        return (
            np.array([self.C @ np.linalg.solve(z * identity - self.A, self.B) for z in points])
            + self.D
        )


def linearize(model: Mixture, inputs: Any) -> LinearModel:
    """See `Model.linearize`."""
    return linearize_at_rest(model, as_point(model, inputs))[0]


def linearize_at_rest(model: Mixture, point: Array) -> tuple[LinearModel, Array]:
    """The linear model at an operating point, and the outputs that it deviates from."""
    need_inputs(model, "linearise")
    steady = at_rest(model, point)
    small = _reduced(steady.systems(0), model.integrates)
    into, out = model.scaling.spread[: model.n_inputs], steady.output_scales[0][:, None]
    matrices = small.A, small.B / into, out * small.C, out * small.D / into
    return LinearModel(*matrices, sample_time(model)), steady.levels[0]


def _reduced(members: Sequence[tuple[Array, System]], integrates: np.ndarray) -> System:
    slope = sum(shares[:, None] * one.slope for shares, one in members) * integrates[:, None]
    parts = [
        _balanced(
            System(one.parts.A, one.parts.B, shares[:, None] * one.C, shares[:, None] * one.D)
        )
        for shares, one in members
    ]
    whole = System(
        block_diag(*(part.A for part in parts)),
        np.vstack([part.B for part in parts]),
        np.hstack([part.C for part in parts]),
        np.sum([part.D for part in parts], axis=0),
    )
    small = _least(whole, _RAMP * np.abs(slope))
    left, sizes, right = np.linalg.svd(slope, full_matrices=False)
    count = int((sizes > _IDLE * sizes[0]).sum())
    return System(
        block_diag(small.A, np.eye(count)),
        np.vstack([small.B, sizes[:count, None] * right[:count]]),
        np.hstack([small.C, left[:, :count]]),
        small.D,
    )


def _least(whole: System, floor: Array) -> System:
    """The first cut that keeps every step response. None counts as smaller than its `floor`."""
    gain, pieces = whole.gain, list(whole.transient())
    peaks = np.maximum(np.abs(gain - np.concatenate(pieces)).max(axis=0), floor)
    strongest = peaks.max(axis=1, keepdims=True)
    strongest[strongest == 0] = 1.0
    allowed = TOLERANCE * np.maximum(peaks, _WEAKEST * strongest)
    # Balancing weighs all responses alike, so each output and input is first brought to one size.
    into = (allowed / strongest).max(axis=0)
    even = _balanced(System(whole.A, whole.B / into, whole.C / strongest, whole.D))
    balanced = System(even.A, even.B * into, even.C * strongest, whole.D)

    def passes(cut: System) -> bool:
        offset, pairs = cut.gain - gain, zip_longest(pieces, cut.transient(), fillvalue=0.0)
        return all((np.abs(offset + ours - its) <= allowed).all() for ours, its in pairs)

    cuts = (cut for order in range(len(balanced.A)) for cut in _cuts(balanced, order))
    return next(filter(passes, cuts), balanced)


def _cuts(system: System, order: int) -> tuple[System, System]:
    """Keep the leading states. The others are at rest, which keeps the gains, or else are gone."""
    A, B, C, D = system.A, system.B, system.C, system.D
    kept, cut = slice(order), slice(order, None)
    rest = np.linalg.solve(np.eye(len(A) - order) - A[cut, cut], np.hstack([A[cut, kept], B[cut]]))
    by_state, by_input = np.hsplit(rest, [order])
    resting = System(
        A[kept, kept] + A[kept, cut] @ by_state,
        B[kept] + A[kept, cut] @ by_input,
        C[:, kept] + C[:, cut] @ by_state,
        D + C[:, cut] @ by_input,
    )
    return resting, System(A[kept, kept], B[kept], C[:, kept], D)


def _balanced(system: System) -> System:
    """The same stable system, with its states in order of importance and the idle ones gone."""
    reach, sight, power = system.B, system.C.T, system.A
    for _ in range(_DOUBLINGS):  # Smith's iteration, on the factors of the two Gramians
        if np.abs(power).max(initial=0) < _DIED_AWAY:
            break
        reach = _narrowed(np.hstack([reach, power @ reach]))
        sight = _narrowed(np.hstack([sight, power.T @ sight]))
        power = power @ power
        power[np.abs(power) < _ROUNDING**4] = 0.0  # subnormal numbers multiply slowly
    left, values, right = np.linalg.svd(sight.T @ reach, full_matrices=False)
    kept = values > _IDLE * values.max(initial=0)
    to_old = reach @ right[kept].T / np.sqrt(values[kept])
    to_new = (sight @ left[:, kept] / np.sqrt(values[kept])).T
    return System(to_new @ system.A @ to_old, to_new @ system.B, system.C @ to_old, system.D)


def _narrowed(factor: Array) -> Array:
    """A matrix with fewer columns, and the same product with its transpose."""
    vectors, values, _ = np.linalg.svd(factor, full_matrices=False)
    kept = values > _ROUNDING * values.max(initial=0)
    return vectors[:, kept] * values[kept]
