"""Time `processes.read` on a million rows of ten columns, beside a bare `pandas.read_csv`.

Usage: python benchmarks/reading.py [ROWS]
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import processes

TARGET = 3.0
REPEATS = 7


def forms(rows: int) -> Iterator[tuple[str, pd.DataFrame, dict[str, str]]]:
    """Yield each form's name, its table, and the options that pandas writes and reads it with."""
    rng = np.random.default_rng(0)
    exact = pd.DataFrame(rng.normal(50, 10, (rows, 10)), columns=list("abcdefghij"))
    short = exact.round(4)
    dated = short.drop(columns="a").assign(time=pd.date_range("2024-01-01", periods=rows, freq="s"))
    holed = short.astype(object).mask(rng.random(short.shape) < 0.001, "Bad")
    yield "17 digits", exact, {}
    yield "4 decimals", short, {}
    yield "ISO dates", dated, {}
    yield "Bad markers", holed, {}
    yield "semicolons, decimal commas", short, {"sep": ";", "decimal": ","}


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main(rows: int) -> int:
    worst = 0.0
    print("| Form | `processes.read` | `pandas.read_csv` | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, frame, options in forms(rows):
            frame.to_csv(path, index=False, **options)
            *inputs, output = frame.columns.drop("time", errors="ignore")
            calls = (
                partial(processes.read, path, inputs=inputs, outputs=output),
                partial(pd.read_csv, path, **options),
            )
            times = [[seconds(call) for call in calls] for _ in range(REPEATS)]
            ours, bare = map(statistics.median, zip(*times, strict=True))
            worst = max(worst, ours / bare)
            print(f"| {name} | {ours:.2f} s | {bare:.2f} s | {ours / bare:.1f} |", flush=True)
    print(f"Worst ratio {worst:.1f}; the target is at most {TARGET:.0f}.")
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000))
