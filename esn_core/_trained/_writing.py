"""A trained network, written out in the general form."""

from typing import Any

import numpy as np
from scipy import sparse

from .._form import GeneralForm
from .._training_set import TrainingSet
from .._types import Array, Indices
from .._wiring import divergence_limits
from ._kernels import Rows
from ._linear_start import regress
from ._network import Network
from ._rows import Sums
from ._settings import TrainedSettings

_COLD_SETTLE = 200  # steps, until a study has measured how long the member takes


def general_form(
    net: Network, settings: TrainedSettings, sums: Sums, data: TrainingSet, rows: Rows, z: Array
) -> GeneralForm:
    """Return the form, with K zero. Its s is [x, the outputs' bases, sums, delay lines].

    `z` is the network's trace over `rows`.
    """
    n, n_in, n_out, units = net.n_states, data.n_inputs, data.n_outputs, len(net.P)
    columns, delays = np.array(settings.inputs, dtype=int).T
    head = n + n_out + len(sums.columns)  # the states before the delay lines
    n_s, integrates = head + delays.sum(), rows.integrates[:, None]
    width, ends = n_s + n_in + 1 + units + n_out, head + delays.cumsum()

    def pick(places: Any) -> Array:
        """The matrix that picks these entries out of [s, u, 1, w, y]."""
        return (np.asarray(places)[:, None] == np.arange(width)).astype(float)

    x, bases, summed = np.split(pick(range(head)), [n, n + n_out])
    u, one, w, y = np.split(pick(range(n_s, width)), np.cumsum([n_in, 1, units]))
    v = np.vstack([x, pick(np.where(delays, ends - 1, n_s + columns)), summed, one])
    results = net.M @ np.vstack([v, w])
    terms = sums.gains[:, None] * (u[sums.columns] - sums.zeros[:, None] * one)
    A: Any = np.vstack([results[:n], np.where(integrates, y, bases), summed + terms])
    finish: Any = np.eye(head, n_s + n_out)
    finish[n : n + n_out] = np.eye(n_out, n_s + n_out, n_s) * integrates
    if lines := n_s - head:  # each takes an input, and passes it along
        sources = np.arange(head - 1, n_s - 1)
        sources[(ends - delays - head)[delays > 0]] = n_s + columns[delays > 0]
        shifts = sparse.coo_array((np.ones(lines), (range(lines), sources)), (lines, width))
        A = sparse.vstack([sparse.coo_array(A), shifts])
        kept = sparse.eye_array(lines, n_s + n_out, k=head)
        finish = sparse.vstack([sparse.coo_array(finish), kept])

    # The guess is from [u, measured, known, 1].
    first_u, measured, known, first_one = np.split(
        np.eye(n_in + 2 * n_out + 1), np.cumsum([n_in, n_out, n_out])
    )
    surprise = measured - data.first_outputs[:, None] * known
    if data.from_rest:
        guess = net.G[:, : 1 + n_out] @ np.vstack([first_one, surprise])
    else:
        guess = _usual_state(data, columns, rows, z[:, :n]) @ np.vstack(
            [first_u, measured, first_one]
        )
    levels = integrates * (surprise + data.first_outputs[:, None] * first_one)
    return GeneralForm(
        (net.P @ v)[:, : n_s + n_in + 1],
        (results[n:] + bases)[:, :-n_out],
        A,
        np.zeros((n_s, n_out)),
        data.bounds,
        divergence_limits(data, rows.integrates.tolist(), linear=True),
        rows.integrates,
        np.vstack(
            [guess, levels, sums.firsts[:, None] * first_one, first_u[columns.repeat(delays)]]
        ),
        finish,
        anchors=data.first_outputs,
        settle=0,
        cold_settle=0 if data.from_rest else _COLD_SETTLE,
    )


def _usual_state(data: TrainingSet, columns: Indices, rows: Rows, states: Array) -> Array:
    """The regression of the states on a row's [u, y, 1], but for unread inputs and levels."""
    table = np.concatenate(data.tables)
    table *= np.r_[np.isin(np.arange(data.n_inputs), columns), 1 - rows.integrates]
    used = rows.fitted & ~np.isnan(rows.outputs).all(axis=1)
    causes = np.column_stack([np.nan_to_num(table[used]), np.ones(used.sum())])
    return regress(causes, states[used], ridge=1e-3).T
