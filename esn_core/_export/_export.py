"""Writing a model out for other programs."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Literal

from .._file import write_atomically
from .._model import Model
from ._c import BANNER, CSource
from ._fmu import fmu
from ._names import identifier
from ._self_test import SelfTest

_LEFT_OUT = (
    "Left out: the intervals, the flag for extrapolation, and the checks on units, sample time "
    "and bad measurements."
)


@dataclass(frozen=True)
class Export:
    """The files that were written, and sentences on what they need and leave out."""

    files: tuple[Path, ...]
    notes: tuple[str, ...]


def export(
    model: Model,
    out: str | PathLike[str],
    *,
    to: Literal["c", "fmu", "onnx"],
    precision: Literal["double", "float"] = "double",
) -> Export:
    """Write the model in a form that runs without Python, and computes what `simulate` does.

    Args:
        out: A folder for C, and otherwise a file. Its name is the prefix of the names in C.
        to: C99 source, an FMI 2.0 co-simulation unit, or an ONNX graph.
        precision: The type that the C computes in.

    Raises:
        ValueError: If a member has no general form, or the C would replace a file of your own.
    """
    if to not in ("c", "fmu", "onnx"):
        raise ValueError(f"There is no export to {to!r}; choose c, fmu or onnx.")
    if precision not in ("double", "float"):
        raise ValueError(f"The precision is {precision!r}; choose double or float.")
    if precision == "float" and to != "c":
        raise ValueError(f"Only C can be exported in float; the {to.upper()} computes in double.")
    path = Path(out)
    name = identifier(path.resolve().stem).strip("_")
    name = name if name[:1].isalpha() else f"model_{name}".strip("_")
    if to == "c":
        source = CSource(model, name, precision)
        test = SelfTest(source)
        files = {path / file: text.encode() for file, text in (source.files | test.files).items()}
        notes = [*source.costs, test.note]
        _make_room(path, list(files))
    elif to == "fmu":
        content, notes = fmu(CSource(model, name, precision))
        files = {path: content}
    else:
        from ._onnx import graph

        files, notes = {path: graph(model, name)}, []
    for file, content in files.items():
        write_atomically(file, content)
    return Export(tuple(files), (*notes, _LEFT_OUT))


def _make_room(folder: Path, files: list[Path]) -> None:
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, and the C needs a folder; choose another name.")
    for file in files:
        if file.exists() and not file.read_bytes().startswith(BANNER.encode()):
            raise ValueError(f"{file} is not from an earlier export; move it, or choose a folder.")
    folder.mkdir(exist_ok=True)
