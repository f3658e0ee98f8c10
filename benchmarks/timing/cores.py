"""A whole default fit of a long log on one core and on two, and what more cores would give."""

import os
import tempfile
import warnings
from functools import partial

from corpus import corpus

import studies

from .common import interleaved, row

CORES, REPEATS = 16, 3


def fit(entry, cores, seed):
    """Held to those cores where the system can, as the main thread would use one more."""
    pin = getattr(os, "sched_setaffinity", None)
    allowed = sorted(os.sched_getaffinity(0)) if pin else []
    with tempfile.TemporaryDirectory() as folder:
        options = {"workers": cores, "storage": f"{folder}/a.db", "progress": False, "seed": seed}
        if pin:
            pin(0, allowed[:cores])
        studies.tune(entry.train, inputs=entry.inputs, outputs=entry.outputs, **options)
        if pin:
            pin(0, allowed)


def main():
    if "wiener_hammerstein" not in (entries := corpus()):
        return
    warnings.simplefilter("ignore")
    fit(entries["sim-short-record"](0), 1, 0)  # loads the kernels
    entry = entries["wiener_hammerstein"](0)
    seconds, _ = interleaved({cores: partial(fit, entry, cores) for cores in (1, 2)}, REPEATS)
    ratio = seconds[1] / seconds[2]
    serial = 2 / ratio - 1  # by Amdahl's law
    row("One core, s", "Two, s", "Ratio (target 1.8)", "Serial share", f"At most, on {CORES} cores")
    row(*seconds.values(), ratio, serial, 1 / (serial + (1 - serial) / CORES))
