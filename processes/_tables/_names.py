"""Matching the names that a user typed to a table's columns."""

import difflib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ._cells import Table, as_text
from ._write import unguard

NO_TIME = "none"
_TAG = re.compile(r"(tag|variable|signal|sensor|channel|parameter|point|item)[ _]?(name|id)?|name")


@dataclass(frozen=True)
class Request:
    """The columns that were asked for, as typed. See `read`."""

    inputs: Sequence[str]
    outputs: Sequence[str]
    batch: str | None
    time: str | None
    optional_outputs: bool

    def keys(self) -> set[str]:
        """Return every name that might be meant, in the form in which names are compared."""
        typed = [*self.inputs, *self.outputs, self.batch or "", self.time or ""]
        return {key(part) for name in typed for part in (name, *name.split(","))} - {""}


@dataclass(frozen=True)
class Roles:
    """The positions of a table's columns by role. An absent output is held as its name."""

    inputs: list[int]
    outputs: list[int | str]
    batch: list[int]
    time: list[int]
    unused: list[int]


def clean(name: str) -> str:
    """Return a name without stray spaces."""
    return " ".join(unicodedata.normalize("NFC", unguard(name.strip())).split())


def key(name: str) -> str:
    """Return the form in which names are compared."""
    return unicodedata.normalize("NFKC", clean(name)).casefold()


def assign_roles(table: Table, request: Request) -> Roles:
    """Find the requested columns, and refuse one that is absent or has two roles."""
    lenient = request.optional_outputs
    inputs = [_require(table, part) for name in request.inputs for part in _split(table, name)]
    outputs: list[int | str] = [
        name if lenient and not _find(table, name) else _require(table, name)
        for typed in request.outputs
        for name in ([typed] if lenient else _split(table, typed))
    ]
    if not outputs:
        raise ValueError("No output was named; give --outputs a column.")
    batch = [request.batch] if request.batch else []
    time = list(_split(table, request.time)) if request.time not in (None, NO_TIME) else []
    batch_at, time_at = (
        []
        if lenient and not all(_find(table, name) for name in names)
        else [_require(table, name) for name in names]
        for names in (batch, time)
    )
    given: dict[int, str] = {}
    for flag, columns in zip(
        ("--inputs", "--outputs", "--batch", "--time"),
        (inputs, [column for column in outputs if isinstance(column, int)], batch_at, time_at),
        strict=True,
    ):
        for column in columns:
            if column in given:
                where = (
                    f"twice in {flag}"
                    if given[column] == flag
                    else f"in both {given[column]} and {flag}"
                )
                raise ValueError(f"Column {table.names[column]!r} is {where}; name it once.")
            given[column] = flag
    unused = [column for column in table.columns if column not in given]
    if any(key(table.names[column]) == "value" for column in given):
        for column in unused:
            if _TAG.fullmatch(key(table.names[column])) and table.cells[column].nunique() > 1:
                raise _long_export(table, column)
    return Roles(inputs, outputs, batch_at, time_at, unused)


def _find(table: Table, name: str) -> list[int]:
    """Return the columns of that name. Letter case counts only where it tells columns apart."""
    exact, loose = clean(name), key(name)
    found = [column for column, other in enumerate(table.names) if other == exact]
    return found or [column for column, other in enumerate(table.names) if key(other) == loose]


def _split(table: Table, typed: str | None) -> Iterator[str]:
    """Split at commas, except those within a column's name."""
    parts = (typed or "").split(",")
    while parts:
        lengths = range(len(parts), 0, -1)
        longest = max(name.count(",") for name in table.names) + 1
        count = next((n for n in lengths if n <= longest and _find(table, ",".join(parts[:n]))), 1)
        if name := ",".join(parts[:count]).strip():
            yield name
        parts = parts[count:]


def _require(table: Table, name: str) -> int:
    found = _find(table, name)
    if len(found) == 1:
        return found[0]
    if found:
        places = " and ".join(str(column + 1) for column in found)
        raise ValueError(f"{table.source}: columns {places} are all named {name!r}; rename one.")
    for column in table.columns[:20]:
        labels = as_text(table.cells[column].drop_duplicates().iloc[:1000]).to_pylist()
        if not name[0].isdigit() and key(name) in map(key, labels):
            raise _long_export(table, column)
    keys = {key(other): other for other in table.names}
    near = difflib.get_close_matches(key(name), keys)
    near += [other for other in keys if key(name) in other and other not in near]
    shown = [keys[other] for other in near] or table.names
    listed = ", ".join(repr(other[:80]) for other in shown[:20]) + (", …" if shown[20:] else "")
    hint = f"Did you mean {listed}?" if near else f"Its columns are {listed}."
    if table.separator and not listed.isascii():
        hint += " If the names look garbled, give --encoding."
    raise ValueError(f"{table.source} has no column {name!r}. {hint}")


def _long_export(table: Table, column: int) -> ValueError:
    return ValueError(
        f"{table.source} is a long export (time, tag, value), with its signals named in column "
        f"{table.names[column]!r}; pivot it, or export it with one column per signal."
    )
