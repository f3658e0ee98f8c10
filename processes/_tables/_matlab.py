"""Reading the vectors and matrices in a MATLAB file."""

import io
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager

import numpy as np
import pandas as pd

from ._limits import MAX_BYTES, MAX_COLUMNS, check_size
from ._names import key


def read_matlab(raw: bytes, source: str, wanted: Set[str]) -> pd.DataFrame:
    """Return the variables that are as long as the wanted ones.

    A matrix ``u`` gives the columns u1, u2 and so on, or 1, 2 and so on if it is alone. A struct's
    fields go by their own names, or as "struct.field" where these clash.
    """
    arrays = dict(_arrays(_load(raw, source), ""))
    if not arrays:
        raise ValueError(
            f"{source} is a MATLAB file with no numeric vectors or matrices; save the signals as "
            "such, or export a table or an object with writetable."
        )
    check_size(source, sum(array.shape[1] for array in arrays.values()), MAX_COLUMNS, "columns")
    fields = Counter(path.rpartition(".")[2] for path in arrays)
    columns = {}
    for path, array in arrays.items():
        field = path.rpartition(".")[2]
        name = path if fields[field] > 1 or key(path) in wanted else field
        if array.shape[1] == 1:
            columns[name] = array[:, 0]
        else:
            stem = name if len(arrays) > 1 or key(f"{name}1") in wanted else ""
            columns |= {f"{stem}{at + 1}": column for at, column in enumerate(array.T)}
    lengths = {name: len(column) for name, column in columns.items() if key(name) in wanted}
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise ValueError(f"{source}: the variables differ in their rows ({listed}); name others.")
    length = max(lengths.values() or map(len, columns.values()))
    return pd.DataFrame({name: column for name, column in columns.items() if len(column) == length})


def _load(raw: bytes, source: str) -> dict[str, object]:
    from scipy.io import matlab

    with _explained(source):
        listed = matlab.whosmat(io.BytesIO(raw))
    size = sum(8 * np.prod(shape, dtype=float) for _, shape, kind in listed if kind != "sparse")
    check_size(source, size, MAX_BYTES, "bytes when unpacked")
    with _explained(source):
        return matlab.loadmat(io.BytesIO(raw), simplify_cells=True)


@contextmanager
def _explained(source: str) -> Iterator[None]:
    from scipy.io.matlab import MatReadError

    try:
        yield
    except NotImplementedError:
        raise ValueError(
            f"{source} is a MATLAB 7.3 file, which is not read; save it again with save(…, '-v7')."
        ) from None
    except (MatReadError, ValueError, TypeError, IndexError, OSError, zlib.error) as error:
        raise ValueError(
            f"{source} is a MATLAB file that cannot be read ({error}); save its signals as plain "
            "vectors, or export them with writetable."
        ) from None


def _arrays(variables: Mapping[str, object], prefix: str) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each real vector or matrix by its path, with time along its longer side."""
    for name, value in variables.items():
        if name.startswith("__"):
            continue
        if isinstance(value, dict):
            yield from _arrays(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.ndim in (1, 2):
            matrix = value.reshape(len(value), -1).astype(float) if value.size else value
            if matrix.size > 1:
                yield prefix + name, matrix if len(matrix) >= matrix.shape[1] else matrix.T
