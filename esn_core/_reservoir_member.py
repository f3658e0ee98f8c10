"""A member whose readout alone is fitted: an echo state network, or with no units, ARX."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from ._layout import in_blocks
from ._member import MAX_SETTLE, Family, Member
from ._reservoir import Reservoir
from ._reservoir_kernels import (
    INCREMENT,
    LEVEL,
    SQUASHED,
    PackedMatrix,
    PackedReservoir,
    PackedSingle,
)
from ._settings import MAX_UNITS
from ._simd import WIDTH
from ._types import Array, Indices

if TYPE_CHECKING:
    from ._form import GeneralForm

# What the model file holds, beside the reservoir's offsets and weights.
_FLOATS = ("gain", "leak_rate", "tap_gains", "drive", "readout", "integrates", "limits", "bounds")
_STORED = {
    **dict.fromkeys((*_FLOATS, "tracking", "initial"), np.float64),
    **dict.fromkeys(("taps", "settle", "cold_settle"), np.int64),
}


def depth_of(taps: Indices) -> int:
    """How many past rows the taps reach back over; at least the one that an integrator needs."""
    return max([1, *(lag + (kind == INCREMENT) for _, lag, kind in taps.tolist())])


def _padded(readout: Array, n_units: int) -> Array:
    """A readout with zeros for the units that fill the last block."""
    zeros = np.zeros((len(readout), -n_units % WIDTH))
    return np.ascontiguousarray(
        np.concatenate([readout[:, :n_units], zeros, readout[:, n_units:]], 1)
    )


@dataclass(frozen=True, eq=False)
class ReservoirMember(Member):
    """The weights of one network, which works on scaled signals s = [u, y]::

        z[t] = tap_gains · (s[t − lag, column] for each tap)
        x[t] = (1 − a) x[t−1] + a tanh(gain W x[t−1] + driveᵀ [1, z[t]])
        y[t] = readout [x[t], 1, z[t]] + integrates · y[t−1] + offset

    Attributes:
        gain: The factor that brings the reservoir to the chosen spectral radius.
        taps: Shape (taps, 3): column, lag and kind. Kind 0 reads the signal, 1 its change since
            the row before, 2 its tanh.
        drive: Shape (1 + taps, units).
        readout: Shape (outputs, units + 1 + taps).
        tracking: After a measured row, offset += tracking · (measured − predicted); y is fed back
            without it. For an output that integrates, the level moves by that much instead, or
            with 0 takes the measurement.
        settle, cold_settle: As in `GeneralForm`.
        initial: The state that a run starts from: x, the offsets, and the past rows of s.
    """

    layout = "reservoir"
    family: Family
    reservoir: Reservoir
    gain: float
    leak_rate: float
    taps: Indices
    tap_gains: Array
    drive: Array
    readout: Array
    integrates: Array
    limits: Array
    bounds: Array
    tracking: float
    settle: int
    cold_settle: int
    initial: Array

    @property
    def n_units(self) -> int:
        return self.reservoir.n_units

    @property
    def n_weights(self) -> int:
        return int(sum((w != 0).sum() for w in (self.reservoir.weights, self.drive, self.readout)))

    def with_cold_settle(self, steps: int) -> Self:
        return replace(self, cold_settle=steps)

    def kernel_with(self, readout: Array, *, single: bool = False) -> PackedReservoir:
        """Return the kernel with another readout. The fixed weights are not packed again."""
        kernel = self.single_kernel if single else self.kernel
        return kernel._replace(readout=_padded(readout, self.n_units))

    def fitted(self, readout: Array, kernel: PackedReservoir, initial: Array) -> Self:
        """Return the network with this readout, for which `kernel_with` gave the kernel."""
        member = replace(self, readout=readout, initial=initial)
        vars(member)["kernel"] = kernel._replace(initial=initial.copy())
        return member

    @cached_property
    def form(self) -> "GeneralForm":
        from ._reservoir_form import general_form

        return general_form(self)

    @cached_property
    def kernel(self) -> PackedReservoir:
        kind = PackedReservoir if self.reservoir.on_diagonals else PackedMatrix
        return kind(
            self.n_units,
            depth_of(self.taps),
            int(self.settle),
            int(self.cold_settle),
            float(self.leak_rate),
            float(self.gain),
            float(self.tracking),
            *self.reservoir.packed,
            np.array(self.taps, np.int64, order="C"),
            np.array(self.tap_gains, float),
            in_blocks(self.drive),
            _padded(self.readout, self.n_units),
            np.concatenate([self.integrates[:, None], self.limits, self.bounds], axis=1).copy(),
            np.array(self.initial, float),
        )

    @cached_property
    def single_kernel(self) -> PackedSingle:
        """The kernel with its units in single precision. The links must lie on diagonals."""
        return PackedSingle(*self.kernel._replace(drive=self.kernel.drive.astype(np.float32)))

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            "offsets": np.asarray(self.reservoir.offsets, np.int64),
            "weights": self.reservoir.weights,
            **{name: np.asarray(getattr(self, name), kind) for name, kind in _STORED.items()},
        }

    @classmethod
    def from_arrays(cls, family: Family, arrays: Mapping[str, np.ndarray]) -> Self:
        offsets = np.array(arrays["offsets"], np.int64)
        precision = np.float32 if offsets.ndim == 1 else np.float64
        reservoir = Reservoir(offsets, np.array(arrays["weights"], precision))
        read = {name: np.array(arrays[name], kind, order="C") for name, kind in _STORED.items()}
        values: dict = {name: array if array.ndim else array.item() for name, array in read.items()}
        return cls(family, reservoir, **values)

    def is_consistent(self, n_inputs: int, n_outputs: int) -> bool:
        offsets, (columns, lags, kinds) = self.reservoir.offsets, self.taps.T
        n, n_taps, width = self.reservoir.n_units, len(self.taps), n_inputs + n_outputs
        shapes: list[tuple[np.ndarray, tuple[int, ...]]] = [
            (self.reservoir.weights, (len(offsets), n)),
            (self.tap_gains, (n_taps,)),
            (self.drive, (1 + n_taps, n)),
            (self.readout, (n_outputs, n + 1 + n_taps)),
            (self.integrates, (n_outputs,)),
            (self.limits, (n_outputs, 2)),
            (self.bounds, (n_outputs, 2)),
            (self.initial, (n + n_outputs + depth_of(self.taps) * width,)),
            (np.array([self.gain, self.leak_rate, self.tracking]), (3,)),
        ]
        return bool(
            all(array.shape == shape and np.isfinite(array).all() for array, shape in shapes)
            and (offsets.ndim == 1 or (offsets.shape[1:] == (n,) and 0 < n <= MAX_UNITS))
            and ((offsets >= 0) & (offsets < n)).all()
            and ((columns >= 0) & (columns < width) & (lags >= (columns >= n_inputs))).all()
            and np.isin(kinds, [LEVEL, INCREMENT, SQUASHED]).all()
            and all(0 <= steps <= MAX_SETTLE for steps in (self.settle, self.cold_settle))
        )
