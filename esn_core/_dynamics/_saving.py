"""A linear model as a file for other programs."""

import io
import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .._file import write_atomically
from .._mixture import Mixture
from ._arguments import as_point
from ._log import time_unit
from ._reduction import LinearModel, linearize_at_rest


def save_linear(model: Mixture, path: str | PathLike[str], at: Any = None) -> LinearModel:
    """Write `model.linearize(at)` as a ``.mat`` or ``.json`` file, and return it.

    Beside ``A``, ``B``, ``C``, ``D`` and ``dt``, the file holds ``time_unit``, the names of the
    ``inputs`` and ``outputs``, and their values at rest, ``u0`` and ``y0``.
    """
    if (suffix := Path(path).suffix.lower()) not in (".mat", ".json"):
        raise ValueError(f"A linear model is saved as .mat or .json; {path} is neither.")
    point, (inputs, outputs) = as_point(model, at), model.column_names
    linear, levels = linearize_at_rest(model, point)
    numbers = linear._asdict() | {"u0": point, "y0": levels}
    words: dict[str, Any] = {"time_unit": time_unit(model), "inputs": inputs, "outputs": outputs}
    if suffix == ".json":
        lists = {name: np.asarray(values).tolist() for name, values in numbers.items()}
        content = json.dumps(lists | words, allow_nan=False).encode()
    else:
        from scipy.io import savemat

        cells = {name: np.array(words[name], dtype=object) for name in ("inputs", "outputs")}
        unit = {"time_unit": words["time_unit"] or ""}
        savemat(buffer := io.BytesIO(), numbers | cells | unit, oned_as="column")
        content = buffer.getvalue()
    write_atomically(path, content)
    return linear
