"""Building an ONNX graph as one would write the NumPy for it."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError:
    raise ImportError("Export to ONNX needs onnx: pip install 'esn-studies[export]'.") from None

_OPSET, _IR_VERSION = 17, 8  # of 2022, which runtimes in the field can read
_GATHER_COST = 4  # of an entry that is picked out by its index, over one of a dense matrix

Shape = Sequence[int | str]


class Graph:
    """Collects nodes. A value is its name; anything else that a node is given is a constant."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._defaults: list[Any] = []
        self._constants: dict[tuple[Any, ...], Any] = {}
        self._names = (f"v{number}" for number in itertools.count())

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        return self._add(operator, operands, 1, attributes)[0]

    def input(self, name: str, shape: Shape, default: np.ndarray | None = None) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, TensorProto.DOUBLE, shape))
        if default is not None:
            self._defaults.append(numpy_helper.from_array(default, name))
        return name

    def output(self, name: str, value: str, shape: Shape, *, boolean: bool = False) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        kind = TensorProto.BOOL if boolean else TensorProto.DOUBLE
        self._outputs.append(helper.make_tensor_value_info(name, kind, shape))

    def join(self, *values: Any, axis: int = 0) -> str:
        return self("Concat", *values, axis=axis)

    def number(self, truth: str) -> str:
        return self("Cast", truth, to=TensorProto.DOUBLE)

    def clip(self, value: str, ends: np.ndarray) -> str:
        return self("Min", self("Max", value, ends[:, 0]), ends[:, 1])

    def product(self, matrix: csr_array, vector: str) -> str:
        """A sparse matrix is held as the same number of entries for each row, padded with zeros."""
        counts = np.diff(matrix.indptr)
        if _GATHER_COST * (width := counts.max(initial=1)) >= matrix.shape[1]:
            return self("MatMul", matrix.toarray(), vector)
        filled = np.arange(width) < counts[:, None]
        columns, values = np.zeros(filled.shape, np.int32), np.zeros(filled.shape)
        columns[filled], values[filled] = matrix.indices, matrix.data
        terms = self("Mul", self("Gather", vector, columns), values)
        return self("MatMul", terms, np.ones(width))

    def branch(
        self, truth: str, then: Callable[[], Sequence[Any]], otherwise: Callable[[], Sequence[Any]]
    ) -> list[str]:
        bodies = {"then_branch": self._body(then, 0), "else_branch": self._body(otherwise, 0)}
        return self._add("If", [truth], len(bodies["then_branch"].output), bodies)

    def scan(self, step: Callable[..., Sequence[str]], state: str, *tables: str) -> list[str]:
        """Call `step(state, *rows)` on each row. Returns the last state, and its other results."""
        body = self._body(step, 1 + len(tables))
        attributes = {"body": body, "num_scan_inputs": len(tables)}
        return self._add("Scan", [state, *tables], len(body.output), attributes)

    def to_bytes(self, name: str, text: str, metadata: dict[str, str]) -> bytes:
        constants = [*self._defaults, *self._constants.values()]
        model = helper.make_model(
            helper.make_graph(self._nodes, name, self._inputs, self._outputs, constants),
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
            producer_name="esn-studies",
            doc_string=text,
        )
        helper.set_model_props(model, metadata)
        return model.SerializeToString()

    def _body(self, function: Callable[..., Sequence[Any]], n_arguments: int) -> Any:
        outer, self._nodes = self._nodes, []
        arguments = list(itertools.islice(self._names, n_arguments))
        results = [self("Identity", value) for value in function(*arguments)]
        nodes, self._nodes = self._nodes, outer
        takes, gives = (
            [helper.make_tensor_value_info(name, TensorProto.DOUBLE, [None]) for name in names]
            for names in (arguments, results)
        )
        return helper.make_graph(nodes, next(self._names), takes, gives)

    def _add(
        self, operator: str, operands: Sequence[Any], count: int, attributes: dict[str, Any]
    ) -> list[str]:
        names = [one if isinstance(one, str) else self._constant(one) for one in operands]
        results = list(itertools.islice(self._names, count))
        self._nodes.append(helper.make_node(operator, names, results, **attributes))
        return results

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._constants:
            self._constants[key] = numpy_helper.from_array(array, next(self._names))
        return self._constants[key].name
