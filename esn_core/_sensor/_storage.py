"""The sensor's state file: like the model file, plain arrays of which one holds JSON."""

import hashlib
import io
import json
from os import PathLike
from typing import Any

import numpy as np

from .._file import UNREADABLE, read_arrays, write_atomically
from .._mixture import Mixture

_FORMAT, _VERSION = "esn-studies sensor", 1


def fingerprint(model: Mixture) -> str:
    """Changes with whatever gives a state its meaning."""
    digest = hashlib.sha256(model.scaling.packed.tobytes())
    for member in model.members:
        for _, array in sorted(member.arrays().items()):
            digest.update(array.tobytes())
    return digest.hexdigest()


def write(
    path: str | PathLike[str], owner: str, header: dict[str, Any], arrays: dict[str, Any]
) -> None:
    text = json.dumps({"format": _FORMAT, "version": _VERSION, "model": owner} | header)
    np.savez(buffer := io.BytesIO(), header=np.frombuffer(text.encode(), np.uint8), **arrays)
    write_atomically(path, buffer.getvalue())


def read(path: str | PathLike[str], owner: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    with open(path, "rb") as file:
        try:
            arrays = read_arrays(file)
            header = json.loads(arrays.pop("header").tobytes())
            if header["format"] != _FORMAT:
                raise ValueError("another format")
            newer, foreign = header["version"] > _VERSION, header["model"] != owner
        except UNREADABLE as error:
            raise damaged(path) from error
    if newer:
        raise ValueError(f"{path} comes from a later release; upgrade esn-studies.")
    if foreign:
        raise ValueError(f"{path} is the state of another model; give this one a file of its own.")
    return header, arrays


def damaged(path: str | PathLike[str]) -> ValueError:
    return ValueError(f"{path} is damaged or is not a sensor's state; name a new file to restart.")
