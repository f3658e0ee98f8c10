"""Planned inputs, run from one state: many at once, or one with its derivatives."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np

from .._form_kernels import PackedForm
from .._mixture import Mixture
from .._run import DivergenceWarning, State
from .._types import Array
from . import _lanes
from ._arguments import as_plans, need_inputs
from ._shares import among

MAX_NUMBERS = 250_000_000  # in a result: 2 GB


class Planner:
    """Holds a model's members as the lanes need them, since packing costs more than a plan."""

    def __init__(self, model: Mixture) -> None:
        need_inputs(model, "plan")
        self._model = model
        self._nets = [PackedForm.of(member.form) for member in model.members]
        self._shares = list(model.shares.copy()[:, None, None])

    def rollout(self, given: Any, state: State) -> Array:
        """See `Model.rollout`."""
        plans = as_plans(self._model, given)
        shape = (len(plans), plans.shape[1], self._model.n_outputs)
        return self._model.scaling.unwarp(self._mixed(_lanes.rollouts, plans, state, shape))

    def jacobian(self, plan: Array, state: State) -> Array:
        """See `Model.jacobian`."""
        scaling, n_out = self._model.scaling, self._model.n_outputs
        found = self._mixed(_lanes.tangents, plan[None], state, (len(plan), n_out, 1 + plan.size))
        slopes = found[:, :, 1:]
        if scaling.warps:
            slopes = slopes * scaling.unwarp_slope(found[:, :, 0])[:, :, None]
        return slopes.reshape(len(plan), n_out, *plan.shape)

    def _mixed(self, kernel: Any, plans: Array, state: State, shape: tuple[int, int, int]) -> Array:
        """The members' average. If any has diverged, they all run again with new shares."""
        if shape[0] * shape[1] * shape[2] > MAX_NUMBERS:
            raise ValueError(
                f"The result would hold over {MAX_NUMBERS:,} numbers; plan fewer rows at a time."
            )
        run, scaling = _entry_point(kernel), self._model.scaling.packed
        count, rows, _ = plans.shape
        lost = np.empty((len(self._nets), count), np.int64)
        lost.fill(rows)

        def mix(shares: Any) -> tuple[Array, bool]:
            out, diverged = np.zeros(shape), False
            for k, net in enumerate(self._nets):
                before = state.members[k]
                diverged |= run(
                    net, scaling, before, not state.rows, plans, shares[k], out, lost[k]
                )
            return out, diverged

        out, diverged = mix(self._shares)
        if not (diverged or state.lost):
            return out
        lost[list(state.lost)] = 0
        shares, enough = among(self._model.shares, np.arange(rows) < lost[:, :, None])
        if not enough.all():
            plan, row = np.argwhere(~enough)[0]
            message = (
                f"{(~enough).any(axis=1).sum()} of {count} plans diverged and were held at a "
                f"limit, first plan {plan} at row {row} (from 0); do not trust them from there."
            )
            warnings.warn(message, DivergenceWarning, stacklevel=4)
        return mix(np.ascontiguousarray(shares))[0]


@cache
def _entry_point(kernel: Any) -> Callable[..., bool]:
    """The compiled function without numba's dispatch, which costs as much as a small plan."""
    places, row, table, cube = np.zeros(1, np.uint32), *(np.zeros((1,) * n) for n in (1, 2, 3))
    net = PackedForm(0, 0, 0, 0, places, places, row, table)
    arguments = (net, table, row, True, cube, cube, cube, np.zeros(1, np.int64))
    return kernel.compile(tuple(map(numba.typeof, arguments)))
