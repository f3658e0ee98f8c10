"""A model's gains and times at an operating point, and how far its log can vouch for them."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from .._mixture import Mixture
from .._types import Array
from ._arguments import as_point, need_inputs
from ._description import Curve, Description, Response
from ._log import sample_time, time_unit
from ._steady import Steady
from ._steps import Steps

_CURVE_POINTS = 15  # with the operating point, one input's curve fills a block of lanes
_STILL = 1e-7  # a change in a row, on scaled signals, that is rest enough for three digits
_NEGLIGIBLE = 1e-3  # a gain, between signals scaled to their spread, that is too small to time
_DISSENT = 0.2  # of the shares: with so many against the sign of a gain, it is in doubt
_SETTLING = 3  # time constants that a log must span, to show where a response ends


def describe(model: Mixture, at: Any) -> Description:
    """See `Model.describe`."""
    need_inputs(model, "describe")
    return _Describer(model, as_point(model, at), typical=at is None).description()


class _Describer:
    """Point 0 of `steady` is the operating point. Each moving input's curve follows it."""

    def __init__(self, model: Mixture, point: Array, *, typical: bool) -> None:
        self.model, self.point, self.typical = model, point, typical
        self.inputs, self.outputs = model.column_names
        self.sample_time = sample_time(model)
        scaling, points = model.scaling, [point[None]]
        self.curves: dict[int, slice] = {}
        for column in np.flatnonzero(scaling.varies[: model.n_inputs]).tolist():
            first = 1 + _CURVE_POINTS * len(self.curves)
            self.curves[column] = slice(first, first + _CURVE_POINTS)
            line = np.tile(point, (_CURVE_POINTS, 1))
            line[:, column] = np.linspace(scaling.low[column], scaling.high[column], _CURVE_POINTS)
            points.append(line)
        self.steady = Steady(model, np.vstack(points), _STILL)
        systems = self.steady.systems(0) if self.steady.exists[0] else []
        self.shares = [shares for shares, _ in systems]
        self.members = [Steps.of(system, self.model.integrates) for _, system in systems]

    def description(self) -> Description:
        info, steady = self.model.info, self.steady
        return Description(
            at=dict(zip(self.inputs, self.point.tolist(), strict=True)),
            steady_state=dict(zip(self.outputs, _listed(steady.outputs[0]), strict=True)),
            integrating=[self.outputs[k] for k in np.flatnonzero(self.model.integrates)],
            units=dict(info.get("units", {})),
            sample_time=self.sample_time,
            time_unit=time_unit(self.model),
            responses={
                output: {name: self._response(k, column) for column, name in enumerate(self.inputs)}
                for k, output in enumerate(self.outputs)
            },
            notes=list(self._notes()),
        )

    @cached_property
    def _average(self) -> Steps:
        return Steps.average(self.shares, self.members)

    @cached_property
    def _seen(self) -> np.ndarray:
        points, levels = self.steady.points, self.steady.levels
        return self.steady.exists & (self.model.distance(points, levels) == 0)

    def _response(self, output: int, column: int) -> Response:
        numbers: dict[str, float] = {}
        spread, doubts = {}, list(self._input_doubts(column))
        if self.members:
            numbers = self._numbers(self._average, output, column)
            pairs = zip(self.shares, self.members, strict=True)
            each = [self._numbers(one, output, column) for shares, one in pairs if shares[output]]
            for name in numbers:
                if values := [found[name] for found in each if name in found]:
                    spread[name] = min(values), max(values)
            doubts += self._response_doubts(output, column, numbers)
        curve = self._curve(output, column)
        return Response(**numbers, spread=spread, curve=curve, supported=not doubts, doubts=doubts)

    def _numbers(self, steps: Steps, output: int, column: int) -> dict[str, float]:
        scale = self.steady.output_scales[0, output] / self.model.scaling.spread[column]
        size, integrates = (
            float(steps.final[output, column] * scale),
            self.model.integrates[output],
        )
        numbers = {"slope": size / self.sample_time} if integrates else {"gain": size}
        # An integrator's effect adds up, so it is weighed against its strongest input's.
        least = _NEGLIGIBLE * (np.abs(steps.final[output]).max() if integrates else 1.0)
        if times := steps.times(output, column, least):
            numbers["time_constant"] = times.time_constant * self.sample_time
            numbers["dead_time"] = times.dead_time * self.sample_time
            numbers["overshoot"] = times.overshoot
        return numbers

    @cached_property
    def _at_rest(self) -> Array:
        steady = self.steady
        return np.where(self.model.integrates, steady.rates / self.sample_time, steady.levels)

    def _curve(self, output: int, column: int) -> Curve:
        rows = self.curves.get(column, slice(0))
        x, y = self.steady.points[rows, column], self._at_rest[rows, output]
        gains = np.gradient(y, x[1] - x[0], edge_order=2) if len(x) else y
        seen = self._seen[rows].tolist()
        return Curve(input=x.tolist(), output=_listed(y), gain=_listed(gains), seen=seen)

    def _input_doubts(self, column: int) -> Iterator[str]:
        info, name = self.model.info, self.inputs[column]
        if column not in self.curves:
            yield f"{name!r} never moved in the log, so its effect is unknown."
        elif others := info.get("moved_together", {}).get(name):
            *first, last = (repr(one) for one in self.inputs if one == name or one in others)
            yield (
                f"{', '.join(first)} and {last} moved together in the log, so it cannot tell "
                "their effects apart."
            )
        elif name in info.get("unlearnable", ()):
            yield f"The log cannot show the effect of {name!r} on its own."
        if info.get("batch_process"):
            yield "The log is of batches, which need never come to rest as they do here."
        if not self.steady.exists[0]:
            yield "There is no steady state to take a step from."
        elif not self._seen[0]:
            yield "This steady state lies outside what the model has seen."

    def _response_doubts(self, output: int, column: int, numbers: dict[str, float]) -> list[str]:
        if "time_constant" not in numbers:
            return []
        doubts, final = [], self._average.final[output, column]
        pairs = zip(self.shares, self.members, strict=True)
        against = sum(
            shares[output] for shares, one in pairs if one.final[output, column] * final < 0
        )
        if against >= _DISSENT:
            doubts.append("The members disagree on the direction of this effect.")
        rows = (numbers["dead_time"] + _SETTLING * numbers["time_constant"]) / self.sample_time
        if rows > self.model.info.get("longest_batch", math.inf):
            doubts.append("This response takes longer to settle than the log lasts.")
        return doubts

    def _notes(self) -> Iterator[str]:
        model, steady = self.model, self.steady
        for name, trusted in model.info.get("trusted", {}).items():
            if not trusted:
                yield f"The fit's verdict on {name!r} was: not trusted. `esn report` says why."
        if not steady.exists[0]:
            yield f"{steady.lack(0)} Choose another operating point."
            return
        if restless := int((~steady.present[:, 0]).sum()):
            yield (
                f"Left out, since they do not come to rest here: {restless} of the "
                f"{len(model.members)} members."
            )
        held = sum(
            shares[0] * (rest.outputs[0, :, None] == rest.form.bounds).any(axis=1)
            for rest, shares in zip(steady.members, steady.shares, strict=True)
        )
        for output in np.flatnonzero(held):
            yield f"{self.outputs[output]!r} saturates here, so small steps may not move it."
        if unread := [repr(self.inputs[k]) for k in self.curves if not model.reads[k]]:
            yield f"The model does not read {', '.join(unread)}, as its fit found no effect."
        if "operating_point" not in model.info:
            point = "the operating point is the inputs' centre, and " if self.typical else ""
            yield (
                f"The model keeps no summary of its log, so {point}inputs that moved together may "
                "not be marked. `esn fit` adds one."
            )


def _listed(values: Array) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]
