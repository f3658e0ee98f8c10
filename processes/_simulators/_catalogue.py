"""Finding the processes, and running one by name."""

import importlib
import pkgutil
from collections.abc import Mapping
from numbers import Integral
from types import MappingProxyType

import numpy as np

from .. import _simulators
from .._dataset import Batch, Dataset
from ._process import Process

MAX_BATCHES = 1000
MAX_ROWS = 1_000_000


def _discover() -> dict[str, Process]:
    found = pkgutil.iter_modules(_simulators.__path__, f"{_simulators.__name__}.")
    modules = [importlib.import_module(entry.name) for entry in found]
    return {p.name: p for module in modules for p in getattr(module, "DECLARED", ())}


PROCESSES: Mapping[str, Process] = MappingProxyType(_discover())


def simulate(
    name: str, *, seed: int = 0, samples: int | None = None, batches: int | None = None
) -> Dataset:
    """Generate data from one of `PROCESSES`.

    Asking for more samples or more batches extends the data of a seed, and changes none of it.

    Args:
        name: The process.
        seed: Fixes every random draw.
        samples: The rows of each batch. The default is the process's own.
        batches: The number of independent runs. The default is the process's own.

    Example:
        >>> tank = simulate("conic-tank", samples=100)
        >>> tank.inputs, tank.outputs, tank.batches[0].outputs.shape
        (('inflow',), ('level',), (100, 1))
    """
    if name not in PROCESSES:
        raise ValueError(f"There is no process {name!r}; choose from {', '.join(PROCESSES)}.")
    process = PROCESSES[name]
    if not isinstance(seed, Integral) or seed < 0:
        raise ValueError(f"`seed={seed!r}` must be a whole number, 0 or more.")
    samples = _count("samples", samples, process.samples, process.max_samples)
    batches = _count("batches", batches, process.batches, MAX_BATCHES)
    if samples * batches > MAX_ROWS:
        raise ValueError(
            f"{batches:,} batches of {samples:,} samples are more than the limit of "
            f"{MAX_ROWS:,} rows; lower `samples=...` or `batches=...`."
        )
    return Dataset(
        inputs=process.inputs,
        outputs=process.outputs,
        batches=tuple(_batch(process, seed, index, samples) for index in range(batches)),
        units=dict(process.units),
        batch_column="batch" if max(batches, process.batches) > 1 else None,
        time_column="time" if process.sample_time else None,
        sample_time=process.sample_time,
    )


def _count(name: str, value: int | None, default: int, limit: int) -> int:
    if value is None:
        return default
    if not isinstance(value, Integral) or not 1 <= value <= limit:
        raise ValueError(f"`{name}={value!r}` must be a whole number from 1 to {limit:,}.")
    return int(value)


def _batch(process: Process, seed: int, index: int, samples: int) -> Batch:
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(index,)))
    inputs, outputs = process.run(rng, samples)
    steps = np.arange(samples, dtype=np.int64)
    time = (steps + 1) * process.sample_time if process.sample_time else None
    return Batch(str(index + 1), inputs, outputs, index * samples + steps, time)
