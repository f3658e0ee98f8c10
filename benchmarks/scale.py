"""Time and memory of `esn fit` as the log grows to a million rows.

    python benchmarks/scale.py [--trials N]

Memory is the peak of the proportional set size, summed over the command and its workers (Linux).
"""

import argparse
import subprocess
import sys
import tempfile
import time

import pandas as pd
import psutil
from timing.interfaces import plant


def measure(rows, options):
    with tempfile.TemporaryDirectory() as folder:
        u, y = plant(rows)
        pd.DataFrame({"u": u[:, 0], "y": y[:, 0]}).to_csv(f"{folder}/log.csv", index=False)
        line = f"-m studies fit log.csv --inputs u --outputs y --out m.esn {options}"
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [sys.executable, *line.split()], cwd=folder, stdout=subprocess.DEVNULL
        )
        while process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(one.memory_full_info().pss for one in family))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.1)
        if process.returncode:
            sys.exit(process.returncode)
        print(
            f"{rows:,} rows: {time.perf_counter() - began:.0f} s, {peak / 1e9:.2f} GB", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int)
    trials = parser.parse_args().trials
    for rows in (100_000, 1_000_000):
        measure(rows, f"--trials {trials}" if trials else "")
