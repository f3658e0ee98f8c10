"""What the held-out and unseen runs show of how far an output's stated error will hold."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from esn_core import Array, Model, mse

from ._metrics import Evidence, by_name
from ._runs import Predictor
from ._task import Task

_ALIKE = 0.01  # of the inputs' variance: a smaller mean squared difference is a repeat
_MOST_COMPARED = 200  # pairs of an unseen run and a record, to keep many batches quick


def evidence(
    task: Task, predictor: Predictor, predicted: Array, measured: Array
) -> dict[str, Evidence]:
    """Gather it by output, given the predictions of the unseen rows."""
    names, errors = task.dataset.outputs, predicted - measured
    held_out = predictor.info.get("held_out", {}) if isinstance(predictor, Model) else {}
    known = np.isfinite(mse(predicted, measured))
    counts = np.where(known, (~np.isnan(errors)).sum(axis=0), np.nan)
    found = {"bias": by_name(names, np.nansum(errors, axis=0) / counts)}
    for key in ("selection_rmse", "independent", "drift"):
        found[key] = by_name(names, held_out.get(key, np.full(len(names), np.nan)))
    repeated = _repeated_share(task)
    return {
        name: Evidence(**{key: one[name] for key, one in found.items()}, repeated=repeated)
        for name in names
    }


def _repeated_share(task: Task) -> float:
    seen = [record.table[:, : task.n_inputs] for record in task.records()]
    whole = np.concatenate(seen)
    varies = np.ptp(whole, axis=0) > 0
    if not varies.any():
        return 0.0
    mean, spread = whole.mean(axis=0)[varies], whole.std(axis=0)[varies]
    records = [(one[:, varies] - mean) / spread for one in sorted(seen, key=len, reverse=True)]
    runs = task.unseen_runs[:_MOST_COMPARED]
    records = records[: _MOST_COMPARED // len(runs)]
    unseen = (task.tables[run.table][run.starts[0] : run.end, : task.n_inputs] for run in runs)
    stretches = [(one[:, varies] - mean) / spread for one in unseen]
    repeats = [_is_among(one, records) for one in stretches]
    return float(np.average(repeats, weights=list(map(len, stretches))))


def _is_among(stretch: Array, records: Sequence[Array]) -> bool:
    """Whether a stretch comes close to some record at some shift, as far as the longest reaches."""
    stretch = stretch[: len(records[0])]
    for record in records:
        if (shifts := len(record) - len(stretch) + 1) < 1:
            break
        size = fft.next_fast_len(len(record))
        spectrum = fft.rfft(record, size, axis=0) * fft.rfft(stretch, size, axis=0).conj()
        products = fft.irfft(spectrum.sum(axis=1), size)[:shifts]
        sums = np.cumsum(np.r_[0, np.square(record).sum(axis=1)])
        squares = sums[len(stretch) :] - sums[:shifts] - 2 * products + np.square(stretch).sum()
        if squares.min() < _ALIKE * stretch.size:
            return True
    return False
