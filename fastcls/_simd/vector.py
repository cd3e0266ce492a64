"""A vector type for Numba, so that a kernel can read like its formula.

`memory.load` makes a vector. Arithmetic, comparisons, `abs`, `max`, `min`, `round` and `math`'s
`sqrt`, `copysign`, `exp` and `log1p` work lane by lane, and a scalar operand fills every lane. A
vector may be wider than a register.
"""

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model

from fastcls._runtime.jit import inline
from fastcls._runtime.numba_private import AbstractTemplate, cgutils, infer_global
from fastcls._simd import functions, ir
from fastcls._simd.cpu import PATH
from fastcls._simd.ir import I32, I64, Builder, Value


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype = dtype
        self.lanes = lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, llvm.VectorType(element, vector.lanes))


def emitter(describe: Callable[..., Any]) -> Any:
    """An intrinsic whose constant arguments, such as a number of lanes, are known to `describe`."""
    return intrinsic(prefer_literal=True)(describe)


@emitter
def zeros(_: Any, lanes: Any, dtype: Any) -> Any:
    vector = Vector(dtype.dtype, lanes.literal_value)
    return vector(lanes, dtype), lambda context, *_: context.get_value_type(vector)(None)


# Across lanes


def _narrowed(builder: Builder, vector: Value, combine: Callable[..., Value], left: int) -> Value:
    """Combine the two halves, until so many lanes are left."""
    while (lanes := vector.type.count) > left:
        halves = (range(lanes // 2), range(lanes // 2, lanes))
        vector = combine(builder, *(ir.pick(builder, vector, half) for half in halves))
    return vector


def _folded(builder: Builder, vector: Value, combine: Callable[..., Value]) -> Value:
    return builder.extract_element(_narrowed(builder, vector, combine, 1), I32(0))


@emitter
def greatest(_: Any, vector: Any) -> Any:
    def emit(_: Any, builder: Builder, __: Any, args: Any) -> Value:
        return _folded(builder, args[0], _choose(">"))

    return vector.dtype(vector), emit


@emitter
def all_negative(_: Any, vector: Any) -> Any:
    """Quicker than a comparison of several registers. A NaN may give either answer."""

    def emit(_: Any, builder: Builder, __: Any, args: Any) -> Value:
        lanes = min(vector.lanes, PATH.register_bits // vector.dtype.bitwidth)
        greatest = _narrowed(builder, args[0], _choose(">"), lanes)
        mask = builder.fcmp_ordered("<", greatest, greatest.type(None))
        every = llvm.IntType(lanes)
        return builder.icmp_signed("==", builder.bitcast(mask, every), every(-1))

    return types.boolean(vector), emit


@emitter
def quick_total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, where its order does not matter."""
    return vector.dtype(vector), lambda _, builder, __, args: _folded(builder, args[0], ir.add)


@emitter
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, taken in neighbouring pairs on every CPU."""

    def emit(_: Any, builder: Builder, __: Any, args: Any) -> Value:
        return builder.extract_element(ir.sum_each(builder, [args[0]]), I32(0))

    return vector.dtype(vector), emit


@emitter
def lane(_: Any, vector: Any, index: Any) -> Any:
    signature = vector.dtype(vector, types.intp)
    return signature, lambda _, builder, __, args: builder.extract_element(*args)


@emitter
def shifted(_: Any, before: Any, vector: Any) -> Any:
    """The last lane of `before`, and then all but the last of `vector`."""

    def emit(_: Any, builder: Builder, __: Any, args: Any) -> Value:
        return ir.pick(builder, args[0], range(vector.lanes - 1, 2 * vector.lanes - 1), args[1])

    return vector(vector, vector), emit


@emitter
def true_lanes(_: Any, mask: Any) -> Any:
    """A comparison of up to 64 lanes as a set: bit i is lane i."""

    def emit(_: Any, builder: Builder, __: Any, args: Any) -> Value:
        return builder.zext(builder.bitcast(args[0], llvm.IntType(mask.lanes)), I64)

    return types.int64(mask), emit


@emitter
def pop_lane(_: Any, lanes: Any) -> Any:
    """The first lane of a set that is not empty, and the set without it."""
    pair = types.UniTuple(types.int64, 2)

    def emit(context: Any, builder: Builder, _: Any, args: Any) -> Value:
        first = builder.cttz(args[0], cgutils.true_bit)
        rest = builder.and_(args[0], builder.sub(args[0], I64(1)))
        return context.make_tuple(builder, pair, [first, rest])

    return pair(types.int64), emit


@inline
def first_lanes(count: int) -> int:
    """The set of so many, which are under 64."""
    return (1 << count) - 1


@emitter
def count_lanes(_: Any, lanes: Any) -> Any:
    """The size of a set."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


# Lane by lane, on floats


@emitter
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """A vector's lane where the mask is true, and a scalar where it is not."""

    def emit(_: Any, builder: Builder, __: Any, args: Any) -> Value:
        return builder.select(args[0], args[1], ir.splat(builder, args[2], mask.lanes))

    return chosen(mask, chosen, chosen.dtype), emit


def multiply_add(a: Any, b: Any, c: Any) -> Any:
    """In a kernel it takes vectors, and is one instruction where the CPU has it."""
    return a * b + c


def _lanewise(function: Any, arity: int, emit: Callable[..., Value], mask: bool = False) -> None:
    """Teach Numba `function` for vectors of one type, some of which may be given as scalars."""

    class Typing(AbstractTemplate):
        key = function

        def generic(self, args: Any, _: Any) -> Any:
            vectors = {arg for arg in args if isinstance(arg, Vector)}
            if len(vectors) != 1 or len(args) != arity:
                return None
            (vector,) = vectors
            result = Vector(types.boolean, vector.lanes) if mask else vector
            return result(*(arg if arg == vector else vector.dtype for arg in args))

    def lower(_: Any, builder: Builder, signature: Any, args: Any) -> Value:
        lanes = signature.return_type.lanes
        operands = [
            arg if isinstance(kind, Vector) else ir.splat(builder, arg, lanes)
            for arg, kind in zip(args, signature.args)
        ]
        return emit(builder, *operands)

    infer_global(function, types.Function(Typing))
    for kinds in itertools.product((Vector, types.Float), repeat=arity):
        if Vector in kinds:
            lower_builtin(function, *kinds)(lower)


def _compare(symbol: str) -> Callable[..., Value]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _choose(symbol: str) -> Callable[..., Value]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def _generic(name: str) -> Callable[..., Value]:
    return lambda builder, *args: ir.call_lanewise(builder, name, *args)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _lanewise(getattr(operator, _prefix + _name), 2, getattr(llvm.IRBuilder, _instruction))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "eq": "=="}.items():
    _lanewise(getattr(operator, _name), 2, _compare(_symbol), mask=True)
_lanewise(max, 2, _choose(">"))
_lanewise(min, 2, _choose("<"))
_lanewise(abs, 1, _generic("fabs"))
_lanewise(multiply_add, 3, _generic("fmuladd"))
_lanewise(math.sqrt, 1, _generic("sqrt"))
_lanewise(math.copysign, 2, _generic("copysign"))
_lanewise(round, 1, functions.nearest_integer)
_lanewise(math.exp, 1, functions.exp)
_lanewise(math.log1p, 1, functions.log1p)
