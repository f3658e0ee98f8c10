"""The model file: a NumPy ``.npz`` archive of plain arrays, one of which holds JSON."""

import io
import json
import os
import secrets
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ._intervals import Intervals
from ._member import Member
from ._model import Model
from ._reservoir import Reservoir
from ._scaling import Scaling

FORMAT, VERSION = "esn-studies model", 1
MAX_BYTES = 2**31

_TYPES = {"offsets": np.int64, "taps": np.int64, "settle": np.int64, "weights": np.float32}
_DAMAGE = (ValueError, KeyError, TypeError, IndexError, AttributeError, EOFError, MemoryError)
_BAD_ARCHIVE = (zipfile.BadZipFile, zlib.error, RuntimeError, OSError)


class _NewerFormat(Exception):
    pass


def save(model: Model, path: str | os.PathLike[str]) -> None:
    write_atomically(path, to_bytes(model))


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model file. Nothing in it is ever executed.

    Raises:
        ValueError: If the file is damaged, is no model file, or comes from a later release.
    """
    with open(path, "rb") as file:
        return _read(file, str(path))


def from_bytes(content: bytes) -> Model:
    """Read a model from the content of a model file."""
    return _read(io.BytesIO(content), "The stored model")


def to_bytes(model: Model) -> bytes:
    """Return the content of the model's file."""
    header = {
        "format": FORMAT,
        "version": VERSION,
        "members": len(model.members),
        **{name: getattr(model, name) for name in ("inputs", "outputs", "flat", "info")},
    }
    arrays = {"shares": model.shares, **_arrays(model.scaling, "scaling")}
    if model.intervals is not None:
        arrays |= _arrays(model.intervals, "intervals")
    for index, member in enumerate(model.members):
        arrays |= _arrays(member, f"member{index}")
    buffer = io.BytesIO()
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    np.savez(buffer, allow_pickle=False, header=text, **arrays)
    return buffer.getvalue()


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Write a file so that it is either whole or as it was before."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb") as file:
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _arrays(record: Any, prefix: str) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    for name in (field.name for field in fields(record)):
        value = getattr(record, name)
        if isinstance(value, Reservoir):
            arrays |= _arrays(value, prefix)
        else:
            arrays[f"{prefix}.{name}"] = np.asarray(value, dtype=_TYPES.get(name, float))
    return arrays


def _record(kind: Any, arrays: Mapping[str, Any], prefix: str) -> Any:
    values = {}
    for name in (field.name for field in fields(kind)):
        if name == "reservoir":
            values[name] = _record(Reservoir, arrays, prefix)
        else:
            array = np.array(arrays[f"{prefix}.{name}"], dtype=_TYPES.get(name, float), order="C")
            values[name] = array if array.ndim else array.item()
    return kind(**values)


def _read(file: Any, label: str) -> Model:
    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
            raise ValueError("too large")
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            return _model(arrays)
    except _NewerFormat as newer:
        raise ValueError(
            f"{label} has model format {newer}, but this release reads up to {VERSION}; "
            "upgrade esn-studies."
        ) from None
    except (*_DAMAGE, *_BAD_ARCHIVE) as error:
        raise ValueError(
            f"{label} is damaged or is not a model file; make one with `esn fit ... --out`."
        ) from error


def _model(arrays: Mapping[str, Any]) -> Model:
    header = json.loads(arrays["header"].tobytes())
    if header["format"] != FORMAT:
        raise ValueError("another format")
    if header["version"] > VERSION:
        raise _NewerFormat(header["version"])
    names = {k: None if header[k] is None else tuple(header[k]) for k in ("inputs", "outputs")}
    model = Model(
        members=tuple(_record(Member, arrays, f"member{i}") for i in range(header["members"])),
        shares=np.array(arrays["shares"], dtype=float),
        scaling=_record(Scaling, arrays, "scaling"),
        inputs=names["inputs"],
        outputs=names["outputs"],
        flat=bool(header["flat"]),
        intervals=_record(Intervals, arrays, "intervals") if "intervals.leads" in arrays else None,
        info=dict(header["info"]),
    )
    scaling = np.array([getattr(model.scaling, field.name) for field in fields(Scaling)])
    if not (
        model.members
        and model.n_inputs >= 0
        and model.shares.shape == (len(model.members), model.n_outputs)
        and scaling.ndim == 2
        and np.isfinite(scaling).all()
        and np.isfinite(model.shares).all()
        and all(member.is_consistent(model.n_inputs, model.n_outputs) for member in model.members)
    ):
        raise ValueError("inconsistent arrays")
    return model
