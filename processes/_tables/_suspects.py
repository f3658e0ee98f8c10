"""Pointing out what was read as given, but is probably not what the user wants."""

import re
from collections.abc import Iterator

import numpy as np

from ._cells import Table
from ._names import key

_BATCH_NAME = re.compile(
    r"(.*[ _])?(batch|run|lot|charge|experiment|trial)[ _]?(id|no\.?|number|name|ref)?"
)


def suspect_values(name: str, values: np.ndarray, rows: np.ndarray) -> Iterator[str]:
    """Yield notes on a long flat run and on markers, given measurements and their data rows."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < 10:  # a switch or a recipe, which is flat and at its extremes by nature
        return
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    lengths = np.diff(starts, append=len(values))
    longest = lengths.argmax()
    if lengths[longest] >= max(20, 10 * np.median(lengths)):
        first, last = sorted(rows[[starts[longest], starts[longest] + lengths[longest] - 1]] + 1)
        yield (
            f"{name!r} is flat at {values[starts[longest]]:g} in data rows {first} to {last}; "
            "if the sensor was frozen, take them out with --exclude."
        )
    spread = levels[-2] - levels[1]
    for end, inner, word in ((0, 1, "lowest"), (-1, -2, "highest")):
        apart = abs(levels[end] - levels[inner]) > 3 * spread
        if apart or counts[end] >= max(5, 10 * np.median(counts), 2 * counts[inner]):
            value = repr(float(levels[end])).removesuffix(".0")
            yield (
                f"{name!r} is at its {word} value, {value}, in {counts[end]:,} row(s); if that is "
                f"a marker and no measurement, give --missing {value}."
            )


def suspect_batches(table: Table, unused: list[int]) -> Iterator[str]:
    """Yield a note on each unused column that seems to label batches."""
    for column in unused:
        name = table.names[column]
        if _BATCH_NAME.fullmatch(key(name)):
            count = table.cells[column].nunique()
            if 1 < count <= len(table.cells) / 2:
                yield (
                    f"{name!r} seems to label {count:,} batches, but the rows were read as one "
                    f"run; give --batch {name!r} to keep them apart."
                )
