"""An independent implementation of the IndPenSim fed-batch penicillin fermentation.

The model is that of Goldrick et al., doi:10.1016/j.jbiotec.2014.10.029 and
doi:10.1016/j.compchemeng.2019.05.037, in fault-free, recipe-driven operation.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from .._process import Array, Process
from ._recipe import INPUTS, SAMPLE_TIME


def _run(rng: np.random.Generator, samples: int, *, spread: float) -> tuple[Array, Array]:
    from ._batch import sample  # Listing the processes should not import numba.

    return sample(rng, samples, spread=spread)


_NOMINAL = Process(
    name="penicillin",
    description="A 100,000 L penicillin fermentation, with the same recipe in every batch",
    inputs=tuple(INPUTS),
    outputs=("penicillin", "biomass"),
    units={"time": "h", **INPUTS, "penicillin": "g/L", "biomass": "g/L"},
    run=partial(_run, spread=0.0),
    samples=300,
    batches=10,
    max_samples=900,  # The recipe ends at 300 h.
    sample_time=SAMPLE_TIME,
)

DECLARED = (
    _NOMINAL,
    replace(
        _NOMINAL,
        name="penicillin-varied",
        description="The penicillin fermentation, with each batch's sugar and water scaled ±30 %",
        run=partial(_run, spread=0.3),
        batches=80,
    ),
)
