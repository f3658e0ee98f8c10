"""A block of 16 doubles as a numba value, which LLVM maps onto the machine's vector registers.

Spelling the vectors out, instead of hoping that loops vectorise, keeps a block of units in
registers from its first link to its tanh, and fixes the order of every sum. Indices are flat
positions in C-contiguous arrays, and are not checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from ._compiled import inlined

WIDTH = 16
_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)


class _BlockType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Block")


_BLOCK = _BlockType()


@register_model(_BlockType)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, front_type: Any) -> None:
        super().__init__(manager, front_type, _DOUBLES)


def _lanes(indices: Any) -> Any:
    indices = list(indices)
    return ir.Constant(ir.VectorType(ir.IntType(32), len(indices)), indices)


def _widen(builder: Any, value: Any) -> Any:
    """Repeat a scalar over a block; pass a block through."""
    if value.type == _DOUBLES:
        return value
    first = builder.insert_element(_DOUBLES(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _lanes([0] * WIDTH))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> tuple[Any, Any]:
    data = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(context.get_value_type(kind.dtype), WIDTH)
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer()), vector


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Read a block from a float32 or float64 array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer, vector = _address(context, builder, array, *args)
        value = builder.load(pointer, align=4, typ=vector)
        return value if vector == _DOUBLES else builder.fpext(value, _DOUBLES)

    return _BLOCK(array, types.intp), emit


@intrinsic
def gather(_: Any, array: Any, origin: Any, places: Any, index: Any) -> Any:
    """Read array[origin + place] of a float64 array, for a block of uint16 `places`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        first = builder.gep(context.make_array(places)(context, builder, args[2]).data, [args[3]])
        block, word = _DOUBLES(ir.Undefined), ir.IntType(64)
        for lane in range(WIDTH):
            if lane % 4 == 0:  # loads are what limits this, so one fetches four places
                address = builder.bitcast(builder.gep(first, [word(lane)]), word.as_pointer())
                four = builder.load(address, align=2, typ=word)
            place = builder.and_(builder.lshr(four, word(16 * (lane % 4))), word(0xFFFF))
            value = builder.load(builder.gep(values, [place]))
            block = builder.insert_element(block, value, ir.IntType(32)(lane))
        return block

    return _BLOCK(array, types.intp, places, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, block: Any) -> Any:
    """Write a block to a float64 array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2])[0], align=8)

    return types.void(array, types.intp, _BLOCK), emit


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

    return types.float64(_BLOCK), emit


def _lanewise(instructions: Callable[..., Any]) -> Callable[..., Any]:
    """Type an operation whose arguments are blocks, or floats that stand for whole blocks."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return instructions(builder, *(_widen(builder, value) for value in args))

    return lambda *kinds: (_BLOCK(*(k if k == _BLOCK else types.float64 for k in kinds)), emit)


@intrinsic
def fill(_: Any, value: Any) -> Any:
    """Make a block of one value."""
    return _lanewise(lambda builder, block: block)(value)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a b + c, fused where the processor can."""

    def instructions(builder: Any, *args: Any) -> Any:
        kind = ir.FunctionType(_DOUBLES, [_DOUBLES] * 3)
        name = f"llvm.fmuladd.v{WIDTH}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return _lanewise(instructions)(a, b, c)


@intrinsic
def clip(_: Any, block: Any, low: Any, high: Any) -> Any:
    """Hold each lane within bounds."""

    def instructions(builder: Any, x: Any, low: Any, high: Any) -> Any:
        x = builder.select(builder.fcmp_ordered(">", x, low), x, low)
        return builder.select(builder.fcmp_ordered("<", x, high), x, high)

    return _lanewise(instructions)(block, low, high)


@intrinsic
def to_exponent(_: Any, block: Any) -> Any:
    """Return 2^(k − 1023), where k is held in each lane's lowest bits."""

    def instructions(builder: Any, x: Any) -> Any:
        shifted = builder.shl(builder.bitcast(x, _INTEGERS), _INTEGERS([52] * WIDTH))
        return builder.bitcast(shifted, _DOUBLES)

    return _lanewise(instructions)(block)


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanewise(lambda builder, x, y: getattr(builder, instruction)(x, y))(a, b)

    @overload(symbol, inline="always")
    def _operator(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return apply(a, b)

        return implementation if _BLOCK in (a, b) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it leaves a whole number, plus 1023, in the lowest bits


@inlined
def tanh(x: Any) -> Any:
    """tanh to within 3e-16, from exp(2x) = 2^k exp(2r) and the (6, 6) Padé form of exp."""
    x = clip(x, -20.0, 20.0)
    rounded = fma(x, 2 / math.log(2), _ROUNDER)
    r = fma(rounded - _ROUNDER, -math.log(2) / 2, x)
    square = r * r
    even = fma(fma(fma(square, 1 / 10395, 2 / 99), square, 5 / 11), square, 1.0)
    odd = fma(fma(square, 1 / 495, 4 / 33), square, 1.0) * r
    power = to_exponent(rounded)
    below, above = power - 1.0, power + 1.0
    return fma(below, even, above * odd) / fma(above, even, below * odd)
