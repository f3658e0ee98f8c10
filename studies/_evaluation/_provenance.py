"""Recognising rows that were seen before, also as a part of another file, without keeping any."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from esn_core import Indices
from processes import Batch

_WINDOW = 16  # measured rows that make a signature
_MOST_KEPT = 1000  # signatures in a model file
_SAME = 0.9  # of the rows that two batches share in time: a few may have been bridged or cleaned
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, which spreads bits well


def record_of(batches: Sequence[Batch]) -> dict[str, Any]:
    """What a model's `info` keeps of the batches that it learned from.

    Only signatures that divide by a stride are kept, so a stretch has the same ones in any file.
    """
    signatures = np.unique(np.concatenate([_signatures(batch)[0] for batch in batches]))
    stride = len(signatures) // _MOST_KEPT + 1
    return {
        "learned_from": sorted(set(map(_fingerprint, batches))),
        "learned_rows": [f"{one:x}" for one in signatures[signatures % stride == 0].tolist()],
    }


def learned_rows(batch: Batch, info: Mapping[str, Any]) -> Indices:
    """The batch's rows, from the first to the last that the model of this `info` recognises."""
    if _fingerprint(batch) in info.get("learned_from", ()):
        return batch.rows
    kept = np.array([int(text, 16) for text in info.get("learned_rows", ())], dtype=np.uint64)
    signatures, spans = _signatures(batch)
    spans = spans[np.isin(signatures, kept)]
    return batch.rows[spans.min() : spans.max() + 1] if len(spans) else batch.rows[:0]


def repeated(batches: Sequence[Batch], among: int | None = None) -> list[np.ndarray]:
    """For each batch, which of its rows repeat those of a batch before it.

    Two exports of one log agree wherever they overlap. Two runs that merely begin alike do not.

    Args:
        among: If given, only repeats of that many leading batches count.
    """
    found = [np.zeros(len(batch), dtype=bool) for batch in batches]
    if len(batches) < 2:
        return found
    hashes = [_row_hashes(batch) for batch in batches]
    for later, earlier, shift in _alignments(batches):
        if among is not None and earlier >= among:
            continue
        shared = slice(max(-shift, 0), min(len(batches[later]), len(batches[earlier]) - shift))
        others = hashes[earlier][shared.start + shift : shared.stop + shift]
        found[later][shared] |= np.mean(hashes[later][shared] == others) >= _SAME
    return found


def _alignments(batches: Sequence[Batch]) -> Iterator[tuple[int, int, int]]:
    """A later and an earlier batch with rows in common, and what to add to the later's rows."""
    whole: dict[str, int] = {}
    for index, batch in enumerate(batches):  # also those that are too short for a signature
        if (earlier := whole.setdefault(_fingerprint(batch), index)) != index:
            yield index, earlier, 0
    signatures, spans = zip(*map(_signatures, batches), strict=True)
    owner = np.repeat(np.arange(len(batches)), list(map(len, signatures)))
    row = np.concatenate(spans)[:, 0]
    _, firsts, which = np.unique(np.concatenate(signatures), return_index=True, return_inverse=True)
    first = firsts[which]
    matches = np.column_stack([owner, owner[first], row[first] - row])[owner[first] < owner]
    distinct, counts = np.unique(matches, axis=0, return_counts=True)
    ranked = distinct[np.argsort(counts, kind="stable")].tolist()
    for pair, shift in {(one, other): shift for one, other, shift in ranked}.items():
        yield *pair, shift  # the commonest shift of each pair


def _fingerprint(batch: Batch) -> str:
    table = np.nan_to_num(np.hstack([batch.inputs, batch.outputs]), nan=np.inf)
    return hashlib.sha256(table.tobytes()).hexdigest()[:16]


def _row_hashes(batch: Batch) -> np.ndarray:
    """In single precision, so that the last digits of a file's numbers do not matter."""
    with np.errstate(over="ignore"):
        table = np.hstack([batch.inputs, batch.outputs]).astype(np.float32)
    return _hashed((np.nan_to_num(table, nan=np.inf) + 0).view(np.uint32))


def _hashed(words: np.ndarray) -> np.ndarray:
    """One 64-bit number for each row of unsigned integers."""
    hashes = np.zeros(len(words), dtype=np.uint64)
    for column in words.T:
        hashes = (hashes + column) * _MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
    return hashes


def _signatures(batch: Batch) -> tuple[np.ndarray, Indices]:
    """A hash of each window of measured rows, and the window's first and last row.

    Windows with few distinct rows are left out, since any log of a plant at rest has them.
    """
    rows = np.flatnonzero(~np.isnan(batch.outputs).all(axis=1))
    if len(rows) < _WINDOW:
        return np.zeros(0, dtype=np.uint64), np.zeros((0, 2), dtype=np.int64)
    windows = sliding_window_view(_row_hashes(batch)[rows], _WINDOW)
    ordered = np.sort(windows.astype(np.uint32), axis=1)
    varied = (ordered[:, 1:] != ordered[:, :-1]).sum(axis=1) >= _WINDOW // 2
    return _hashed(windows)[varied], sliding_window_view(rows, _WINDOW)[varied][:, [0, -1]]
