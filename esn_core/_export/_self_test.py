"""The program that checks the exported C on the machine that will run it."""

from dataclasses import replace

import numpy as np

from .._form_member import FormMember
from .._made_up import made_up_inputs
from .._model import Model
from .._types import Array
from ._c import CSource

_ROWS, _LONGEST_HOLD = 40, 8  # in each of the two runs
_NOISE, _MISSING = 0.05, 0.3  # of the made-up measurements: in spreads, and as a share of them
_LEAST_TOLERANCE = {"double": 1e-9, "float": 1e-4}
_MARGIN = 30  # over the effect of rounding each weight once, since every sum is rounded too
_MOST_ROUNDING = 0.01  # of the spread: beyond it, float computes another model


class SelfTest:
    """Made-up rows and their outputs. The tolerance follows how much this model feels rounding."""

    def __init__(self, source: CSource) -> None:
        model, rng = source.model, np.random.default_rng(0)
        scaling, n_in = model.scaling, model.n_inputs
        inputs = made_up_inputs(model, _ROWS, _LONGEST_HOLD, rng)
        unmeasured = np.full((_ROWS, model.n_outputs), np.nan)
        noise = _NOISE * scaling.spread[n_in:] * rng.standard_normal(unmeasured.shape)
        measured = scaling.unwarp(scaling.warp(_outputs(model, inputs, [unmeasured])) + noise)
        measured[1:][rng.random(measured[1:].shape) < _MISSING] = np.nan
        runs = [unmeasured, measured]
        expected = _outputs(model, inputs, runs)

        spreads = np.ptp(scaling.restore(np.outer([-0.5, 0.5], np.ones(model.n_outputs))), axis=0)
        precision = float(np.finfo(source.dtype).eps)
        moved = _outputs(_jostled(model, precision, rng), inputs, runs) - expected
        rounding = float(np.max((abs(moved) + precision * abs(expected)) / spreads))
        if source.real == "float" and not rounding <= _MOST_ROUNDING:
            raise ValueError(
                f"Rounding to float would move this model's outputs by {rounding:.2g} times their "
                "spread; export it in double."
            )
        self.note = f"Rounding moves the outputs by about {rounding:.0e} of their spread."
        text = source.fill(
            "self_test.c",
            rows_per_run=_ROWS,
            tolerance=f"{max(_MARGIN * rounding, _LEAST_TOLERANCE[source.real]):.1e}",
            spreads=source.numbers(spreads),
            rows=source.table(np.c_[np.vstack([inputs, inputs]), np.vstack(runs), expected]),
        )
        self.files = {f"{source.name}_test.c": text}


def _outputs(model: Model, inputs: Array, runs: list[Array]) -> Array:
    outputs = [model.simulate(inputs, warmup=measured, warn=False).outputs for measured in runs]
    return np.concatenate(outputs).reshape(-1, model.n_outputs)


def _jostled(model: Model, precision: float, rng: np.random.Generator) -> Model:
    """The model with each weight off by about as much as rounding moves it."""
    members = []
    for member in model.members:
        matrices = {name: getattr(member.form, name).copy() for name in ("P", "C", "A")}
        for matrix in matrices.values():
            shifts = rng.uniform(-precision, precision, matrix.nnz)
            matrix.data *= np.where(abs(matrix.data) == 1, 1, 1 + shifts)
        members.append(FormMember(member.family, replace(member.form, **matrices)))
    return replace(model, members=tuple(members))
