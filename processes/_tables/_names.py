"""Matching the names that a user typed to a table's columns or tags."""

import difflib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

from .._advice import option
from ._cells import Table
from ._units import as_time_unit
from ._write import unguard

_TIME_WORDS = re.compile(
    r"(date|elapsed|test)?time(stamp|utc)?|date|year|zeit(stempel)?|datum|temps|tiempo"
    r"|ts|seconds|minutes|hours"
)


def clean(name: str) -> str:
    """Return a name without stray spaces."""
    return " ".join(unicodedata.normalize("NFC", unguard(name.strip())).split())


@lru_cache(maxsize=1 << 16)
def key(name: str) -> str:
    """Return the form in which names are compared."""
    return unicodedata.normalize("NFKC", clean(name)).casefold()


def words(name: str) -> list[str]:
    """Return the runs of letters in a name, in lower case."""
    return re.findall(r"[^\W\d_]+", key(name))


def is_time_name(name: str) -> bool:
    """Whether a name is like "t", "t (s)", "time/s" or "Test time", and unlike "T (°C)"."""
    found = words(name)
    if found[:1] == ["t"]:
        return key(name) == "t" or (len(found) == 2 and as_time_unit(found[1]) is not None)
    return any(_TIME_WORDS.fullmatch(word) for word in found)


def possible_names(typed: Sequence[str]) -> set[str]:
    """Return every name that lists with commas might mean, as keys."""
    return {key(part) for name in typed for part in (name, *name.split(","))} - {""}


def find(names: Sequence[str], name: str) -> list[int]:
    """Return the positions of a name. Letter case counts only where it tells names apart."""
    exact, loose = clean(name), key(name)
    found = [at for at, other in enumerate(names) if other == exact]
    return found or [at for at, other in enumerate(names) if key(other) == loose]


def split(names: Sequence[str], typed: Sequence[str]) -> Iterator[str]:
    """Split at commas, except those within one of ``names``, and spell each as it is there."""
    longest = max((name.count(",") for name in names), default=0) + 1
    for parts in (text.split(",") for text in typed):
        while parts:
            lengths = range(min(len(parts), longest), 0, -1)
            count = next((n for n in lengths if find(names, ",".join(parts[:n]))), 1)
            if name := ",".join(parts[:count]).strip():
                yield spelling(names, name)
            parts = parts[count:]


def spelling(names: Sequence[str], name: str) -> str:
    """Return a name as it is among ``names``, if it is there and leaves no doubt."""
    found = {names[at] for at in find(names, name)}
    return found.pop() if len(found) == 1 else name


def find_one(source: str, names: Sequence[str], name: str) -> int | None:
    """Return the position of a name, if it is there, and refuse one that is there twice."""
    found = find(names, name)
    if len(found) > 1:
        places = " and ".join(str(at + 1) for at in found)
        raise ValueError(f"{source}: columns {places} are all named {name!r}; rename one.")
    return found[0] if found else None


def absent(table: Table, names: Sequence[str], name: str, kind: str = "column") -> ValueError:
    """Return the error for a name that is not among a table's ``names``."""
    keys = {key(other): other for other in names}
    near = difflib.get_close_matches(key(name), keys)
    near += [other for other in keys if key(name) in other and other not in near]
    shown = [keys[other] for other in near] or names
    listed = ", ".join(repr(other[:80]) for other in shown[:20]) + (", …" if shown[20:] else "")
    hint = f"Did you mean {listed}?" if near else f"Its {kind}s are {listed}."
    if table.separator and not listed.isascii():
        hint += f" If the names look garbled, give {option('encoding')}."
    return ValueError(f"{table.source} has no {kind} {name!r}. {hint}")
