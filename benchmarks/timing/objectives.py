"""One objective, written for each library: fit on a table's first third, and run free on another.

A table is inputs, then one output. Workers import this, so it holds nothing else.
"""

import numpy as np

RIDGE, SCALE, LINKS, WASHOUT, PENALTY = 1e-8, 0.5, 10, 100, 10.0


def log_mse(predicted, measured):
    with np.errstate(all="ignore"):
        error = np.log10(np.mean((predicted - measured) ** 2))
    return float(error) if error < PENALTY else PENALTY


def our_score(table, params):
    from esn_core import UNFITTED, Model, Record, Settings, Training, TrainingSet

    size = len(table) // 3
    parts = np.where(np.arange(size) < WASHOUT, UNFITTED, 0)
    data = TrainingSet([Record(table[:size], parts)], table.shape[1] - 1)
    scales = dict.fromkeys(("input_scale", "feedback_scale", "bias_scale"), SCALE)
    member = Training(Settings(**params, **scales, ridge=RIDGE, in_degree=LINKS), data).member()
    runs = Model.of(member, data.scaling).free_runs(table, [size], size, WASHOUT)
    return PENALTY if runs is None else log_mse(runs[0, :, 0], table[size : 2 * size, -1])


def free_run_error(table, params, third):
    """rclib's."""
    from .common import rclib_network

    size = len(table) // 3
    centre, spread = table[:size].mean(axis=0), table[:size].std(axis=0)
    scaled, start = (table - centre) / spread, third * size
    drive = np.column_stack([scaled[:, :-1], np.roll(scaled[:, -1], 1)])
    shape = {
        "units": params["n_units"],
        "leak": params["leak_rate"],
        "radius": params["spectral_radius"],
    }
    try:
        network = rclib_network(
            drive[:size], scaled[:size, -1:], **shape, links=LINKS, scale=SCALE, ridge=RIDGE, seed=0
        )
    except RuntimeError:
        return PENALTY
    if table.shape[1] == 1:
        network.reset_reservoirs()
        outputs = network.predict_generative(drive[start - WASHOUT : start + 1], size)[:, 0]
    else:
        network.predict(drive[start - WASHOUT : start])
        outputs = np.empty(size)
        for step in range(size):
            outputs[step] = network.predict_online(drive[start + step : start + step + 1])[0, 0]
            drive[min(start + step + 1, len(drive) - 1), -1] = outputs[step]
    return log_mse(outputs * spread[-1] + centre[-1], table[start : start + size, -1])
