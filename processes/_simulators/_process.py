"""What a simulator declares about itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True, eq=False)
class Process:
    """A simulated process.

    Attributes:
        run: Makes one batch from a generator and a number of samples: the inputs, shape
            (samples, n_inputs), and the outputs, shape (samples, n_outputs).
        samples: The default length of a batch.
        batches: The default number of batches.
        max_samples: The longest batch that may be asked for.
        sample_time: The step of the ``time`` column. None if there is no such column.
        lyapunov_exponent: The largest one, per sample. None unless the process is chaotic.
    """

    name: str
    description: str
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...]
    units: Mapping[str, str] = field(default_factory=dict)
    run: Callable[[np.random.Generator, int], tuple[Array, Array]] = field(repr=False)
    samples: int
    batches: int = 1
    max_samples: int = 1_000_000
    sample_time: float | None = None
    lyapunov_exponent: float | None = None
