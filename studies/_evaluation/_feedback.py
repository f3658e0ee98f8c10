"""Finding the inputs that a controller computed from an output.

Such an input holds the output's noise. A model that may read it in the same row learns the
controller's inverse, which fits the log far better than the plant does. Each pair of an input and
an output is judged alone, by its *surprises*: what the recent past of both fails to predict.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from esn_core import Array

_LAGS = 12  # enough for a PID law with a filter, and for a plant's first response
_FEWEST, _MOST = 100, 4000  # rows, for regressions on twice that many lags
_IN_STEP = 0.2  # correlation of the signs of two signals' bends, below which a pair is passed over
_NOISY = 0.02  # of an input's spread: smaller median surprises hardly bias a fit to free runs
_JUMP = 7.0  # median sizes, or nearly five standard deviations: a surprise that is no noise
_LINKED, _LOCKED = 0.7, 0.9  # correlations of surprises, without jumps and with them
_SIGNIFICANT = 3.0  # F on `_LAGS` degrees of freedom, which chance reaches once in 3,000
_UNANSWERED = 0.25  # of the answer that a jump would get if it acted within its row
_RESPONSE = 100  # rows of a step response that tell which way a plant goes, even if it integrates
_NO_GAIN = 0.05  # of the effect within the row
_LAWFUL = 0.5  # of the input's own surprises, for what a PID law may leave unexplained
_WHITE = 0.9  # of an input's spread: an integral's surprises are smaller
_EXACT = 1e-6  # of the variance: no measurement follows another so closely


@dataclass(frozen=True)
class Loop:
    """An input that was computed from an output, both given by their position.

    Attributes:
        same_row: Whether from that row's output, and not from the row before.
        excited: Whether anything else moved it, as a set point does. If not, the log shows only
            the controller.
        noisy: Whether so much of the output's noise reaches it that free runs mislead.
    """

    input: int
    output: int
    same_row: bool
    excited: bool
    noisy: bool


def find_loops(tables: Sequence[Array], n_inputs: int) -> list[Loop]:
    """The loops in tables of inputs and then outputs."""
    return [
        Loop(column, output, same_row, not pair.is_only_a_controller, pair.is_noisy)
        for column, output, same_row, pair in _pairs(tables, n_inputs)
        if pair.is_only_a_controller or pair.is_under_control
    ]


def _pairs(tables: Sequence[Array], n_inputs: int) -> Iterator[tuple[int, int, bool, "_Pair"]]:
    """The pairs worth judging, with the input in its own row and then a row earlier."""
    width = _LAGS + 2
    views = [sliding_window_view(one, width, axis=0) for one in tables if len(one) >= width]
    if not (views and n_inputs):
        return
    stride = -(-sum(map(len, views)) // _MOST)
    windows = np.concatenate([view[::stride, :, ::-1] for view in views])  # newest first
    bends = np.sign(np.diff(windows[:, :, :4], n=2))
    for output in range(windows.shape[1] - n_inputs):
        whole = ~np.isnan(windows[:, n_inputs + output]).any(axis=1)
        y = windows[whole, n_inputs + output, 1:]
        if len(y) < _FEWEST or not np.ptp(y[:, 0]):
            continue
        in_step = np.einsum(
            "t,tcr->cr", bends[whole, n_inputs + output, 1], bends[whole, :n_inputs]
        )
        for column, first in np.argwhere(np.abs(in_step) > _IN_STEP * len(y)).tolist():
            if np.ptp((u := windows[whole, column, first : first + _LAGS + 1])[:, 0]):
                yield column, output, first == 1, _Pair(_standard(u), _standard(y))


@dataclass(frozen=True, eq=False)
class _Pair:
    """An input and an output. Each has a column for a row, and one for each row before it."""

    u: Array
    y: Array

    @cached_property
    def is_only_a_controller(self) -> bool:
        """Whether the input follows from the output by a controller's law and nothing else.

        Under integral action, that law's inverse has no static gain. A proportional controller
        leaves a straight line that is exact, and falls.
        """
        together = _correlation(self.u[:, 0], self.y[:, 0])
        if together < 0 and 1 - together**2 < _EXACT:
            return True
        if abs(link := _correlation(*self._surprises.T)) < _LOCKED or link * together < 0:
            return False  # levels that oppose the link were moved by a set point
        on_u, on_y = self._plant
        unexplained = _fit(self.y[:, :3], self.u[:, 0] - self.u[:, 1])[1]
        return bool(
            abs(on_u.sum()) < _NO_GAIN * abs(on_u[0] * (1 - on_y.sum()))
            and unexplained.std() < _LAWFUL * self._own.std()
            and self._own.std() < _WHITE
        )

    @property
    def is_under_control(self) -> bool:
        """Whether the surprises are linked against the plant's direction, and u is the follower.

        A plant with an inverse response links them too. But there the output's past says nothing
        more of the input, and a jump in the input is answered within its row.
        """
        of_u, of_y = self._surprises.T
        jumps = np.abs(of_u) > _JUMP * np.median(np.abs(of_u))
        calm_u, calm_y = self._surprises_in(~jumps).T if jumps.any() else (of_u, of_y)
        if abs(link := _correlation(calm_u, calm_y)) < _LINKED:
            return False
        if link * self._step_response() > 0 and link * _correlation(self.u[:, 0], self.y[:, 0]) > 0:
            return False
        answers = of_y[jumps] / of_u[jumps] * (calm_u @ calm_u) / (calm_u @ calm_y)
        if len(answers) and np.median(answers) < _UNANSWERED:
            return True
        gained = (self._own @ self._own - of_u @ of_u) / _LAGS
        return bool(gained > _SIGNIFICANT * of_u.var())

    @property
    def is_noisy(self) -> bool:
        return bool(np.median(np.abs(self._surprises[:, 0])) > _NOISY)

    @cached_property
    def _surprises(self) -> Array:
        return self._surprises_in(slice(None))

    def _surprises_in(self, rows: np.ndarray | slice) -> Array:
        u, y = self.u[rows], self.y[rows]
        return _fit(np.hstack([u[:, 1:], y[:, 1:]]), np.column_stack([u[:, 0], y[:, 0]]))[1]

    @cached_property
    def _own(self) -> Array:
        """What the input's own past fails to predict of it."""
        return _fit(self.u[:, 1:], self.u[:, 0])[1]

    @cached_property
    def _plant(self) -> list[Array]:
        """The weights on u and on y of an ARX model that may read the input in the same row."""
        return np.split(_fit(np.hstack([self.u, self.y[:, 1:]]), self.y[:, 0])[0], [_LAGS + 1])

    def _step_response(self) -> float:
        (on_u, on_y), past = self._plant, np.zeros(_LAGS)
        for row in range(_RESPONSE):
            past = np.r_[on_u[: row + 1].sum() + on_y @ past, past[:-1]]
        return float(past[0])


def _standard(values: Array) -> Array:
    return (values - values[:, 0].mean()) / values[:, 0].std()


def _fit(regressors: Array, targets: Array) -> tuple[Array, Array]:
    """The weights and residuals of least squares with a constant."""
    regressors, targets = regressors - regressors.mean(axis=0), targets - targets.mean(axis=0)
    weights = np.linalg.lstsq(regressors.T @ regressors, regressors.T @ targets, rcond=1e-13)[0]
    return weights, targets - regressors @ weights


def _correlation(first: Array, second: Array) -> float:
    """Of values whose mean is zero."""
    return float(first @ second) / (float(np.linalg.norm(first) * np.linalg.norm(second)) or 1.0)
