"""A model as an ONNX graph: a scan over the rows for each member, and then their average."""

import json
from dataclasses import dataclass

import numpy as np
from scipy.sparse import hstack

from .._form import GeneralForm
from .._model import Model
from .._scaling import LARGEST
from .._types import Array
from ._graph import Graph

_TEXT = (
    "Maps `inputs` (rows, inputs) to `outputs` (rows, outputs), in the log's units. `measured` may "
    "give measured outputs for the leading rows, with NaN where there are none. To carry a run on, "
    "pass `next_state` back as `state`. `diverged` marks the rows that cannot be trusted. The "
    "intervals are left out."
)


def graph(model: Model, name: str) -> bytes:
    """The state is: whether the run has started, whether each member is lost, and their s."""
    g, n_in, n_out = Graph(), model.n_inputs, model.n_outputs
    forms = [member.form for member in model.members]
    ends = 1 + len(forms) + np.cumsum([0, *(form.n_states for form in forms)])
    inputs = g.input("inputs", ["rows", n_in])
    measured = g.input("measured", ["measured_rows", n_out], np.full((1, n_out), np.nan))
    state = g.input("state", [int(ends[-1])], np.zeros(ends[-1]))

    centre, spread, knee = model.scaling.centre, model.scaling.spread, model.scaling.knee[n_in:]
    rows = g("Shape", inputs, end=1)
    inputs = g("Div", g("Sub", inputs, centre[:n_in]), spread[:n_in])
    measured = g.join(measured, g("Expand", np.nan, g.join(rows, [n_out])))
    measured = _warped(g, g("Slice", measured, [0], rows), knee)
    measured = g("Div", g("Sub", measured, centre[n_in:]), spread[n_in:])

    fresh, outputs, lost, states = g("Equal", g("Gather", state, 0), 0.0), [], [], []
    for index, form in enumerate(forms):
        s = g("Slice", state, [ends[index]], [ends[index + 1]])
        s, y, escapes = _Member(g, form).run(fresh, s, inputs, measured)
        so_far = g("Add", g("CumSum", escapes, 0), g("Gather", state, 1 + index))
        outputs.append(y)
        lost.append(g.number(g("Greater", so_far, 0.0)))
        states.append(s)
    mixed, enough = _average(g, outputs, lost, model.shares)
    mixed = _unwarped(g, g("Add", g("Mul", mixed, spread[n_in:]), centre[n_in:]), knee)

    g.output("outputs", mixed, ["rows", n_out])
    flags = [g("Gather", one, -1) for one in lost]
    g.output("next_state", g.join([1.0], *flags, *states), [int(ends[-1])])
    g.output("diverged", g("Not", g("Squeeze", enough, [1])), ["rows"], boolean=True)
    facts = {key: model.info.get(key) for key in ("units", "sample_time")}
    facts["inputs"], facts["outputs"] = model.column_names
    return g.to_bytes(name, _TEXT, {key: json.dumps(value) for key, value in facts.items()})


@dataclass(frozen=True)
class _Member:
    """`GeneralForm`'s methods, as nodes."""

    g: Graph
    form: GeneralForm

    def run(self, fresh: str, s: str, inputs: str, measured: str) -> tuple[str, str, str]:
        """Return the last state, the outputs, and per row how many of them reached a limit."""
        g, form, nothing = self.g, self.form, np.full(self.form.n_outputs, np.nan)
        u, first = g("Gather", inputs, 0), g("Gather", measured, 0)

        def cold() -> tuple[str, Array]:
            return self._start(u, g("Identity", nothing), form.cold_settle), nothing

        def primed() -> tuple[str, str]:
            """The start settles on row 0's measurements, which its outputs must not see."""
            _, unaided, _ = self._step(cold()[0], u, g("Identity", nothing))
            return self._start(u, first, form.settle), unaided

        blind = g("Greater", g("ReduceMin", g.number(g("IsNaN", first)), keepdims=0), 0.0)
        s, unaided = g.branch(fresh, lambda: g.branch(blind, cold, primed), lambda: (s, nothing))
        # A scan cannot slice a table without columns, so it takes u with its 1.
        s, y, escapes = g.scan(self._step_biased, s, self._biased(inputs), measured)
        top = g("Where", g("IsNaN", unaided), g("Gather", y, [0]), unaided)
        return s, g.join(top, g("Slice", y, [1], g("Shape", y, end=1))), escapes

    def _biased(self, inputs: str) -> str:
        return self.g("Pad", inputs, [0, 0, 0, 1], 1.0)

    def _step(self, s: str, u: str, measured: str) -> tuple[str, str, str]:
        return self._step_biased(s, self.g.join(u, [1.0]), measured)

    def _step_biased(self, s: str, u: str, measured: str) -> tuple[str, str, str]:
        g, form = self.g, self.form
        v = g.join(s, u)
        if form.n_units:
            v = g.join(v, g("Tanh", g.product(form.P, v)))
        bounded = g.clip(g.product(form.C, v), form.bounds)
        y, unmeasured = g.clip(bounded, form.limits), g("IsNaN", measured)
        escaped = g.number(g("And", unmeasured, g("Not", g("Equal", bounded, y))))
        v = g.join(v, y, g("Where", unmeasured, 0.0, g("Sub", measured, y)))
        return g.product(hstack([form.A, form.K], "csr"), v), y, g("ReduceSum", escaped)

    def _start(self, u: str, measured: str, steps: int) -> str:
        g, form = self.g, self.form
        missing = g("IsNaN", measured)
        given = g("Where", missing, 0.0, measured)
        s = g.product(form.guess, g.join(u, given, g.number(g("Not", missing)), [1.0]))
        if not steps:
            return s
        held = g("Where", missing, np.where(form.integrates, form.anchors, np.nan), measured)
        tables = (g("Expand", row, [steps, 1]) for row in (g.join(u, [1.0]), held))
        s, y, _ = g.scan(self._step_biased, s, *tables)
        return g.product(form.finish, g.join(s, g("Gather", y, 0)))


def _average(g: Graph, outputs: list[str], lost: list[str], shares: Array) -> tuple[str, str]:
    """Lost members are left out. Also returns, per row, whether enough are left."""
    left = [g("Mul", g("Sub", 1.0, gone), share) for gone, share in zip(lost, shares, strict=True)]
    everyone, sound = (
        g("Sum", *(g("Mul", y, weight) for y, weight in zip(outputs, weights, strict=True)))
        for weights in (list(shares), left)
    )
    total = g("Sum", *left)
    enough = g("Greater", g("ReduceMin", total, axes=[1]), 0.5)
    return g("Where", enough, g("Div", sound, total), everyone), enough


# onnxruntime has neither asinh nor sinh in double.


def _warped(g: Graph, values: str, knee: Array) -> str:
    if not knee.any():
        return values
    x = g("Abs", g("Div", values, np.where(knee > 0, knee, 1.0)))
    size = g("Log", g("Add", x, g("Sqrt", g("Add", g("Mul", x, x), 1.0))))
    return g("Where", knee > 0, g("Where", g("Less", values, 0.0), g("Neg", size), size), values)


def _unwarped(g: Graph, warped: str, knee: Array) -> str:
    if not knee.any():
        return warped
    x = g.clip(warped, np.array([[-LARGEST, LARGEST]]))
    sinh = g("Div", g("Sub", g("Exp", x), g("Exp", g("Neg", x))), 2.0)
    return g("Where", knee > 0, g("Mul", sinh, knee), warped)
