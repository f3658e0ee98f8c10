"""Users' names in other languages' source: they stay text, and stay distinct."""

import json
import re
import unicodedata
from collections.abc import Iterable

_LONGEST = 40  # characters of an identifier, since C99 tells only the first 63 apart


def identifier(text: str) -> str:
    """The letters and digits of `text` that C accepts, with underscores for the rest."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.sub(r"[^A-Za-z0-9]+", "_", bare)[:_LONGEST]


def distinct(names: Iterable[str]) -> list[str]:
    """Number each name that repeats an earlier one."""
    wanted, given = list(names), list[str]()
    for name in wanted:
        candidate, number = name, 1
        while candidate in given or (number > 1 and candidate in wanted):
            number += 1
            candidate = f"{name}_{number}"
        given.append(candidate)
    return given


def printable(text: str) -> str:
    """Write line breaks and other invisible characters as escapes."""
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1].replace("\x7f", "?") for c in text)


def in_comment(text: str) -> str:
    """Text that can neither open nor close a C comment, nor form a trigraph."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", printable(text))


def c_string(text: str) -> str:
    """A C literal of exactly these characters, in UTF-8."""
    pieces = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
        for byte in text.encode(errors="replace")
    )
    return f'"{"".join(pieces)}"'
