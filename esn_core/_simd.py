"""A block of 16 numbers as a numba value, which LLVM maps onto the machine's vector registers.

Spelling the vectors out, instead of hoping that loops vectorise, keeps a block of units in
registers from its first link to its tanh, and fixes the order of every sum. Indices are flat
positions in C-contiguous arrays, and are not checked.

A block has the precision of the array that it was read from. Arithmetic on several blocks is in
the highest of their precisions, whatever that of the plain numbers among them.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16


class _BlockType(types.Type):
    def __init__(self, dtype: Any) -> None:
        super().__init__(name=f"Block({dtype})")
        self.dtype = dtype


_SINGLE, _DOUBLE = _BlockType(types.float32), _BlockType(types.float64)
_VECTORS = {
    _SINGLE: ir.VectorType(ir.FloatType(), WIDTH),
    _DOUBLE: ir.VectorType(ir.DoubleType(), WIDTH),
}
_MANTISSAS = {_SINGLE: 23, _DOUBLE: 52}  # in bits


@register_model(_BlockType)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, front_type: Any) -> None:
        super().__init__(manager, front_type, _VECTORS[front_type])


def _block_of(dtype: Any) -> _BlockType:
    return _SINGLE if dtype == types.float32 else _DOUBLE


def _lanes(indices: Any) -> Any:
    indices = list(indices)
    return ir.Constant(ir.VectorType(ir.IntType(32), len(indices)), indices)


def _convert(builder: Any, value: Any, kind: _BlockType) -> Any:
    """Repeat a number over a block, or change a block's precision."""
    vector = _VECTORS[kind]
    if not isinstance(value.type, ir.VectorType):
        first = builder.insert_element(vector(ir.Undefined), value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _lanes([0] * WIDTH))
    return builder.fpext(value, vector) if kind == _DOUBLE else builder.fptrunc(value, vector)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _VECTORS[_block_of(kind.dtype)].as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Read a block from a float32 or float64 array."""
    kind = _block_of(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4, typ=_VECTORS[kind])

    return kind(array, types.intp), emit


@intrinsic
def gather(_: Any, array: Any, origin: Any, places: Any, index: Any) -> Any:
    """Read array[origin + place] of a float64 array, for a block of uint16 `places`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        first = builder.gep(context.make_array(places)(context, builder, args[2]).data, [args[3]])
        block, word = _VECTORS[_DOUBLE](ir.Undefined), ir.IntType(64)
        for lane in range(WIDTH):
            if lane % 4 == 0:  # loads are what limits this, so one fetches four places
                address = builder.bitcast(builder.gep(first, [word(lane)]), word.as_pointer())
                four = builder.load(address, align=2, typ=word)
            place = builder.and_(builder.lshr(four, word(16 * (lane % 4))), word(0xFFFF))
            value = builder.load(builder.gep(values, [place]))
            block = builder.insert_element(block, value, ir.IntType(32)(lane))
        return block

    return _DOUBLE(array, types.intp, places, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, block: Any) -> Any:
    """Write a block to a float32 or float64 array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        value = _convert(builder, args[2], _block_of(array.dtype))
        builder.store(value, _address(context, builder, array, *args[:2]), align=4)

    return types.void(array, types.intp, block), emit


@intrinsic
def total(_: Any, block: Any) -> Any:
    """Sum a block, by halves."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[0]
        while (half := value.type.count // 2) > 0:
            low = builder.shuffle_vector(value, value, _lanes(range(half)))
            high = builder.shuffle_vector(value, value, _lanes(range(half, 2 * half)))
            value = builder.fadd(low, high)
        return builder.extract_element(value, ir.IntType(32)(0))

    return block.dtype(block), emit


def _lanewise(instructions: Callable[..., Any], *kinds: Any) -> Any:
    """Type an operation whose arguments are blocks, or numbers that stand for whole blocks."""
    result = _DOUBLE if _DOUBLE in kinds else _SINGLE

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return instructions(builder, *(_convert(builder, value, result) for value in args))

    return result(*(k if k in _VECTORS else result.dtype for k in kinds)), emit


@intrinsic
def fill(_: Any, value: Any) -> Any:
    """Make a block of one value, in its precision."""
    kind = _block_of(value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _convert(builder, args[0], kind)

    return kind(kind.dtype), emit


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a b + c, fused where the processor can."""

    def instructions(builder: Any, *args: Any) -> Any:
        vector = args[0].type
        kind = ir.FunctionType(vector, [vector] * 3)
        name = f"llvm.fmuladd.v{WIDTH}{vector.element.intrinsic_name}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return _lanewise(instructions, a, b, c)


@intrinsic
def clip(_: Any, block: Any, low: Any, high: Any) -> Any:
    """Hold each lane within bounds."""

    def instructions(builder: Any, x: Any, low: Any, high: Any) -> Any:
        x = builder.select(builder.fcmp_ordered(">", x, low), x, low)
        return builder.select(builder.fcmp_ordered("<", x, high), x, high)

    return _lanewise(instructions, block, low, high)


@intrinsic
def to_exponent(_: Any, block: Any) -> Any:
    """Return the powers of two whose biased exponents are held in each lane's lowest bits."""
    integers = ir.VectorType(ir.IntType(block.dtype.bitwidth), WIDTH)

    def instructions(builder: Any, x: Any) -> Any:
        shifted = builder.shl(builder.bitcast(x, integers), integers([_MANTISSAS[block]] * WIDTH))
        return builder.bitcast(shifted, x.type)

    return _lanewise(instructions, block)


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanewise(lambda builder, x, y: getattr(builder, instruction)(x, y), a, b)

    @overload(symbol, inline="always")
    def _operator(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return apply(a, b)

        return implementation if a in _VECTORS or b in _VECTORS else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

# The even and the odd terms of the Padé forms (3, 3) and (6, 6) of exp(2r), highest power first.
_PADE = {
    _SINGLE: ((2 / 5, 1.0), (1 / 15, 1.0)),
    _DOUBLE: ((1 / 10395, 2 / 99, 5 / 11, 1.0), (1 / 495, 4 / 33, 1.0)),
}
_EXPONENT_BIASES = {_SINGLE: 127, _DOUBLE: 1023}


def tanh(x: Any) -> Any:
    """tanh to within 3e-16, or 2e-7 in single precision, from exp(2x) = 2^k exp(2r)."""
    raise TypeError("Only compiled code can call this.")


@overload(tanh, jit_options={"forceinline": True, "error_model": "numpy"})
def _tanh_by_precision(x: Any) -> Any:
    evens, odds = _PADE[x]
    # Adding it leaves a whole number, plus the exponent's bias, in the lowest bits.
    rounder = 1.5 * 2.0 ** _MANTISSAS[x] + _EXPONENT_BIASES[x]

    def implementation(x: Any) -> Any:
        x = clip(x, -20.0, 20.0)
        rounded = fma(x, 2 / math.log(2), rounder)
        r = fma(rounded - rounder, -math.log(2) / 2, x)
        square = r * r
        even, odd = fma(square, evens[0], evens[1]), fma(square, odds[0], odds[1])
        for k in range(2, len(evens)):
            even = fma(even, square, evens[k])
        for k in range(2, len(odds)):
            odd = fma(odd, square, odds[k])
        odd, power = odd * r, to_exponent(rounded)
        below, above = power - 1.0, power + 1.0
        return fma(below, even, above * odd) / fma(above, even, below * odd)

    return implementation
