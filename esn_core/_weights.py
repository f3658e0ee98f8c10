"""A fitted network's weights as ordinary arrays."""

from dataclasses import dataclass

import numpy as np

from ._reservoir_member import ReservoirMember
from ._scaling import Scaling
from ._types import Array


@dataclass(frozen=True, eq=False)
class Weights:
    """The network of an `ESN`, with its scaling folded in, so u and y are in the data's units::

        x[t] = (1 − leak_rate) x[t−1] + leak_rate tanh(w x[t−1] + w_in U + w_feedback Y + bias)
        y[t] = w_out x[t] + direct_in U + direct_feedback Y + intercept

    U is u[t], u[t−1], ... and Y is y[t−1], y[t−2], ..., each joined into one vector. Before the
    first row, u is that of the first row.

    Attributes:
        initial: The x from which a run starts.
        initial_feedback: The Y from which a run without measurements starts.
    """

    w: Array
    w_in: Array
    w_feedback: Array
    bias: Array
    leak_rate: float
    w_out: Array
    direct_in: Array
    direct_feedback: Array
    intercept: Array
    initial: Array
    initial_feedback: Array

    @classmethod
    def of(cls, member: ReservoirMember, scaling: Scaling) -> "Weights":
        """Unfold a member that an `ESN` fitted, whose taps all read plain values."""
        n, n_out = member.n_units, len(member.readout)
        n_in, (columns, lags, _) = len(scaling.centre) - n_out, member.taps.T
        fed = columns >= n_in
        in_width = n_in * (lags[~fed].max(initial=-1) + 1)
        out_lags = lags[fed].max(initial=0)

        # The member's [1, z] is this matrix times [1, U, Y].
        to_taps = np.zeros((1 + len(lags), 1 + in_width + out_lags * n_out))
        places = np.where(fed, in_width + (lags - 1) * n_out - n_in, lags * n_in) + columns
        slopes = member.tap_gains / scaling.spread[columns]
        to_taps[1 + np.arange(len(lags)), 1 + places] = slopes
        to_taps[:, 0] = [1.0, *(-slopes * scaling.centre[columns])]

        readout, splits = member.readout * scaling.spread[n_in:, None], [1, 1 + in_width]
        bias, w_in, w_feedback = np.hsplit(member.drive.T @ to_taps, splits)
        intercept, direct_in, direct_feedback = np.hsplit(readout[:, n:] @ to_taps, splits)
        past = scaling.restore(member.initial[n + n_out :].reshape(-1, n_in + n_out))
        return cls(
            w=member.gain * member.reservoir.dense(),
            w_in=w_in,
            w_feedback=w_feedback,
            bias=bias[:, 0],
            leak_rate=member.leak_rate,
            w_out=readout[:, :n],
            direct_in=direct_in,
            direct_feedback=direct_feedback,
            intercept=intercept[:, 0] + scaling.centre[n_in:],
            initial=member.initial[:n].copy(),
            initial_feedback=past[::-1][:out_lags, n_in:].ravel(),
        )
