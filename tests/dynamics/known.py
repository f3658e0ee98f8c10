"""Models whose dynamics are known exactly, since they are written down by hand."""

import numpy as np
from scipy import signal

from esn_core import UNBOUNDED, FormMember, GeneralForm, Model, Scaling


def member(A, B, C, D, *, P=None, into_states=None, integrates=None, bound=UNBOUNDED, limit=1e6):
    """s ← A s + B u + into_states · tanh(P [s, u, 1]), and y = C s + D u."""
    A, B, C, D = map(np.atleast_2d, (A, B, C, D))
    (n, n_in), n_out = B.shape, len(C)
    P = np.zeros((0, n + n_in + 1)) if P is None else np.atleast_2d(P)
    into_states = np.zeros((n, 0)) if into_states is None else np.atleast_2d(into_states)
    form = GeneralForm(
        P=P,
        C=np.hstack([C, D, np.zeros((n_out, 1 + len(P)))]),
        A=np.hstack([A, B, np.zeros((n, 1)), into_states, np.zeros((n, n_out))]),
        K=np.zeros((n, n_out)),
        bounds=np.tile([-bound, bound], (n_out, 1)),
        limits=np.tile([-limit, limit], (n_out, 1)),
        integrates=np.zeros(n_out) if integrates is None else np.array(integrates, float),
        guess=np.zeros((n, n_in + 2 * n_out + 1)),
        finish=np.eye(n, n + n_out),
        anchors=np.zeros(n_out),
        settle=0,
        cold_settle=0,
    )
    return FormMember("trained", form)


def filtered(numerator, denominator, **options):
    """The member that computes `scipy.signal.lfilter`."""
    size = max(len(numerator), len(denominator))
    b, a = (np.pad(np.array(p, float), (0, size - len(p))) for p in (numerator, denominator))
    A, B = np.vstack([-a[1:], np.eye(size - 2, size - 1)]), np.eye(size - 1, 1)
    return member(A, B, b[1:] - b[0] * a[1:], b[0], **options)


def lag(gain, time_constant, dead_time=0, **options):
    pole = np.exp(-1 / time_constant)
    return filtered([0] * dead_time + [gain * (1 - pole)], [1, -pole], **options)


def oscillator():
    """Has a limit cycle round an unstable rest, unless a large input saturates its units."""
    turn = 1.3 * np.array([[np.cos(0.3), -np.sin(0.3)], [np.sin(0.3), np.cos(0.3)]])
    P = np.hstack([turn, [[1, 0], [0, 0]]])
    return member(np.zeros((2, 2)), np.zeros((2, 1)), [1, 0], 0, P=P, into_states=np.eye(2))


def average(*members, centre=0.0, spread=1.0, knee=0.0, **info):
    """Equal shares of members with inputs u, v, ... and outputs y, z, seen over ±2 spreads."""
    n_in, n_out = members[0].form.n_inputs, members[0].form.n_outputs
    centre, spread, knee = (np.zeros(n_in + n_out) + given for given in (centre, spread, knee))
    scaling = Scaling(centre, spread, centre - 2 * spread, centre + 2 * spread, knee)
    shares = np.full((len(members), n_out), 1 / len(members))
    return Model(members, shares, scaling, tuple("uvw"[:n_in]), tuple("yz"[:n_out]), info=info)


def steps_of(linear, rows):
    """A linear model's step responses, shape (rows, outputs, inputs)."""
    return np.stack(signal.dstep(tuple(linear), n=rows)[1], axis=-1)
