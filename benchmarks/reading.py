"""Time `processes.read` beside pandas: on wide tables, and on long exports of five times the lines.

Usage: python benchmarks/reading.py [ROWS] [--cpu]

With --cpu the times are CPU seconds over all threads, in which other work on the machine counts
less. That overstates our time, as we read on several threads and pandas on one.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv

import processes

TARGET = 3.0
MOST_GB = 2.0
REPEATS = 3
TAGS = [f"FIC-{number}.PV" for number in range(101, 111)]
PEAK = """
import sys, processes
*inputs, output = sys.argv[2:]
processes.read(sys.argv[1], inputs=inputs, outputs=output)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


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


def long_forms(lines: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield long exports of ten tags, each with a quality."""
    rng = np.random.default_rng(0)
    seconds = np.arange(lines) // len(TAGS)
    export = pd.DataFrame(
        {
            "time": np.datetime64("2024-01-01", "s") + seconds,
            "tag": pd.Categorical.from_codes(np.arange(lines) % len(TAGS), TAGS),
            "value": rng.normal(50, 10, lines).round(4),
            "quality": pd.Categorical.from_codes((rng.random(lines) < 0.001) * 1, ["Good", "Bad"]),
        }
    )
    yield "long, shared times", export
    late = rng.integers(0, 1000, lines).astype("timedelta64[ms]")
    yield "long, own times", export.assign(time=export["time"] + late)


def pivot(path: Path) -> pd.DataFrame:
    return pd.read_csv(path).pivot(index="time", columns="tag", values="value")


def seconds(call: Callable[[], object]) -> float:
    clock = time.process_time if "--cpu" in sys.argv else time.perf_counter
    start = clock()
    call()
    return clock() - start


def compare(name: str, *calls: Callable[[], object], memory: str = "") -> float:
    """Print a row of the table, and return how many times as long as pandas we take."""
    times = [[seconds(call) for call in calls] for _ in range(REPEATS)]
    ours, bare = map(statistics.median, zip(*times, strict=True))
    print(f"| {name} | {ours:.2f} s | {bare:.2f} s | {ours / bare:.1f} | {memory} |", flush=True)
    return ours / bare


def peak_gb(path: Path) -> float:
    """Return the peak memory of a new process that reads a long export. It needs Linux."""
    command = [sys.executable, "-c", PEAK, str(path), *TAGS]
    return int(subprocess.run(command, capture_output=True, check=True).stdout) * 1024 / 1e9


def main(rows: int) -> int:
    ratios, peaks = [], []
    print("| Form | `processes.read` | pandas | Ratio | Peak memory |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, frame, options in forms(rows):
            frame.to_csv(path, index=False, **options)
            *inputs, output = frame.columns.drop("time", errors="ignore")
            ours = partial(processes.read, path, inputs=inputs, outputs=output)
            ratios.append(compare(name, ours, partial(pd.read_csv, path, **options)))
        for name, frame in long_forms(5 * rows):
            plain = pyarrow.csv.WriteOptions(quoting_style="none")
            pyarrow.csv.write_csv(pyarrow.table(frame), path, plain)  # pandas takes a minute
            peaks.append(peak_gb(path))
            ours = partial(processes.read, path, inputs=TAGS[:-1], outputs=TAGS[-1])
            ratios.append(compare(name, ours, partial(pivot, path), memory=f"{peaks[-1]:.2f} GB"))
    print(f"Worst ratio {max(ratios):.1f}; the target is at most {TARGET:.0f}.")
    print(f"Most memory {max(peaks):.2f} GB; the target is under {MOST_GB:.0f} GB.")
    return int(max(ratios) > TARGET or max(peaks) >= MOST_GB)


if __name__ == "__main__":
    sys.exit(main(next((int(word) for word in sys.argv[1:] if word.isdigit()), 1_000_000)))
