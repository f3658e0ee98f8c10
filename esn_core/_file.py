"""The model file: a NumPy ``.npz`` archive of plain arrays, one of which holds JSON."""

import hashlib
import io
import json
import os
import secrets
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np

from ._envelope import Envelope
from ._form_member import FormMember
from ._intervals import Intervals
from ._member import FAMILIES, Member
from ._migration import from_version_1
from ._mixture import Mixture
from ._reservoir_member import ReservoirMember
from ._scaling import Scaling

FORMAT, VERSION = "esn-studies model", 2
MAX_BYTES = 2**31

_LAYOUTS: dict[str, type[Member]] = {kind.layout: kind for kind in (ReservoirMember, FormMember)}
_SCALING = ("centre", "spread", "low", "high", "knee")
_BY_LEAD = ("leads", "widths", "growth", "ceiling")
_INTERVALS = (*_BY_LEAD, "drift", "disagreement", "extrapolation", "bounds")
_ENVELOPE = ("directions", "low", "high")
_DAMAGE = (ValueError, KeyError, TypeError, IndexError, AttributeError, EOFError, MemoryError)
_BAD_ARCHIVE = (zipfile.BadZipFile, zlib.error, RuntimeError, OSError, OverflowError)
UNREADABLE = (*_DAMAGE, *_BAD_ARCHIVE)

Kind = TypeVar("Kind", bound=Mixture)


class _NewerFormat(Exception):
    pass


def to_bytes(model: Mixture) -> bytes:
    """Return the content of the model's file."""
    header = {
        "format": FORMAT,
        "version": VERSION,
        "members": [{"family": one.family, "layout": one.layout} for one in model.members],
        **{name: getattr(model, name) for name in ("inputs", "outputs", "flat", "info")},
    }
    text = json.dumps(header).encode()
    arrays: dict[str, Any] = {
        "header": np.frombuffer(text, np.uint8),
        "digest": np.frombuffer(hashlib.sha256(text).digest(), np.uint8),
        "shares": model.shares,
    }
    arrays |= {f"scaling.{name}": getattr(model.scaling, name) for name in _SCALING}
    if model.intervals is not None:
        arrays |= {f"intervals.{name}": getattr(model.intervals, name) for name in _INTERVALS}
    if model.envelope is not None:
        arrays |= {f"envelope.{name}": getattr(model.envelope, name) for name in _ENVELOPE}
    for index, member in enumerate(model.members):
        arrays |= {f"member{index}.{name}": array for name, array in member.arrays().items()}
    np.savez(buffer := io.BytesIO(), **arrays)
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


def read_arrays(file: IO[bytes]) -> dict[str, np.ndarray]:
    """Read an archive of plain arrays. Raises one of `UNREADABLE` if it is none."""
    if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
        raise ValueError("too large")
    with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
        return dict(arrays)


def read(kind: type[Kind], file: IO[bytes], label: str) -> Kind:
    """Read an open model file of any version. `label` names it in errors."""
    try:
        return _model(kind, read_arrays(file))
    except _NewerFormat as newer:
        raise ValueError(
            f"{label} has model format {newer}, but this release reads up to {VERSION}; "
            "upgrade esn-studies."
        ) from None
    except UNREADABLE as error:
        raise ValueError(
            f"{label} is damaged or is not a model file; make one with `esn fit ... --out`."
        ) from error


def _model(kind: type[Kind], arrays: dict[str, np.ndarray]) -> Kind:
    header = json.loads(text := arrays["header"].tobytes())
    if header["format"] != FORMAT:
        raise ValueError("another format")
    if header["version"] > VERSION:
        raise _NewerFormat(header["version"])
    if header["version"] == 1:
        header, arrays = from_version_1(header, arrays)
    elif arrays["digest"].tobytes() != hashlib.sha256(text).digest():
        raise ValueError("an edited header")

    def group(prefix: str) -> dict[str, np.ndarray]:
        return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}

    def floats(prefix: str, names: tuple[str, ...]) -> Mapping[str, Any]:
        return {name: np.array(arrays[prefix + name], float, order="C") for name in names}

    names = {k: None if header[k] is None else tuple(header[k]) for k in ("inputs", "outputs")}
    model = kind(
        members=tuple(
            _LAYOUTS[entry["layout"]].from_arrays(entry["family"], group(f"member{index}."))
            for index, entry in enumerate(header["members"])
        ),
        shares=np.array(arrays["shares"], dtype=float),
        scaling=Scaling(**floats("scaling.", _SCALING)),
        inputs=names["inputs"],
        outputs=names["outputs"],
        flat=bool(header["flat"]),
        intervals=Intervals(**floats("intervals.", _INTERVALS)) if group("intervals.") else None,
        info=dict(header["info"]),
        envelope=Envelope(**floats("envelope.", _ENVELOPE)) if group("envelope.") else None,
    )
    if not _is_consistent(model):
        raise ValueError("inconsistent arrays")
    return model


def _is_consistent(model: Mixture) -> bool:
    n_in, n_out = model.n_inputs, model.n_outputs
    scaling = np.array([getattr(model.scaling, name) for name in _SCALING])
    return bool(
        model.members
        and n_in >= 0
        and model.shares.shape == (len(model.members), n_out)
        and scaling.ndim == 2
        and np.isfinite(scaling).all()
        and np.isfinite(model.shares).all()
        and (model.intervals is None or model.intervals.is_consistent(n_out))
        and (model.envelope is None or model.envelope.is_consistent(n_in + n_out))
        and _are_names(model.inputs, n_in)
        and _are_names(model.outputs, n_out)
        and all(m.family in FAMILIES and m.is_consistent(n_in, n_out) for m in model.members)
    )


def _are_names(names: tuple[str, ...] | None, count: int) -> bool:
    return names is None or (len(names) == count and all(type(name) is str for name in names))
