"""A reservoir's weights: drawn on shifted diagonals, or given as any matrices."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import as_matrix, as_rows, check_inputs, is_batches
from ._frozen import Frozen
from ._layout import in_blocks, links_of, scattered
from ._random import BIAS_STREAM, tap_stream, uniform
from ._reservoir_kernels import log_growth
from ._settings import MAX_UNITS, Settings, check_setting
from ._states import drive_states
from ._types import Array, Indices

# Streams below zero belong to the reservoir; the others to the taps.
_PATTERN, _PROBE, _FIRST_LINK = -1, -2, -3


@dataclass(frozen=True, eq=False)
class Reservoir(Frozen):
    """A sparse matrix with W[i, (i + offsets[k]) mod n] = weights[k, i].

    Diagonals are read without gathers, which is what makes the update fast. Their weights are kept
    in single precision, to halve the memory traffic; all arithmetic is in double precision. In a
    matrix that a user gave, each link has an offset of its own, and a weight in double precision.

    Attributes:
        offsets: Each in [0, n). Shape (links,) for diagonals, and otherwise (links, n).
        weights: Shape (links, n).
    """

    offsets: Indices
    weights: NDArray[np.floating]

    @staticmethod
    def from_matrices(
        w: Any, w_in: Any, *, leak_rate: float = 1.0, bias: Any = 0.0, w_feedback: Any = None
    ) -> "DrivenReservoir":
        """Make a reservoir from dense arrays or SciPy's sparse ones, which are used as they are.

        Args:
            w: Shape (units, units). Row i holds the links into unit i.
            w_in: Shape (units, inputs), or None for a series without inputs.
            leak_rate: The share of a state that each row renews.
            bias: A number, or one for each unit.
            w_feedback: Shape (units, outputs), to feed the outputs of an `ESN` back.

        Example:
            >>> Reservoir.from_matrices([[0, 0], [1, 0]], [1, 0]).states([0.5, 0.0]).round(3)
            array([[0.462, 0.   ],
                   [0.   , 0.432]])
        """
        check_setting("leak_rate", leak_rate)
        shape = np.shape(w)
        if len(shape) != 2 or not 1 <= shape[0] == shape[1] <= MAX_UNITS:
            raise ValueError(f"w has shape {shape}; give a square of 1 to {MAX_UNITS:,} units.")
        n = shape[0]
        biases = as_matrix(np.full(n, bias) if np.ndim(bias) == 0 else bias, "bias", n)
        if biases.shape[1] != 1:
            raise ValueError(f"bias has shape {biases.shape}; give one number, or {n}.")
        return DrivenReservoir(
            *links_of(w),
            w_in=as_matrix(w_in, "w_in", n),
            w_feedback=as_matrix(w_feedback, "w_feedback", n),
            bias=biases[:, 0],
            leak_rate=float(leak_rate),
        )

    @staticmethod
    def random(
        n_units: int,
        n_inputs: int = 1,
        *,
        in_degree: int = Settings.in_degree,
        spectral_radius: float = Settings.spectral_radius,
        leak_rate: float = Settings.leak_rate,
        input_scale: float = Settings.input_scale,
        bias_scale: float = Settings.bias_scale,
        seed: int = 0,
    ) -> "DrivenReservoir":
        """Draw a reservoir without feedback, as an `ESN` with these settings does."""
        check_setting("n_units", n_units, (1, MAX_UNITS))
        check_setting("n_inputs", n_inputs, (1, MAX_UNITS))
        scales = {"spectral_radius": spectral_radius, "input_scale": input_scale}
        others = {"bias_scale": bias_scale, "in_degree": in_degree, "seed": seed}
        for name, value in (scales | others).items():
            check_setting(name, value)
        links = random_reservoir(int(n_units), int(in_degree), int(seed))
        streams = np.array([BIAS_STREAM, *(tap_stream(column, 0) for column in range(n_inputs))])
        drive = uniform(int(seed), streams, int(n_units))
        return Reservoir.from_matrices(
            links.sparse() * links.gain_for(spectral_radius),
            input_scale * drive[1:].T,
            leak_rate=leak_rate,
            bias=bias_scale * drive[0],
        )

    @property
    def n_units(self) -> int:
        return self.weights.shape[1]

    @property
    def on_diagonals(self) -> bool:
        return self.offsets.ndim == 1

    def dense(self) -> Array:
        """Return W as an (n, n) matrix."""
        return self.sparse().toarray()

    def sparse(self) -> Any:
        """Return W as a SciPy sparse array."""
        from scipy.sparse import csr_array

        units = np.broadcast_to(np.arange(self.n_units), self.weights.shape)
        offsets = self.offsets[:, None] if self.on_diagonals else self.offsets
        sources, linked = (units + offsets) % max(self.n_units, 1), self.weights != 0
        entries = self.weights[linked].astype(float), (units[linked], sources[linked])
        return csr_array(entries, shape=(self.n_units, self.n_units))

    @cached_property
    def packed(self) -> tuple[Any, NDArray]:
        """Where the links come from, and their weights, as the kernels read them."""
        if not self.on_diagonals:
            return scattered(self.sparse())
        return np.array(self.offsets, np.int64), in_blocks(np.asarray(self.weights, np.float32))

    def gain_for(self, spectral_radius: float) -> float:
        """The factor that brings W to this spectral radius; 0 if none does."""
        own = self.spectral_radius if spectral_radius else 0.0
        return spectral_radius / own if own else 0.0

    @cached_property
    def spectral_radius(self) -> float:
        """The largest absolute eigenvalue, to within 1 %."""
        if not np.count_nonzero(self.weights):
            return 0.0
        if self.offsets.shape == (1,):  # separate cycles, each with its geometric mean as radius
            cycles = self.weights.reshape(-1, math.gcd(int(self.offsets[0]), self.n_units))
            with np.errstate(divide="ignore"):
                return math.exp(np.log(np.abs(cycles), dtype=float).mean(axis=0).max())
        # Gelfand's formula: |W^k v| grows as radius^k.
        vector = uniform(0, np.array([_PROBE]), self.n_units)[0]
        rate = log_growth(*self.packed, vector, 128 * max(4, 20 // len(self.offsets)))
        return math.exp(rate) if rate > -100 else 0.0


@dataclass(frozen=True, eq=False, repr=False)
class DrivenReservoir(Reservoir):
    """A reservoir with the weights that drive it, from `Reservoir.from_matrices` or `random`::

    x[t] = (1 − leak_rate) x[t−1] + leak_rate tanh(W x[t−1] + w_in u[t] + w_feedback y[t−1] + bias)
    """

    w_in: Array
    w_feedback: Array
    bias: Array
    leak_rate: float

    def __repr__(self) -> str:
        return f"DrivenReservoir(units={self.n_units}, inputs={self.w_in.shape[1]})"

    def states(self, inputs: Any, *, initial: Any = None) -> Any:
        """Return x (rows, units) for `inputs` (rows, inputs). A list of batches gives a list.

        Args:
            inputs: Taken as they are, with no scaling.
            initial: The x before the first row, such as an earlier run's last; by default 0.
        """
        if is_batches(inputs):
            return [self.states(batch, initial=initial) for batch in inputs]
        if self.w_feedback.size:
            raise ValueError(
                "With w_feedback the states depend on a readout; use ESN(reservoir=...).transform, "
                "or give the outputs as further inputs."
            )
        check_inputs(rows := as_rows(inputs, "inputs"))
        if rows.shape[1] != self.w_in.shape[1]:
            raise ValueError(
                f"The inputs have {rows.shape[1]} columns but w_in has {self.w_in.shape[1]}; "
                f"give shape (rows, {self.w_in.shape[1]}), time first."
            )
        x = np.zeros(self.n_units) if initial is None else initial
        x = as_matrix(x, "initial", self.n_units)
        if x.shape[1] != 1:
            raise ValueError(f"initial has shape {x.shape}; give one value for each unit.")
        drive = np.vstack([self.bias, self.w_in.T])
        return drive_states(self.packed, self._matrix, drive, self.leak_rate, rows, x[:, 0])

    @cached_property
    def _matrix(self) -> Any:
        return self.sparse()


@lru_cache(maxsize=16)
def random_reservoir(n_units: int, in_degree: int, seed: int) -> Reservoir:
    """Draw `in_degree` diagonals (at most `n_units`), with weights uniform in ±1."""
    links = min(in_degree, n_units)
    free = list(range(n_units))
    draws = uniform(seed, np.array([_PATTERN]), links)[0].tolist()
    offsets = [free.pop(int((draw + 1) / 2 * len(free))) for draw in draws]
    weights = uniform(seed, _FIRST_LINK - np.arange(links), n_units)
    return Reservoir(np.array(offsets, dtype=np.int64), weights.astype(np.float32))
