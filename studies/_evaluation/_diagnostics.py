"""Inputs whose effect the data cannot show, or that give the answer away."""

from typing import NamedTuple

import numpy as np

from esn_core import Array, Scaling

from ._kind import Kind
from ._task import Task

_COLLINEAR, _COPY, _LONGEST_SHIFT, _ROWS = 1e-4, 0.995, 100, 20_000


class Doubt(NamedTuple):
    """Inputs whose own effect the data cannot show, and a sentence that says why."""

    inputs: list[str]
    note: str


def unlearnable(task: Task) -> list[str]:
    """The inputs whose own effect the data cannot show."""
    doubted = {name for doubt in _doubts(task) for name in doubt.inputs}
    return [name for name in task.dataset.inputs if name in doubted]


def input_notes(task: Task) -> list[str]:
    """A sentence for each input that deserves one, judged on the rows that are learned from."""
    tables = [record.table for record in task.records()]
    varying = _varying(task, Scaling.learn(np.concatenate(tables)))
    copies = _copies(task, max(tables, key=len)[:_ROWS], varying)
    return [doubt.note for doubt in _doubts(task)] + copies


def loop_notes(task: Task) -> list[str]:
    """A sentence for each input that a controller computed.

    Raises:
        ValueError: If nothing else moved one, so that the log does not show the plant.
    """
    notes = []
    for loop in task.loops:
        name, output = task.dataset.inputs[loop.input], task.dataset.outputs[loop.output]
        if not loop.excited:
            raise ValueError(
                f"The log shows only the controller, not the plant: {name!r} follows from "
                f"{output!r} by a feedback law at a fixed set point, so a model would learn that "
                f"law's inverse. Log a test with steps in the set point, or in {name!r} with the "
                "loop in manual; or use a set point that moves as the input. If there is no "
                "controller, give `open_loop=True`."
            )
        note = f"The log is in closed loop: a controller computed {name!r} from {output!r}."
        if loop.same_row:
            note += " So it acts on the model only from the next row."
        notes.append(note)
    return notes


def _varying(task: Task, scaling: Scaling) -> list[int]:
    return np.flatnonzero(scaling.varies[: task.n_inputs]).tolist()


def _doubts(task: Task) -> list[Doubt]:
    names, tables = task.dataset.inputs, [record.table for record in task.records()]
    whole = np.concatenate(tables)
    scaling = Scaling.learn(whole)
    varying = _varying(task, scaling)
    doubts = [
        Doubt(
            [name],
            f"Input {name!r} is constant in the training rows, so its effect cannot be learned.",
        )
        for column, name in enumerate(names)
        if column not in varying
    ]
    scaled = scaling.apply(whole[:: len(whole) // _ROWS + 1])
    doubts += _collinear(scaled[:, varying], [names[column] for column in varying])
    if task.kind is Kind.BATCH_PROCESS and len(tables) > 1:
        longest = max(tables, key=len)
        same = [
            names[c]
            for c in varying
            if all((t[:, c] == longest[: len(t), c]).all() for t in tables)
        ]
        if same:
            note = (
                f"Identical in every batch: {', '.join(map(repr, same))}. The model "
                "can use such an input as a clock, but cannot learn its effect."
            )
            doubts.append(Doubt(same, note))
    return doubts


def _collinear(inputs: Array, names: list[str]) -> list[Doubt]:
    """Each input that the ones before it explain, with those that take part."""
    doubts, kept, gram = [], list[int](), inputs.T @ inputs / len(inputs)
    for column, name in enumerate(names):
        weights = np.linalg.lstsq(gram[np.ix_(kept, kept)], gram[kept, column])[0]
        if kept and gram[column, column] - gram[kept, column] @ weights < _COLLINEAR:
            others = [names[k] for k, w in zip(kept, weights, strict=True) if abs(w) > 0.01]
            note = (
                f"Input {name!r} is collinear with {', '.join(map(repr, others))}, "
                "so their separate effects cannot be learned."
            )
            doubts.append(Doubt([name, *others], note))
        else:
            kept.append(column)
    return doubts


def _copies(task: Task, table: Array, varying: list[int]) -> list[str]:
    notes, reach = [], min(_LONGEST_SHIFT, len(table) // 4)
    shifts = np.arange(-reach, reach + 1)
    for output, name in enumerate(task.dataset.outputs):
        y = table[:, task.n_inputs + output]
        rows = reach + np.flatnonzero(~np.isnan(y[reach : len(y) - reach]))[:2000]
        if len(rows) < 20 or not np.ptp(y[rows]):
            continue
        target = (y[rows] - y[rows].mean()) / y[rows].std()
        for column in varying:
            shifted = table[rows + shifts[:, None], column]
            shifted -= shifted.mean(axis=1, keepdims=True)
            match = np.abs(shifted @ target) / np.maximum(shifted.std(axis=1) * len(rows), 1e-300)
            if match.max() > _COPY:
                shift = int(shifts[match.argmax()])
                when = f"{abs(shift)} rows {'later' if shift > 0 else 'earlier'}"
                notes.append(
                    f"Input {task.dataset.inputs[column]!r} is nearly a copy of the output "
                    f"{name!r}{f', {when}' if shift else ''} (correlation {match.max():.4f}). "
                    "If it is a measurement of that output, or a controller computes it from that, "
                    "it gives the answer away: leave it out."
                )
    return notes
