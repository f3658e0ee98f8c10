"""How long the commands take to answer, and the first run's compilation."""

import os
import subprocess
import sys
import tempfile

from .common import interleaved, row

FIT = "fit log.csv --inputs inflow --outputs level --out m.esn --storage {}.db"


def esn(line, folder, **environment):
    command = [sys.executable, "-m", "studies", *line.split()]
    subprocess.run(
        command, cwd=folder, env=os.environ | environment, check=True, capture_output=True
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        esn("simulate conic-tank --samples 2000 --out log.csv", folder)
        fits = {
            name: lambda seed, name=name: esn(
                FIT.format(name), folder, NUMBA_CACHE_DIR=f"{folder}/cache"
            )
            for name in ("first", "later")
        }
        fit, _ = interleaved(fits, 1)
        lines = ("--help", "predict m.esn log.csv --out p.csv")
        quick, _ = interleaved(
            {line: lambda seed, line=line: esn(line, folder) for line in lines}, 5
        )
    row("What", "Seconds", "Target")
    row("`esn --help`", quick[lines[0]], 0.3)
    row("`esn predict` on 2,000 rows", quick[lines[1]], 2.5)
    row("The first default `esn fit` on 2,000 rows, compiling included", fit["first"], 45)
    row("The same fit, later", fit["later"], "")
