"""A whole default fit of a long log on one core and on two, and what more cores would give."""

import tempfile
import time
import warnings

from corpus import corpus

import studies

from .common import row

CORES = 16


def main():
    if "wiener_hammerstein" not in (entries := corpus()):
        return
    warnings.simplefilter("ignore")
    entry, seconds = entries["wiener_hammerstein"](0), []
    for workers in (1, 2):
        with tempfile.TemporaryDirectory() as folder:
            options = {"workers": workers, "storage": f"{folder}/a.db", "progress": False}
            began = time.perf_counter()
            studies.tune(entry.train, inputs=entry.inputs, outputs=entry.outputs, **options)
            seconds.append(time.perf_counter() - began)
    ratio = seconds[0] / seconds[1]
    serial = 2 / ratio - 1  # by Amdahl's law
    row("One core, s", "Two, s", "Ratio", "Serial share", f"At most, on {CORES} cores")
    row(*seconds, ratio, serial, 1 / (serial + (1 - serial) / CORES))
