"""A model as C99: the members' general forms in one sparse matrix, and a loop over it."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np
from scipy.sparse import hstack

from .._form import GeneralForm
from .._model import Model
from .._scaling import LARGEST
from .._types import Array
from ._names import c_string, distinct, identifier, in_comment

BANNER = "/* Written by `esn export`."
_MEMBER_BYTES = 24  # six counts of 32 bits


@dataclass(frozen=True, eq=False)
class CSource:
    """The header and source of a model, whose names begin with `name`."""

    model: Model
    name: str
    real: str

    @cached_property
    def files(self) -> dict[str, str]:
        return {f"{self.name}.h": self._header(), f"{self.name}.c": self._source()}

    @cached_property
    def forms(self) -> list[GeneralForm]:
        return [member.form for member in self.model.members]

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.float32 if self.real == "float" else np.float64)

    @cached_property
    def costs(self) -> list[str]:
        """Sentences on the memory and the operations that a step needs."""
        model, forms, (starts, columns, values) = self.model, self.forms, self._matrix
        reals = len(values) + 3 * len(model.scaling.centre) + 7 * model.shares.size
        constants = reals * self.dtype.itemsize + starts.nbytes + columns.nbytes
        constants += _MEMBER_BYTES * len(forms)
        memory = (self._n_states + self._n_scratch) * self.dtype.itemsize + 1 + len(forms)
        products = sum(m.nnz for form in forms for m in (form.P, form.C, form.A, form.K))
        settling = 2 + max(form.settle + form.cold_settle for form in forms)
        return [
            f"Memory: about {constants:,} bytes of constants, and {memory:,} for each state.",
            f"A step takes {products:,} multiply-adds and {sum(f.n_units for f in forms):,} tanh. "
            f"The first settles the model, which takes as long as up to {settling:,} steps.",
        ]

    def fill(self, template: str, **values: Any) -> str:
        """Fill in a template of this folder. What is filled in is not searched again."""
        text = files(__package__).joinpath(f"{template}.in").read_text("utf-8")
        common = {"banner": BANNER, "name": self.name, "NAME": self.name.upper()}
        return Template(text).substitute(common, **values)

    def numbers(self, values: Iterable[float]) -> str:
        """Literals that keep every bit."""
        largest = np.finfo(self.dtype).max
        held = np.clip(np.array(values, float), -largest, largest).astype(self.dtype)
        suffix = "f" if self.real == "float" else ""
        return ", ".join("NAN" if np.isnan(value) else f"{value!s}{suffix}" for value in held)

    def table(self, rows: Iterable[Array]) -> str:
        return "\n".join(_wrapped(f"{{{self.numbers(row)}}},") for row in rows)

    def _header(self) -> str:
        model, step = self.model, self.model.info.get("sample_time")
        inputs, outputs = model.column_names
        return self.fill(
            "model.h",
            real=self.real,
            costs="\n * ".join(textwrap.wrap(" ".join(self.costs), 96)),
            sample_time=repr(float(step or 1)),
            inputs=self._enumeration("IN", inputs, 0),
            outputs=self._enumeration("OUT", outputs, len(inputs)),
            input_names="".join(f"{c_string(name)}, " for name in inputs),
            output_names="".join(f"{c_string(name)}, " for name in outputs),
            n_members=len(self.forms),
            n_states=max(self._n_states, 1),
            n_scratch=self._n_scratch,
        )

    def _enumeration(self, role: str, names: Sequence[str], first: int) -> str:
        scaling, units = self.model.scaling, self.model.info.get("units", {})
        labels = distinct(identifier(name).strip("_").upper() or "COLUMN" for name in names)
        lines = []
        for k, (name, label) in enumerate(zip(names, labels, strict=True), first):
            seen = f"{scaling.low[k]:.6g} to {scaling.high[k]:.6g} {units.get(name) or ''}"
            comment = in_comment(f'"{name}", seen from {seen.strip()}')
            lines.append(f"    {self.name.upper()}_{role}_{label}, /* {comment} */\n")
        return "".join(lines)

    def _source(self) -> str:
        model, (starts, columns, values) = self.model, self._matrix
        members, outputs, row, state = [], [], 0, 0
        for form, shares in zip(self.forms, model.shares, strict=True):
            counts = form.n_states, form.n_units, state, row, form.settle, form.cold_settle
            members.append(f"    {{{', '.join(map(str, counts))}}},")
            row += form.n_units + form.n_outputs + 3 * form.n_states
            state += form.n_states
            outputs += list(np.c_[shares, form.bounds, form.limits, form.integrates, form.anchors])
        scaling = model.scaling
        return self.fill(
            "model.c",
            f="f" if self.real == "float" else "",
            largest=int(min(LARGEST, np.log(np.finfo(self.dtype).max))),
            warps=int(scaling.warps),
            scales=self.table(np.c_[scaling.centre, scaling.spread, scaling.knee]),
            members="\n".join(members),
            outputs=self.table(outputs),
            start_type=f"{starts.dtype}_t",
            starts=_wrapped(", ".join(map(str, starts))),
            column_type=f"{columns.dtype}_t",
            columns=_wrapped(", ".join(map(str, columns)) or "0"),
            weights=_wrapped(self.numbers(values) or "0"),
        )

    @cached_property
    def _matrix(self) -> tuple[np.ndarray, np.ndarray, Array]:
        """Where each row's entries begin, their columns, and their values."""
        matrices = [
            matrix
            for form in self.forms
            for matrix in (form.P, form.C, hstack([form.A, form.K], "csr"), form.guess, form.finish)
        ]
        starts = np.concatenate([[0], *(np.diff(one.indptr) for one in matrices)]).cumsum()
        columns = np.concatenate([one.indices for one in matrices])
        values = np.concatenate([one.data for one in matrices])
        return _narrow(starts), _narrow(columns), values

    @property
    def _n_states(self) -> int:
        return sum(form.n_states for form in self.forms)

    @property
    def _n_scratch(self) -> int:
        longest = max(form.n_states + form.n_units for form in self.forms)
        return longest + self.model.n_inputs + 1 + 2 * self.model.n_outputs


def _narrow(indices: np.ndarray) -> np.ndarray:
    return indices.astype(np.min_scalar_type(int(indices.max(initial=0))))


def _wrapped(text: str) -> str:
    indent = " " * 4
    return textwrap.fill(
        text, 100, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )
