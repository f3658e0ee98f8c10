"""A change of shape: an addition to each member's readout, which fades where the new rows end."""

from dataclasses import replace

import numpy as np

from esn_core import Array, Envelope, Member, Model, made_up_inputs, probe, with_readout
from studies._evaluation._later import settles, usual_warmup

from ._residuals import N_FOLDS, Residuals

_RIDGES = np.logspace(-6, 0, 7)  # of the features' variance
_DIRECTIONS = 80  # of a member's features, by variance: a ridge would silence the others anyway
_MADE_UP_ROWS = 2000
_CONSTANT = 1e-6  # a standard deviation below which a feature says nothing


def fit_readout(residuals: Residuals, model: Model) -> tuple[Model, Array] | None:
    """Return the model that fits the rest of the errors, and its errors on held-out rows.

    The model's own runs over made-up inputs stand in for the log that it came from: where they
    leave the new rows' region, the addition is held to zero. None if those runs diverge.
    """
    errors = residuals.of(model)
    made_up = _made_up(residuals, model)
    found = [_Features.of(residuals, model, member, made_up) for member in model.members]
    if len(features := [one for one in found if one is not None]) < len(found):
        return None
    spreads = residuals.later.model.scaling.spread / model.scaling.spread
    weights = residuals.weights(errors) ** 2
    weights /= np.maximum(weights.sum(axis=(0, 1)), 1e-300)
    fits = [one.fit(-np.nan_to_num(errors), weights, residuals.folds) for one in features]

    def with_fold(fold: int, ridges: np.ndarray) -> Model:
        members = []
        for member, one, fit in zip(model.members, features, fits, strict=True):
            chosen = fit[fold, np.arange(model.n_outputs), ridges]
            extra = spreads[model.n_inputs :, None] * chosen @ one.basis.T
            members.append(with_readout(member, extra))
        return replace(model, members=tuple(members))

    held_out = np.repeat(errors[..., None], len(_RIDGES), axis=-1)
    for one, fit, shares in zip(features, fits, model.shares, strict=True):
        for fold in range(N_FOLDS):
            rows = residuals.folds == fold
            held_out[:, rows] += shares[:, None] * np.inner(one.new[:, rows], fit[fold])
    ridges = np.nansum(weights[..., None] * held_out**2, axis=(0, 1)).argmin(axis=1)
    for fold in range(N_FOLDS):  # run, since the addition changes what a warm-up corrects
        rows = residuals.folds == fold
        errors[:, rows] = residuals.of(with_fold(fold, ridges))[:, rows]
    return with_fold(N_FOLDS, ridges), errors


def _made_up(residuals: Residuals, model: Model) -> tuple[Array, np.ndarray] | None:
    """Inputs over the model's range, and the rows at which they lie outside the new ones."""
    if not settles(model).all():  # a series has no inputs, and a batch's mean nothing out of order
        return None
    later, hold = residuals.later, usual_warmup(model, resumed=True)
    inputs = made_up_inputs(model, _MADE_UP_ROWS, max(hold, 2), np.random.default_rng(0))
    table = np.c_[inputs, np.full((len(inputs), model.n_outputs), np.nan)]
    if (outputs := model.free_runs(table, np.zeros(1, int), len(table))) is None:
        return None
    new = model.scaling.warp(np.c_[later.inputs, later.predict(model)][: residuals.end])
    region = Envelope.learn(new, np.ones(new.shape[1], bool))
    return inputs, region.distance(model.scaling.warp(np.c_[inputs, outputs[0]])) > 0


class _Features:
    """A member's [s, u, 1, w] in its main directions, of which the first is the constant.

    Attributes:
        new: Shape (ways, rows, directions).
        elsewhere: The mean square of the directions over the made-up rows, with 0 for those that
            lie among the new ones.
        basis: Takes [s, u, 1, w] to the directions.
    """

    def __init__(self, new: Array, made_up: Array, outside: np.ndarray, one: int) -> None:
        both = np.vstack([new[-1], made_up])
        mean, spread = both.mean(axis=0), both.std(axis=0)
        scales = (spread > _CONSTANT) / np.maximum(spread, _CONSTANT)
        standard = (both - mean) * scales
        axes = np.linalg.eigh(standard.T @ standard).eigenvectors[:, -_DIRECTIONS:]
        axes *= scales[:, None] / np.sqrt(max(int(np.count_nonzero(scales)), 1))
        axes[one] = -mean @ axes
        self.basis = np.c_[np.arange(len(axes)) == one, axes]
        self.new, far = new @ self.basis, made_up[outside] @ self.basis
        self.elsewhere = far.T @ far / max(len(made_up), 1)

    @classmethod
    def of(
        cls,
        residuals: Residuals,
        model: Model,
        member: Member,
        made_up: tuple[Array, np.ndarray] | None,
    ) -> "_Features | None":
        traced = probe(member, model.scaling)

        def padded(table: Array) -> Array:
            missing = len(traced.scaling.centre) - table.shape[1]
            return np.pad(table, [(0, 0), (0, missing)], constant_values=np.nan)

        new = residuals.outputs(traced, list(map(padded, residuals.later.tables)))
        far: Array | None = np.zeros((1, 0, traced.n_outputs))
        outside = np.zeros(0, bool)
        if made_up is not None:
            inputs, outside = made_up
            far = traced.free_runs(padded(inputs), np.zeros(1, int), len(inputs))
        if new is None or far is None:
            return None
        first, one = model.n_outputs, member.form.n_states + model.n_inputs
        return cls(new[..., first:], far[0, :, first:], outside, one)

    def fit(self, targets: Array, weights: Array, folds: np.ndarray) -> Array:
        """Shape (folds + 1, outputs, ridges, directions): without each fold, and then with all."""
        size = self.basis.shape[1]
        fits = np.empty((N_FOLDS + 1, targets.shape[-1], len(_RIDGES), size))
        flat, penalties = self.new.reshape(-1, size), _RIDGES[:, None, None] * np.eye(size)
        for fold, output in np.ndindex(fits.shape[:2]):
            weighted = flat.T * (weights[..., output] * (folds != fold)).ravel()
            curvature = weighted @ flat + self.elsewhere + penalties
            fits[fold, output] = np.linalg.solve(curvature, weighted @ targets[..., output].ravel())
        return fits
