"""What the commands print: results to stdout, everything else to stderr."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TextIO

import processes

if TYPE_CHECKING:
    from studies._evaluation._metrics import Errors
    from studies._results._summary import Summary


def print_json(content: Mapping[str, Any]) -> None:
    if "notes" in content:
        content = {**content, "notes": list(map(processes.as_flags, content["notes"]))}
    print(json.dumps(content, allow_nan=False))


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {processes.as_flags(note)}", file=sys.stderr)


def number(value: Any) -> str:
    if value is None or value != value:
        return "-"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def print_table(
    head: Sequence[str], rows: Iterable[Sequence[Any]], file: TextIO | None = None
) -> None:
    """Print aligned columns. Nothing is wrapped or cut, so names can be copied."""
    lines = [list(head), *([number(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        print("  " + "  ".join(cells).rstrip(), file=file)


def print_reading(reading: "processes.Reading", file: TextIO) -> None:
    dataset = reading.dataset
    rows, batches = sum(map(len, dataset.batches)), len({b.name for b in dataset.batches})
    parts = [f"Read {rows} rows", f" in {batches} batches" * (batches > 1)]
    if dataset.sample_time:
        step = f"{dataset.sample_time:g} {dataset.time_unit or ''}".strip()
        parts.append(f", one every {step} by {dataset.time_column!r}")
    print("".join(parts) + ":", file=file)
    print_table(
        ("column", "role", "unit", "first", "min", "max", "measured", "bridged"),
        (
            (
                c.name,
                c.role,
                c.unit,
                *(f"{v:.6g}" for v in (c.first, c.min, c.max)),
                c.measured,
                c.bridged,
            )
            for c in reading.columns
        ),
        file,
    )
    if reading.unused:
        print(f"  Unused: {', '.join(reading.unused)}", file=file)


def print_errors(
    errors: "Errors", units: Mapping[str, str], others: Mapping[str, "Errors"]
) -> None:
    """A row per output, with the RMSE of `others`, by their headings, beside its own."""
    covered = errors.coverage
    head = ["output", "unit", "RMSE", "MSE", *others, "points"]
    rows = []
    for name in errors.rmse:
        row = [name, units.get(name), errors.rmse[name], errors.mse[name]]
        row += [*(other.rmse[name] for other in others.values()), errors.points[name]]
        if covered:
            row.append(None if covered[name] is None else f"{covered[name]:.0%}")
        rows.append(row)
    print_table(head + ["in 90% interval"] * bool(covered), rows)


def print_batches(batches: Mapping[str, "Errors"] | None) -> None:
    if batches:
        print("RMSE by batch:")
        names = list(next(iter(batches.values())).rmse)
        print_table(["batch", *names], ([k, *v.rmse.values()] for k, v in batches.items()))


def print_result(summary: "Summary") -> None:
    from studies._results._verdict import baseline_heading

    print(*summary.verdict, "", sep="\n")
    print(f"Study {summary.study}: {summary.trials} trials, {summary.seconds:.1f} s")
    print("Best: " + " ".join(f"{k}={number(v)}" for k, v in summary.best_params.items()))
    if summary.made_of:
        print(f"Model: {summary.made_of}")
    if evolution := summary.evolution:
        fate = "kept" if evolution.kept else "not kept"
        print(f"Evolution: {evolution.coefficients} coefficients, {fate}")
    for split, extent in summary.splits.items():
        print(f"{split.capitalize()}: {extent}")
    runs = f"{summary.runs} free runs" if summary.runs > 1 else "one free run"
    print(f"\nUnseen error, over {runs} with a horizon of {summary.horizon} rows:")
    baselines = {baseline_heading(summary, k): v for k, v in summary.baselines.items()}
    print_errors(summary.unseen, summary.units, baselines)
    print_batches(summary.batches)
    if selection := summary.selection:
        print("The experiment's own scores:")
        rows = [
            (metric, name, value, summary.unseen.named(metric)[name])
            for metric, values in selection.items()
            for name, value in values.items()
        ]
        print_table(("score", "output", "selection", "unseen"), rows)
    if fed := summary.with_measurements:
        print("With each measurement fed back after its row (not a free run):")
        print_errors(fed.model, summary.units, {"last measurement RMSE": fed.last_measurement})
