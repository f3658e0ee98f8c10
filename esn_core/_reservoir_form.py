"""A reservoir, written out in the general form."""

from typing import Any

import numpy as np
from scipy import sparse

from ._form import GeneralForm
from ._reservoir_kernels import INCREMENT, SQUASHED


def general_form(member: Any) -> GeneralForm:
    """Return the form of a `ReservoirMember`, whose s is [x, offsets, past rows of u and y]."""
    columns, lags, kinds = member.taps.T
    if (kinds == SQUASHED).any():
        raise ValueError(
            "This network feeds back the tanh of its output, as EvoESN's paper does, so it has no "
            "general form: it can be simulated, but not differentiated or exported."
        )
    n, n_out, depth = member.n_units, len(member.readout), member.kernel.depth
    n_s, leak = len(member.initial), member.leak_rate
    n_in = (n_s - n - n_out) // depth - n_out

    # Each signal is a matrix that picks it out of [s, u, 1, w, y].
    x, offsets, past, u, one, w, y = _pickers(n, n_out, n_s - n - n_out, n_in, 1, n, n_out)
    table, width = sparse.vstack([past, u], "csr"), n_in + n_out
    cells = (depth - lags) * width + columns
    changes = _diagonal(kinds == INCREMENT) @ table[np.maximum(cells - width, 0)]
    z = sparse.vstack([one, _diagonal(member.tap_gains) @ (table[cells] - changes)])

    sums = member.gain * member.reservoir.sparse() @ x + sparse.csr_array(member.drive.T) @ z
    new_x = (1 - leak) * x + leak * w
    outputs = sparse.csr_array(member.readout) @ sparse.vstack([new_x, z]) + offsets
    outputs += _diagonal(member.integrates) @ past[-n_out:]

    to_offsets = member.tracking * (1 - member.integrates)
    to_past = np.where(member.integrates, member.tracking or 1.0, 1 - to_offsets)
    gains = np.zeros((n_s, n_out))
    gains[n : n + n_out], gains[-n_out:] = np.diag(to_offsets), np.diag(to_past)
    return GeneralForm(
        sums.tocsr()[:, : n_s + n_in + 1],
        outputs.tocsr()[:, :-n_out],
        sparse.vstack([new_x, offsets, past[width:], u, y - offsets]),
        gains,
        member.bounds,
        member.limits,
        member.integrates,
        *_start(member, n_in, depth),
        anchors=member.initial[-n_out:],
        settle=member.settle,
        cold_settle=member.cold_settle,
    )


def _start(member: Any, n_in: int, depth: int) -> tuple[Any, Any]:
    """The past rows take the first row's values. After settling, offsets and levels are reset."""
    n, n_out, n_s = member.n_units, len(member.readout), len(member.initial)
    u, measured, known, one = _pickers(n_in, n_out, n_out, 1)
    initial = sparse.csr_array(member.initial[:, None]) @ one
    guess = [initial[: n + n_out]]
    for end in range(n_s - (depth - 1) * (n_in + n_out), n_s + 1, n_in + n_out):
        rows = slice(end - n_out, end)
        guess += [u, measured + initial[rows] - _diagonal(member.initial[rows]) @ known]
    s, first = _pickers(n_s, n_out)
    levels = _diagonal(member.integrates) @ first
    levels += _diagonal(1 - member.integrates) @ s[-n_out:]
    finish = sparse.vstack([s[:n], 0 * s[n : n + n_out], s[n + n_out : -n_out], levels])
    return sparse.vstack(guess), finish


def _pickers(*sizes: int) -> list[Any]:
    """For a vector that is made of parts of these sizes, the matrix that picks out each."""
    identity, ends = sparse.eye_array(sum(sizes), format="csr"), np.cumsum(sizes)
    return [identity[end - size : end] for size, end in zip(sizes, ends, strict=True)]


def _diagonal(values: np.ndarray) -> Any:
    return sparse.diags_array([values.astype(float)], offsets=[0], shape=(len(values),) * 2)
