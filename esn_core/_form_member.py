"""A member that is held as its general form: a trained network, or a state-space model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from ._form_kernels import PackedForm
from ._member import MAX_SETTLE, Family, Member
from ._types import Array

if TYPE_CHECKING:
    from ._form import GeneralForm

_PLAIN = ("bounds", "limits", "integrates", "anchors")
_COUNTS = ("settle", "cold_settle")


@dataclass(frozen=True, eq=False)
class FormMember(Member):
    """Any general form, run by the sparse kernel."""

    layout = "form"
    family: Family
    general: "GeneralForm"

    @property
    def form(self) -> "GeneralForm":
        return self.general

    @cached_property
    def kernel(self) -> PackedForm:
        return PackedForm.of(self.general)

    @property
    def integrates(self) -> Array:  # type: ignore[override]
        return self.general.integrates

    @property
    def bounds(self) -> Array:  # type: ignore[override]
        return self.general.bounds

    @property
    def limits(self) -> Array:  # type: ignore[override]
        return self.general.limits

    @property
    def cold_settle(self) -> int:  # type: ignore[override]
        return self.general.cold_settle

    def with_cold_settle(self, steps: int) -> Self:
        return replace(self, general=replace(self.general, cold_settle=steps))

    @property
    def n_units(self) -> int:
        return self.general.n_units

    @property
    def n_weights(self) -> int:
        """Entries of ±1 only copy a signal, as in a delay line, and are not counted."""
        form = self.general
        return sum(int((np.abs(matrix.data) != 1).sum()) for matrix in (form.P, form.C, form.A))

    def arrays(self) -> dict[str, np.ndarray]:
        from ._form import MATRICES

        arrays = {name: np.asarray(getattr(self.general, name)) for name in _PLAIN + _COUNTS}
        for name in MATRICES:
            matrix = getattr(self.general, name).tocoo()
            arrays[f"{name}.shape"] = np.array(matrix.shape, np.int64)
            arrays[f"{name}.places"] = np.array([matrix.row, matrix.col], np.int64)
            arrays[f"{name}.values"] = matrix.data
        return arrays

    @classmethod
    def from_arrays(cls, family: Family, arrays: Mapping[str, np.ndarray]) -> Self:
        from scipy.sparse import coo_array

        from ._form import MATRICES, GeneralForm

        values: dict = {name: np.array(arrays[name], float) for name in _PLAIN}
        values |= {name: int(arrays[name].item()) for name in _COUNTS}
        for name in MATRICES:
            shape, places = arrays[f"{name}.shape"].tolist(), tuple(arrays[f"{name}.places"])
            values[name] = coo_array((arrays[f"{name}.values"], places), shape=tuple(shape))
        return cls(family, GeneralForm(**values))

    def is_consistent(self, n_inputs: int, n_outputs: int) -> bool:
        form = self.general
        n, units, first = form.n_states, form.n_units, n_inputs + 2 * n_outputs + 1
        matrices = [
            (form.P, (units, n + n_inputs + 1)),
            (form.C, (n_outputs, n + n_inputs + 1 + units)),
            (form.A, (n, n + n_inputs + 1 + units + n_outputs)),
            (form.K, (n, n_outputs)),
            (form.guess, (n, first)),
            (form.finish, (n, n + n_outputs)),
        ]
        plain = [form.bounds, form.limits, form.integrates, form.anchors]
        return (
            all(m.shape == shape and np.isfinite(m.data).all() for m, shape in matrices)
            and [array.shape for array in plain] == [(n_outputs, 2)] * 2 + [(n_outputs,)] * 2
            and all(np.isfinite(array).all() for array in plain)
            and all(0 <= steps <= MAX_SETTLE for steps in (form.settle, form.cold_settle))
        )
