"""Columns that say which values are bad."""

import re

import numpy as np

from ._cells import BLANKS, MARKERS, Table, distinct
from ._names import key

_WORD = r"(?:quality|qualität|status|qual|qc|flag)(?:[ _]?(?:code|flag))?|questionable"
_BARE = re.compile(rf"(?:data|opc|value|tag)?[ _]?(?:{_WORD})(?:[._ ]?\d+)?|q|(is)?good")
_OF_COLUMN = re.compile(rf"(.+?)[\W_]*(?:{_WORD}|(?<=[\W_])q)\W*|(?:{_WORD})[\W_]+(.+?)\)?")
_VALUE_SUFFIX = re.compile(r"[\W_]+(value|val)\W*$|\s*[(\[].*[)\]]$")
_GOOD = re.compile(r"good.*|ok|valid|normal|gut|g")
_BAD = re.compile(r"(bad|uncertain|questionable|doubtful|suspect|stale|fail|fault|not ?ok).*|b|u")
_OPC_GOOD = 192  # OPC DA: the two top bits of a quality's low byte are set if it is good
_MOST_CODES = (
    20  # a column with more values than this is a measurement, such as a product's quality
)


def is_quality_name(name: str) -> bool:
    """Whether a name is like "Quality" or "Status", and names no other column."""
    return bool(_BARE.fullmatch(key(name)))


def quality_columns(table: Table, unused: list[int], column: int) -> list[tuple[int, bool]]:
    """Return the columns that may judge a column, and whether each is named after it.

    One that is not judges the columns on its left, back to the one before it.
    """
    stems = {key(table.names[column]), _VALUE_SUFFIX.sub("", key(table.names[column]))}
    found = ((other, _OF_COLUMN.fullmatch(key(table.names[other]))) for other in unused)
    if own := [other for other, name in found if name and (name[1] or name[2]) in stems]:
        return [(other, True) for other in own]
    bare = [other for other in unused if is_quality_name(table.names[other])]
    after = [other for other in bare if other > column]
    return [(other, False) for other in after[:1] or bare[: len(bare) == 1]]


def bad_rows(table: Table, column: int, *, is_certain: bool) -> np.ndarray:
    """Return the rows that a column calls bad.

    Only if it certainly is a quality are unknown words and codes bad too. Otherwise they may be a
    machine's status.
    """
    spellings, codes = distinct(table.cells[column])
    cells = [key(cell) for cell in spellings]
    stated = np.array([cell not in BLANKS for cell in cells])
    good = np.array([bool(_GOOD.fullmatch(cell)) for cell in cells])
    bad = np.array([bool(_BAD.fullmatch(cell)) or cell in MARKERS for cell in cells])
    coded = np.array([cell.isdecimal() or cell in ("true", "false") for cell in cells])
    if len(cells) > _MOST_CODES and not good.any():
        return np.zeros(len(codes), bool)
    if str(_OPC_GOOD) in cells:
        bad |= coded & [cell.isdecimal() and int(cell) & _OPC_GOOD != _OPC_GOOD for cell in cells]
    elif is_certain and good.any():
        bad = ~good
    elif is_certain and coded.any():  # systems differ on whether 0 is good, but most rows are
        bad |= coded & (np.array(cells) != cells[np.bincount(codes).argmax()])
    elif not is_certain and not good.any():
        bad &= [cell.startswith("bad") for cell in cells]
    return (bad & stated)[codes]
