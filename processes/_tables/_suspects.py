"""Pointing out what was read as given, but is probably not what the user wants."""

import re
from collections.abc import Iterator

import numpy as np

from ._cells import Table, spell
from ._names import key
from ._times import looks_like_stamps

_BATCH_NAME = re.compile(
    r"(.*[ _])?(batch|run|lot|charge|experiment|trial)[ _]?(id|no\.?|number|name|ref)?"
)


def suspect_values(
    name: str, values: np.ndarray, rows: np.ndarray, known: np.ndarray
) -> Iterator[str]:
    """Yield notes on a long flat run and on markers, given the values of ``rows[known]``."""
    levels = np.unique(values[:: len(values) // 5000 + 1])
    if len(levels) < 10:  # a switch or a recipe, which is flat and at its extremes by nature
        return
    repeats = np.flatnonzero(values[1:] == values[:-1])
    begins = np.flatnonzero(np.diff(repeats, prepend=-2) > 1)
    lengths = np.diff(begins, append=len(repeats)) + 1
    usual = len(values) / (len(values) - len(repeats))
    if lengths.max(initial=0) >= max(20, 10 * usual):
        start = repeats[begins[lengths.argmax()]]
        first, last = sorted(rows[known][[start, start + lengths.max() - 1]] + 1)
        yield (
            f"{name!r} is flat at {values[start]:g} in data rows {first} to {last}; "
            "if the sensor was frozen, take them out with --exclude."
        )
    spread = levels[-2] - levels[1]
    for extreme, inner, word in ((values.min(), 1, "lowest"), (values.max(), -2, "highest")):
        count = np.count_nonzero(values == extreme)
        common = count >= 5 and count >= 3 * np.count_nonzero(values == levels[inner])
        if common or abs(extreme - levels[inner]) > 3 * spread:
            yield (
                f"{name!r} is at its {word} value, {spell(extreme)}, in {count:,} row(s); if that "
                f"is a marker and no measurement, give --missing {spell(extreme)}."
            )


def suspect_batches(table: Table, unused: list[int]) -> Iterator[str]:
    """Yield a note on each unused column that seems to label batches."""
    for column in unused:
        name = table.names[column]
        if _BATCH_NAME.fullmatch(key(name)):
            count = table.cells[column].astype(str).nunique()
            if 1 < count <= len(table.cells) / 2:
                yield (
                    f"{name!r} seems to label {count:,} batches, but the rows were read as one "
                    f"run; give --batch {name!r} to keep them apart."
                )


def suspect_times(table: Table, unused: list[int]) -> Iterator[str]:
    """Yield a note on each unused column of dates, for a table that was read without a time."""
    for column in unused:
        if looks_like_stamps(table.cells[column]):
            yield f"{table.names[column]!r} holds times but is unused; see --time and --batch."
