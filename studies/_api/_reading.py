"""Reading new data for a saved model, as its own data was read."""

from dataclasses import replace
from typing import Any

import numpy as np

import processes
from esn_core import Model
from studies._evaluation._cleaning import listed, without_spikes
from studies._evaluation._provenance import learned_rows


def read_for(
    model: Model, data: Any, *, optional_outputs: bool = True, **options: Any
) -> processes.Reading:
    """Read a model's columns from tables, and refuse other units or another sample time.

    Spikes are taken out. The notes say so, and which rows the model learned from.

    Args:
        model: It supplies the names, and the options that it was fitted with.
        data: Paths or DataFrames.
        optional_outputs: Whether the outputs may be absent.
        options: Arguments of `processes.read`, which overrule the model's.
    """
    info, (inputs, outputs) = model.info, model.column_names
    columns = {"batch": info.get("batch_column"), "time": info.get("time_column")}
    like = processes.ReadOptions.from_json(info.get("reading") or columns)
    reading = processes.read(
        data,
        inputs=inputs,
        outputs=outputs,
        optional_outputs=optional_outputs,
        like=like,
        **options,
    )
    processes.check_units(reading.dataset, info.get("units", {}))
    processes.check_sample_time(reading.dataset, info.get("sample_time"), info.get("time_unit"))
    dataset, notes = reading.dataset, list[str]()
    if not info.get("keep_outliers"):
        dataset, notes = without_spikes(dataset, model.scaling)
    if len(rows := np.concatenate([learned_rows(batch, info) for batch in dataset.batches])):
        notes.append(f"The model learned from this data ({listed(rows)}), so errors flatter it.")
    return replace(reading, dataset=dataset, notes=(*reading.notes, *notes))
