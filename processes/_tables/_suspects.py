"""Pointing out what was read as given, but is probably not what the user wants."""

import re
from collections.abc import Iterator

import numpy as np

from .._advice import option
from ._cells import Table, spell
from ._names import is_time_name, key
from ._times import looks_like_stamps

_BATCH_NAME = re.compile(
    r"(.*[ _])?(batch|run|lot|charge|experiment|trial)[ _]?(id|no\.?|number|name|ref)?"
)

_LEVELS = 10  # a signal with fewer is a switch or a recipe, flat and at its extremes by nature
_FLAT = 20  # rows
_OFTEN = 5  # a flat run is unusual only if it is this many times as long as the fifth longest
_AROUND = 10  # rows on either side of a flat run that show how the signal otherwise behaves
_PILE = 5  # rows at one extreme value


def frozen_run(values: np.ndarray, is_input: bool) -> tuple[int, int] | None:
    """Return the first and last position of the longest flat run that looks like a stuck sensor.

    Such a signal moves in nearly every row, stops dead within its range, and moves on. A held
    setting has no noise, and a plant at rest has settled, or is at zero or at a limit.
    """
    repeats = np.flatnonzero(values[1:] == values[:-1])
    begins = np.flatnonzero(np.diff(repeats, prepend=-2) > 1)
    lengths = np.diff(begins, append=len(repeats))
    common = np.sort(lengths)[-_OFTEN] if len(lengths) >= _OFTEN else 0
    long = np.flatnonzero(lengths >= max(_FLAT - 1, _OFTEN * common))
    if not len(long):
        return None
    changes = np.diff(values)
    sizes = abs(changes[changes != 0])
    if not len(sizes):
        return None
    usual, limits = np.median(sizes), (0, values.min(), values.max())
    for run in long[np.argsort(-lengths[long], kind="stable")]:
        first = int(repeats[begins[run]])
        last = first + int(lengths[run])
        if first < _AROUND or values[first] in limits:
            continue
        before, after = changes[first - _AROUND : first - 1], changes[last : last + _AROUND]
        is_lively = np.mean(np.r_[before, after] != 0) >= 0.8
        stops_dead = np.median(abs(before[-3:])) > usual / 5
        is_noisy = np.sum(before[1:] * before[:-1] < 0) >= 2
        catches_up = not is_input and abs(after[:1]).sum() > 3 * usual
        if is_lively and stops_dead and (is_noisy or catches_up):
            return first, last
    return None


def suspect_markers(name: str, values: np.ndarray, is_input: bool) -> Iterator[str]:
    """Yield a note on each extreme value that stands apart from the others, as -9999 would."""
    if len(np.unique(values[:: len(values) // 5000 + 1])) < _LEVELS:
        return
    low, high = values.min(), values.max()
    inner = values[(values > low) & (values < high)]
    inner_low, inner_high = inner.min(), inner.max()
    for extreme, nearest, word in ((low, inner_low, "lowest"), (high, inner_high, "highest")):
        count = np.count_nonzero(values == extreme)
        distance = abs(extreme - nearest) / (inner_high - inner_low)
        lone_negative = extreme < 0 <= nearest and extreme % 1 == 0 and len(inner) > 10 * count
        piled = count >= _PILE and count >= 3 * np.count_nonzero(values == nearest)
        switched_off = is_input and extreme == 0
        if not switched_off and (distance > 3 or (piled and (distance > 1 or lone_negative))):
            marker = option(
                "missing", int(extreme) if spell(extreme).lstrip("-").isdigit() else float(extreme)
            )
            yield (
                f"{name!r} is at its {word} value, {spell(extreme)}, in {count:,} row(s), far from "
                f"the rest; if that is a marker and no measurement, give {marker}."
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
                    f"run; give {option('batch', name)} to keep them apart."
                )


def suspect_times(table: Table, unused: list[int]) -> Iterator[str]:
    """Yield a note on each unused column of times, for a table that was read without a time."""
    for column in unused:
        cells = table.cells[column]
        is_named = is_time_name(table.names[column]) and key(table.names[column]) != "t"
        if looks_like_stamps(cells) or (is_named and column == table.columns[0]):
            see = f"{option('time')} and {option('batch')}"
            yield f"{table.names[column]!r} holds times but is unused; see {see}."
