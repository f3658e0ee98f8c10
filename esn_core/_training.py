"""Fitting a network's readout, on all parts of the data or with one left out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ._readout import Rows, block_rows, needs_qr, prefilter, solve
from ._reservoir import DrivenReservoir, Reservoir
from ._reservoir_kernels import PackedReservoir, collect
from ._reservoir_member import ReservoirMember
from ._settings import Settings
from ._training_set import UNFITTED, TrainingSet
from ._types import Array
from ._wiring import wire

_NOTHING = np.zeros((0, 0))
_SMALLEST_RIDGE = 1e-26  # below it, rounding in collinear features would be fitted
# A unit in single precision errs with a variance of about 1e-14 / leak_rate. Summed over the rows,
# that acts as a ridge, so it is allowed where the real one is a thousand times as large.
_SINGLE_RIDGE = 1e-11


class _Group(NamedTuple):
    """Outputs that share one regression, since they are measured in the same rows."""

    outputs: list[int]
    summed: bool
    parts: dict[int, Rows]


class Training:
    """One network driven over a training set, from which readouts are then solved cheaply.

    The states are collected once, so each fold of a cross-validation costs only a solve.

    Args:
        settings: The network.
        data: What it learns from.
        reservoir: Recurrent weights to use in place of random ones. One that brings its own
            input weights is taken as it is, and starts from x = 0.
        single: Whether the units may be driven in single precision, if the ridge hides that.
    """

    def __init__(
        self,
        settings: Settings,
        data: TrainingSet,
        reservoir: Reservoir | None = None,
        *,
        single: bool = False,
    ) -> None:
        self._settings, self._data = settings, data
        self._wired = wired = wire(settings, data, reservoir)
        n_units = wired.reservoir.n_units
        n_direct = len(wired.drive) if settings.direct else int(settings.intercept)
        self._ridges = np.full(n_units + n_direct, max(settings.ridge, _SMALLEST_RIDGE), float)
        if settings.direct_ridge is not None:
            self._ridges[n_units + 1 :] = max(settings.direct_ridge, _SMALLEST_RIDGE)
        if n_direct:  # a strong ridge must not pull the mean as well
            self._ridges[n_units] = min(self._ridges[n_units], 1e-3)
        self._exact = needs_qr(self._ridges, data.n_rows)
        self._teacher, self._tables = wired, data.tables
        hidden = settings.ridge * wired.leak_rate > _SINGLE_RIDGE * data.n_rows
        self._single = single and hidden and n_units > 0 and wired.reservoir.on_diagonals

        # Unmeasured outputs are fed back from the very readout that is being fitted. So start
        # from those of the same network without feedback, which needs none, and fit again.
        holes = settings.feeds_back and not data.complete
        if holes:
            unfed = replace(settings, output_lags=0, tracking=0.5)
            guide = Training(unfed, data, reservoir, single=single).member(rough=True)
            self._tables = [np.where(np.isnan(t), _predictions(guide, t), t) for t in data.tables]
        self._collect()
        if holes:
            self._teacher, self._tables = replace(wired, readout=self._readout(None)), data.tables
            self._collect()
        for _ in range(settings.refinements):
            self._teacher = replace(wired, readout=self._readout(None))
            self._tables = [_predictions(self._teacher, table) for table in self._tables]
            self._collect()

    def member(self, without: int | None = None, *, rough: bool = False) -> ReservoirMember:
        """Return the network fitted on every part, or on all but one.

        A `rough` one is only for scoring here and now. It runs in the precision that it was driven
        in, until it is copied or sent to another process.
        """
        wired, readout = self._wired, self._readout(without)
        net = wired.kernel_with(readout, single=rough and self._single)
        as_wired = self._data.from_rest or isinstance(wired.reservoir, DrivenReservoir)
        return wired.fitted(readout, net, wired.initial if as_wired else self._resting_state(net))

    def _readout(self, without: int | None) -> Array:
        readout = np.zeros(self._wired.readout.shape)
        try:
            for group in self._groups:
                parts = [rows for part, rows in group.parts.items() if part != without]
                readout[group.outputs, : len(self._ridges)] = solve(parts, self._ridges).T
        except np.linalg.LinAlgError:
            if self._exact:
                raise
            self._exact = True
            self._collect()
            return self._readout(without)
        return readout

    def _collect(self) -> None:
        data, n_features = self._data, len(self._ridges)
        keys = list(zip(data.patterns, self._wired.integrates.tolist(), strict=True))
        self._groups = []
        for key in dict.fromkeys(keys):
            outputs = [output for output, other in enumerate(keys) if other == key]
            parts = {p: Rows(n_features + len(outputs), exact=self._exact) for p in data.parts}
            self._groups.append(_Group(outputs, bool(key[1]), parts))
        noise = np.random.default_rng(self._settings.seed) if self._settings.noise else None
        for index in range(len(data.records)):
            self._collect_record(index, noise)

    def _collect_record(self, index: int, generator: np.random.Generator | None) -> None:
        data = self._data
        net = self._teacher.single_kernel if self._single else self._teacher.kernel
        state = net.initial
        n_in, n_features, half = data.n_inputs, len(self._ridges), self._settings.noise
        step = block_rows(n_features + data.n_outputs, exact=self._exact)
        for first, last, part in data.records[index].stretches:
            carries = [np.zeros((2, n_features + len(group.outputs))) for group in self._groups]
            for begin in range(first, last, step):
                span = slice(begin, min(begin + step, last))
                rows, noise = self._tables[index][span].copy(), _NOTHING
                if generator is not None:
                    noise = generator.uniform(-half, half, (len(rows), net.drive[:, 0].size))
                design = np.empty((len(rows), n_features + data.n_outputs))
                state = collect(net, state, begin == 0, rows, design, noise)
                if part == UNFITTED:
                    continue
                if self._tables is not data.tables:  # the teacher changed; the targets did not
                    change = (data.tables[index][span] - self._tables[index][span])[:, n_in:]
                    design[:, n_features:] += np.nan_to_num(change)
                self._add(design, data.measured[index][span], part, carries)
        self._last_state = state

    def _add(
        self, design: Array, measured: np.ndarray, part: int, carries: Sequence[Array]
    ) -> None:
        n_features, pole = len(self._ridges), 1 - 1 / self._settings.smoothing
        for group, carry in zip(self._groups, carries, strict=True):
            block = design
            if len(self._groups) > 1:
                targets = design[:, n_features:][:, group.outputs]
                block = np.ascontiguousarray(np.hstack([design[:, :n_features], targets]))
            if pole or not self._data.complete:
                mask = np.ascontiguousarray(measured[:, group.outputs[0]])
                kept = prefilter(block, mask, group.summed, pole, carry)
                block = block if kept == len(block) else block[:kept].copy()
            group.parts[part].add(block)

    def _resting_state(self, net: PackedReservoir) -> Array:
        """A state that the readout knows, to start from, yet with no row of the data in it.

        From x = 0, which was washed out, a large readout gives wild outputs and feeds them back.
        """
        n_in = self._data.n_inputs
        rows = np.zeros((net.depth, n_in + self._data.n_outputs))
        rows[:, n_in:] = np.nan
        state = collect(net, self._last_state, False, rows, _NOTHING, _NOTHING)
        state[net.n_units : net.n_units + self._data.n_outputs] = 0.0
        return state


def _predictions(member: ReservoirMember, table: Array) -> Array:
    """The table with its outputs replaced by one-step predictions."""
    rows = table.copy()
    collect(member.kernel, member.kernel.initial, True, rows, _NOTHING, _NOTHING)
    return rows
