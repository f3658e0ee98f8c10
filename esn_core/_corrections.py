"""Changes to a fitted model that keep what it has learned, written against the general form."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ._form import GeneralForm
from ._form_member import FormMember
from ._member import MAX_SETTLE, Member
from ._model import Model
from ._saturation import UNBOUNDED
from ._scaling import Scaling
from ._types import Array


def rescaled(model: Model, shifts: Array, gains: Array, *, move_bounds: bool) -> Model:
    """Return the model for which gain · v + shift means what the scaled value v meant before.

    Args:
        shifts, gains: For each column, inputs first. Gains are positive.
        move_bounds: Whether an output saturates at a level that moves with it, as after a change
            in its sensor, or at the same level as before. No floor moves below zero.
    """
    old, outputs = model.scaling, slice(model.n_inputs, None)
    centre, spread = old.centre + shifts * old.spread, gains * old.spread
    scaling = replace(old, centre=centre, spread=spread)
    low, high = scaling.restore(old.apply(np.array([old.low, old.high])))
    scaling = replace(scaling, low=low, high=high)

    def bounded(member: Member) -> Member:
        if not (finite := np.abs(member.bounds.T) < UNBOUNDED).any():
            return member
        before = np.where(finite, member.bounds.T, 0.0)
        bounds = staying = (before - shifts[outputs]) / gains[outputs]
        if move_bounds:
            zero = -centre[outputs] / spread[outputs]
            at_zero = np.isclose(staying[0], zero, rtol=0, atol=1e-6)
            floor = np.where(staying[0] > zero, np.maximum(before[0], zero), before[0])
            bounds = np.array([np.where(at_zero, staying[0], floor), before[1]])
        return _with(member, bounds=np.where(finite, bounds, member.bounds.T).T)

    envelope, intervals = model.envelope, model.intervals
    if envelope is not None:
        directions = envelope.directions / gains
        moved = directions @ centre - envelope.directions @ old.centre
        envelope = type(envelope)(directions, envelope.low + moved, envelope.high + moved)
    if intervals is not None:
        sizes = ("widths", "drift", "ceiling", "extrapolation")
        wider: dict[str, Any] = {k: getattr(intervals, k) * gains[outputs] for k in sizes}
        intervals = replace(intervals, **wider)
    members = tuple(map(bounded, model.members))
    return replace(model, members=members, scaling=scaling, envelope=envelope, intervals=intervals)


def has_form(model: Model) -> bool:
    """Whether every member has the general form, which the functions below need."""
    try:
        return all(member.form for member in model.members)
    except ValueError:
        return False


def at_speed(member: Member, speed: float) -> Member:
    """Return the member whose state moves `speed` times as far in a step.

    Its steady states are the same, and so are its dead times.
    """
    form = member.form
    rates = np.where(_delays_an_input(form), 1.0, speed)
    faster, staying = sparse.diags_array(rates), sparse.diags_array(1 - rates, shape=form.A.shape)
    settle = min(int(form.cold_settle / min(speed, 1)), MAX_SETTLE)
    changed = replace(form, A=faster @ form.A + staying, K=faster @ form.K, cold_settle=settle)
    return FormMember(member.family, changed)


def with_readout(member: Member, extra: Array) -> Member:
    """Return the member that adds `extra` [s, u, 1, w] to its outputs.

    The addition is taken off again before they are fed back, so a free run is as stable as before.
    """
    form, added = member.form, sparse.csr_array(extra)
    fed = form.A[:, -form.n_outputs :] @ added
    fed.resize(form.A.shape)
    return FormMember(member.family, replace(form, C=form.C + added, A=form.A - fed))


def probe(member: Member, scaling: Scaling) -> Model:
    """Return a model with the member's [s, u, 1, w] as further outputs, which are not measured."""
    form, count = member.form, member.form.C.shape[1]

    def widened(matrix: Any, *places: int) -> Any:
        """With empty columns for the further outputs, at each of these places."""
        pieces, gap = [], sparse.csr_array((matrix.shape[0], count))
        for begin, end in zip((0, *places), places, strict=False):
            pieces += [matrix[:, begin:end], gap]
        return sparse.hstack([*pieces, matrix[:, places[-1] :]])

    free, nothing = np.tile([-UNBOUNDED, UNBOUNDED], (count, 1)), np.zeros(count)
    measured = form.n_inputs + form.n_outputs
    wide = replace(
        form,
        C=sparse.vstack([form.C, sparse.eye_array(count)]),
        guess=widened(form.guess, measured, measured + form.n_outputs),
        **{k: widened(m := getattr(form, k), m.shape[1]) for k in ("A", "K", "finish")},
        **{k: np.r_[getattr(form, k), free] for k in ("bounds", "limits")},
        **{k: np.r_[getattr(form, k), nothing] for k in ("integrates", "anchors")},
    )
    plain = {k: np.r_[getattr(scaling, k), nothing] for k in ("centre", "low", "high", "knee")}
    spread = np.r_[scaling.spread, np.ones(count)]
    return Model.of(FormMember(member.family, wide), Scaling(spread=spread, **plain))


def _with(member: Any, **changes: Any) -> Member:
    if isinstance(member, FormMember):
        return replace(member, general=replace(member.general, **changes))
    return replace(member, **changes)


def _delays_an_input(form: GeneralForm) -> np.ndarray:
    """Whether each state is a copy of an input, or of such a copy."""
    n, matrix = form.n_states, form.A
    single = np.flatnonzero(np.diff(matrix.indptr) == 1)
    copies = single[matrix.data[matrix.indptr[single]] == 1]
    sources, found = matrix.indices[matrix.indptr[copies]], np.zeros(matrix.shape[1], bool)
    found[n : n + form.n_inputs] = True
    while (found[sources] & ~found[copies]).any():
        found[copies] = found[sources]
    return found[:n]
