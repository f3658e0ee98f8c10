"""Text inputs, such as a mode or a grade, which become indicator inputs."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from ._cells import BAD, BLANKS, MARKERS, Table, as_text, distinct, is_value
from ._names import key

MAX_MODES = 20  # more words than this are remarks or damaged numbers
_STATES = {"shutdown", "offline", "error", "none"}  # a hole among numbers, but a mode among modes
_SWITCH = {"true", "false", "on", "off"}  # read as 1 and 0
_WITH_UNIT = re.compile(r"[<>~]? ?[-+]?[\d.,]*\d(\s.*|[%°].*)?")
_SAMPLE = 200  # rows


def find_modes(columns: Sequence[Table], missing: Sequence[str]) -> tuple[str, ...] | None:
    """Return the words of an input, given a table of its cells from each source, if it is text."""
    holes = _holes(missing)
    found: dict[str, str] = {}
    for table in columns:
        cells = table.cells[0]
        head = as_text(cells.iloc[:_SAMPLE]).to_pylist()
        if cells.dtype.kind in "biufmM" or any(is_value(c) and key(c) not in holes for c in head):
            return None
        spellings = distinct(cells)[0]
        if len(spellings) > MAX_MODES + len(holes):
            return None
        found = {key(word): word for word in spellings if key(word) not in holes} | found
    numeric = any(is_value(word) or _WITH_UNIT.fullmatch(word) for word in found)
    if numeric or len(found) > MAX_MODES or set(found) <= _SWITCH | _STATES:
        return None
    return tuple(found[word] for word in sorted(found))


def read_modes(table: Table, modes: Sequence[str], missing: Sequence[str]) -> np.ndarray:
    """Return the position in ``modes`` of each cell of a one-column table."""
    spellings, codes = distinct(table.cells[0])
    values = {hole: np.nan if hole in BLANKS else BAD for hole in _holes(missing)}
    values |= {key(word): at for at, word in enumerate(modes)}
    for at, word in enumerate(spellings):
        if key(word) not in values:
            known = ", ".join(map(repr, modes))
            problem = f"is an unknown mode; the known ones are {known}. Correct it, or fit anew."
            raise table.fault((codes == at).argmax(), 0, problem)
    return np.array([values[key(word)] for word in spellings], float)[codes]


def indicator_names(names: Sequence[str], modes: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """Replace each text input by a name for each of its modes but the first."""
    each = ([f"{n}={word}" for word in modes[n][1:]] if n in modes else [n] for n in names)
    return tuple(name for group in each for name in group)


def column_names(names: Sequence[str], modes: Mapping[str, Sequence[str]]) -> list[str]:
    """Undo `indicator_names`."""
    columns = {name: column for column in modes for name in indicator_names([column], modes)}
    named = [columns.get(name, name) for name in names]
    return [n for at, n in enumerate(named) if n not in modes or n not in named[:at]]


def indicators(values: np.ndarray, codes: Mapping[int, Sequence[int]]) -> np.ndarray:
    """Replace each column in ``codes`` by an indicator for each of its codes. NaN stays NaN."""
    blocks = []
    for at, column in enumerate(np.hsplit(values, values.shape[1])):
        is_text = at in codes
        blocks.append(
            np.where(np.isnan(column), np.nan, column == codes[at]) if is_text else column
        )
    return np.hstack(blocks)


def _holes(missing: Sequence[str]) -> frozenset[str]:
    return (MARKERS - _STATES) | set(map(key, missing))
