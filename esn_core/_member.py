"""One fitted network of a model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ._kernels import INCREMENT, LEVEL, SQUASHED, Network
from ._reservoir import Reservoir, in_blocks
from ._simd import WIDTH
from ._types import Array, Indices


def depth_of(taps: Indices) -> int:
    """How many past rows the taps reach back over; at least the one that an integrator needs."""
    return max([1, *(lag + (kind == INCREMENT) for _, lag, kind in taps.tolist())])


@dataclass(frozen=True, eq=False)
class Member:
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
        integrates: Shape (outputs,), 0 or 1.
        limits: Shape (outputs, 2). A run that reaches one has diverged, and is held there.
        bounds: Shape (outputs, 2). Where the output saturates, and is clipped.
        tracking: After a measured row, offset += tracking · (measured − predicted); y is fed back
            without it. For an output that integrates, the level moves by that much instead, or
            with 0 takes the measurement.
        settle: For how many steps a record's first row is held before a run begins.
        initial: The state that a run starts from: x, the offsets, and the past rows of s.
    """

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
    initial: Array

    @cached_property
    def network(self) -> Network:
        n, blocks = self.reservoir.n_units, self.reservoir.blocks
        padded = len(blocks) * WIDTH
        readout = np.zeros((len(self.readout), padded + len(self.drive)))
        readout[:, :n], readout[:, padded:] = self.readout[:, :n], self.readout[:, n:]
        return Network(
            n,
            depth_of(self.taps),
            int(self.settle),
            float(self.leak_rate),
            float(self.gain),
            float(self.tracking),
            np.ascontiguousarray(self.reservoir.offsets, np.int64),
            blocks,
            np.ascontiguousarray(self.taps, np.int64),
            np.ascontiguousarray(self.tap_gains, float),
            in_blocks(self.drive),
            readout,
            np.concatenate([self.integrates[:, None], self.limits, self.bounds], axis=1).copy(),
        )

    def is_consistent(self, n_inputs: int, n_outputs: int) -> bool:
        """Whether the arrays fit each other, so that the kernels stay within them."""
        offsets, (columns, lags, kinds) = self.reservoir.offsets, self.taps.T
        n, n_taps, width = self.reservoir.n_units, len(self.taps), n_inputs + n_outputs
        shapes: list[tuple[np.ndarray, tuple[int, ...]]] = [
            (self.reservoir.weights, (*offsets.shape, n)),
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
            and offsets.ndim == 1
            and ((offsets >= 0) & (offsets < n)).all()
            and ((columns >= 0) & (columns < width) & (lags >= (columns >= n_inputs))).all()
            and np.isin(kinds, [LEVEL, INCREMENT, SQUASHED]).all()
            and 0 <= self.settle <= 100_000
        )
