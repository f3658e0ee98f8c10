"""A trained network, written out in the general form."""

import numpy as np
from scipy import sparse

from .._form import GeneralForm, pickers
from .._training_set import TrainingSet
from .._types import Array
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
    sizes = [n, n_out, len(sums.columns), sum(delay for _, delay in settings.inputs)]
    n_s, integrates = sum(sizes), rows.integrates[:, None]

    # Each signal is a matrix that picks it out of [s, u, 1, w, y].
    x, bases, summed, lines, u, one, w, y = pickers(*sizes, n_in, 1, units, n_out)
    taps, shifted, sources = [], [], list[int]()
    for column, delay in settings.inputs:
        line = sparse.vstack([u[[column]], lines[len(sources) : len(sources) + delay]], "csr")
        taps.append(line[-1:])
        shifted.append(line[:-1])
        sources += [column] * delay
    v = sparse.vstack([x, *taps, summed, one]).toarray()
    results = net.M @ np.vstack([v, w.toarray()])
    terms = u[sums.columns].toarray() - sums.zeros[:, None] * one.toarray()
    bases, y = bases.toarray(), y.toarray()
    moved = [results[:n], np.where(integrates, y, bases), summed + sums.gains[:, None] * terms]

    # The guess is from [u, measured, known, 1].
    first_u, measured, known, first_one = np.split(
        np.eye(n_in + 2 * n_out + 1), np.cumsum([n_in, n_out, n_out])
    )
    surprise = measured - data.first_outputs[:, None] * known
    if data.from_rest:
        guess = net.G[:, : 1 + n_out] @ np.vstack([first_one, surprise])
    else:
        guess = _usual_state(data, rows, z[:, :n]) @ np.vstack([first_u, measured, first_one])
    levels = integrates * (surprise + data.first_outputs[:, None] * first_one)
    s, first = pickers(n_s, n_out)
    return GeneralForm(
        (net.P @ v)[:, : n_s + n_in + 1],
        (results[n:] + bases)[:, :-n_out],
        sparse.vstack([sparse.csr_array(np.vstack(moved)), *shifted]),
        np.zeros((n_s, n_out)),
        data.bounds,
        divergence_limits(data, rows.integrates.tolist(), linear=True),
        rows.integrates,
        np.vstack([guess, levels, sums.firsts[:, None] * first_one, first_u[sources]]),
        sparse.vstack([s[:n], first * integrates, s[n + n_out :]]),
        anchors=data.first_outputs,
        settle=0,
        cold_settle=0 if data.from_rest else _COLD_SETTLE,
    )


def _usual_state(data: TrainingSet, rows: Rows, states: Array) -> Array:
    """The regression of the states on a row's [u, y, 1]. An integrator's level says nothing."""
    table = np.concatenate(data.tables)
    table[:, data.n_inputs :] *= 1 - rows.integrates
    used = rows.fitted & ~np.isnan(rows.outputs).all(axis=1)
    causes = np.column_stack([np.nan_to_num(table[used]), np.ones(used.sum())])
    return regress(causes, states[used], ridge=1e-3).T
