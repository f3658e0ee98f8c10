"""Descending on all of a network's weights, by its free-run error."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack

from .._marquardt import marquardt
from .._persistence import independent_count
from .._types import Array, Mapper
from ._kernels import Rows
from ._network import Network, Stretch
from ._settings import TrainedSettings

_PATIENCE, _TOLERANCE = 10, 0.005  # stop once this many steps lowered the MSE by under this share
_PLATEAU = 0.1  # of the steps allowed: a long training waits longer for a plateau to end
_MILD = 0.1  # the decay of weights into units and of a linear model's inputs, beside the rest
_SETTLINGS = 2  # the longest record spans at least this many of the slowest time constant
_COLD_DAMPING, _WARM_DAMPING = 1e-3, 1e-9  # to begin with; warm weights were trained before
_FLOOR = 1e-20  # of an MSE on the scaled signals
_MOST_ERRORS = 2**15  # that their persistence is taken from


def descend(
    net: Network,
    linear: Array | None,
    rows: Rows,
    settings: TrainedSettings,
    steps: int,
    *,
    warm: bool = False,
    only_starts: bool = False,
    mapper: Mapper = map,
) -> tuple[Network, bool]:
    """Minimise Σ cells · log(MSE) over the outputs, plus penalties.

    So each output counts by its own precision, and the weights' decay gives way as the fit
    improves. A linear model is held stable. A network's linear part decays towards the M of the
    `linear` model that it grew from, which is what it falls back on far from the data.

    Returns the network, and whether it stopped improving within the steps.
    """
    cells = (rows.fitted[:, None] & ~np.isnan(rows.outputs)).sum(axis=0)
    scales, decays = _scales_and_decays(net, rows, settings)
    usual = np.zeros(len(scales))
    if linear is not None:
        net.shaped(usual).M[:, : linear.shape[1]] = linear
    if only_starts:
        scales[: -net.G.size] = 0.0
    gap = _SETTLINGS / max(np.diff(rows.begins).max(), 4 * _SETTLINGS)
    slowest, stiffness, mse = 1 - gap, np.sqrt(cells.sum()) / gap, np.ones(len(cells))
    excess, stretches = np.zeros(net.n_states), list[Stretch]()  # like `mse`, of the latest cost

    def cost(weights: Array) -> float:
        if not np.isfinite(weights).all():
            return np.inf
        moved = net.shaped(weights)
        squares, stretches[:] = moved.run(rows)
        mse[:] = squares / np.maximum(cells, 1) + _FLOOR
        if linear is None:
            excess[:] = stiffness * np.maximum(
                np.hypot(*lapack.dgeev(moved.A, 0, 0)[:2]) - slowest, 0
            )
        return float(cells @ np.log(mse) + decays @ (weights - usual) ** 2 + excess @ excess) / 2

    def normal(weights: Array) -> tuple[Array, Array]:
        moved = net.shaped(weights)
        curvature, gradient = moved.normal(rows, stretches, mse**-0.5, cells.sum(), mapper)
        for radius, slope in _slow_poles(moved, slowest) if excess.any() else ():
            curvature += stiffness**2 * np.outer(slope, slope)
            gradient += stiffness**2 * (radius - slowest) * slope
        return curvature + np.diag(decays), gradient + decays * (weights - usual)

    patience = max(_PATIENCE, round(_PLATEAU * steps))
    best, costs = net.flat(), list[float]()
    for weights, now in marquardt(
        best, cost, normal, scales, _WARM_DAMPING if warm else _COLD_DAMPING
    ):
        best = weights
        costs.append(now)
        if len(costs) > patience and costs[-patience] - now < _TOLERANCE * cells.sum() / 2:
            break
        if len(costs) >= steps:
            return net.shaped(best), False
    return net.shaped(best), True


def _slow_poles(net: Network, slowest: float) -> Iterator[tuple[float, Array]]:
    """The radius of each pole of the linear part beyond `slowest`, and its slope by the weights."""
    poles, right = np.linalg.eig(net.A)
    for k in np.flatnonzero(np.abs(poles) > slowest):
        slope, left = np.zeros(len(net.flat())), np.linalg.pinv(right)[k]
        net.shaped(slope).A[:] = (np.outer(left, right[:, k]) * abs(poles[k]) / poles[k]).real
        yield abs(poles[k]), slope


def _scales_and_decays(net: Network, rows: Rows, settings: TrainedSettings) -> tuple[Array, Array]:
    """Per weight, the size of a change that matters, and the penalty on its square.

    A weight into a slow state or an integrator acts over many rows, so it is measured against how
    far that moves in a row.
    """
    n, n_v, (z, errors) = net.n_states, net.P.shape[1], net.trace(rows)
    moves = z @ net.M.T
    moves[:, :n] -= z[:, :n]
    speeds = np.sqrt(np.mean(moves**2, axis=0)).clip(1e-6, 1)
    speeds[n:] = np.where(rows.integrates, speeds[n:], 1.0)
    scales, decays = net.shaped(np.ones(size := len(net.flat()))), net.shaped(np.zeros(size))
    scales.P[:], scales.M[:] = settings.steepness, speeds[:, None]
    decays.P[:] = decays.M[:, n : n_v - 1] = _MILD * settings.decay
    if len(net.P):
        decays.M[:, : n_v - 1] = settings.decay
    decays.M[:, n_v:], decays.G[:] = settings.decay, 1.0
    return scales.flat(), _persistence(errors[rows.fitted]) * decays.flat() / scales.flat() ** 2


def _persistence(errors: Array) -> float:
    """How many errors in a row are worth one independent error, over the outputs."""
    known = [column[~np.isnan(column)][:_MOST_ERRORS] for column in errors.T]
    counts = [len(one) / independent_count(one - one.mean()) for one in known if len(one)]
    return float(np.exp(np.log(counts).mean())) if counts else 1.0
