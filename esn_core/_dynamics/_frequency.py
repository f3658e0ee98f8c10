"""A model's frequency response. A reduced linear model would lose its small, fast part."""

import numpy as np

from .._mixture import Mixture
from .._types import Array
from ._log import sample_time
from ._steady import at_rest
from ._steps import Steps
from ._system import ROWS


def frequency_response(model: Mixture, point: Array, frequencies: Array) -> np.ndarray:
    """Complex gains, shape (frequencies, outputs, inputs), at radians per unit of time.

    They are the transform of the step responses' changes, which are taken to be even where those
    are not sampled at every row.
    """
    steady = at_rest(model, point)
    shares, systems = zip(*steady.systems(0), strict=True)
    steps = Steps.average(shares, [Steps.of(system, model.integrates) for system in systems])
    angles, rows = sample_time(model) * frequencies[:, None], ROWS[: len(steps.values)]
    strides = np.diff(rows, prepend=-1)
    evened = np.sin(angles * strides / 2) / (strides * np.sin(angles / 2))
    waves = evened * np.exp(-1j * angles * (rows - (strides - 1) / 2))
    gains = np.tensordot(waves, np.diff(steps.values, axis=0, prepend=0), 1)
    gains[:, model.integrates] /= 1 - np.exp(-1j * angles[:, None])
    return gains * steady.output_scales[0][:, None] / model.scaling.spread[: model.n_inputs]
