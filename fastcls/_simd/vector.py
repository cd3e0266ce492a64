"""A vector type for Numba, so that a kernel can read like its formula.

`load` makes a vector. Arithmetic, comparisons, `abs`, `max`, `min` and `math.sqrt` then work lane
by lane, and a scalar operand fills every lane. A vector may be wider than the CPU's registers.
"""

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

from fastcls._simd import ir
from fastcls._simd.ir import I8, I16, I32, I64, Builder, Value

# Numba has no float16 arrays. Viewed as this type they keep their bits, and load as float32.
HALF = np.dtype([("half", np.uint16)], align=True)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, llvm.VectorType(element, vector.lanes))


def emitter(describe: Callable[..., Any]) -> Any:
    """An intrinsic whose constant arguments, such as a number of lanes, are known to `describe`."""
    return intrinsic(prefer_literal=True)(describe)


# Memory


def _address(context: Any, builder: Builder, kind: Any, array: Value, index: Value) -> Value:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(data, [index])


def _read(context: Any, builder: Builder, pointer: Value, stored: Any, vector: Vector) -> Value:
    if stored == from_dtype(HALF):
        bits = ir.load(builder, pointer, llvm.VectorType(I16, vector.lanes))
        values = _decode_half(builder, bits)
    else:
        values = ir.load(builder, pointer, context.get_value_type(Vector(stored, vector.lanes)))
    element = context.get_value_type(vector.dtype)
    return ir.convert(builder, values, element, getattr(stored, "signed", True))


def _decode_half(builder: Builder, bits: Value) -> Value:
    """Move the fields to their float32 places and rebias the exponent: exact if finite."""
    lanes, single = bits.type.count, llvm.FloatType()
    moved = builder.shl(ir.convert(builder, bits, I32), ir.splat(builder, I32(13), lanes))
    fields = builder.and_(moved, ir.splat(builder, I32(-0x70000001), lanes))
    unbiased = builder.bitcast(fields, llvm.VectorType(single, lanes))
    return builder.fmul(unbiased, ir.splat(builder, single(2.0**112), lanes))


@emitter
def load(_: Any, row: Any, start: Any, lanes: Any, dtype: Any) -> Any:
    """`row[start : start + lanes].astype(dtype)`, all of which must lie within the row."""
    vector = Vector(dtype.dtype, lanes.literal_value)

    def emit(context: Any, builder: Builder, _: Any, args: Any) -> Value:
        return _read(
            context, builder, _address(context, builder, row, *args[:2]), row.dtype, vector
        )

    return vector(row, types.intp, lanes, dtype), emit


@emitter
def load_padded(_: Any, row: Any, start: Any, lanes: Any, dtype: Any) -> Any:
    """Like `load`, but the lanes past the end of the row are 0."""
    vector = Vector(dtype.dtype, lanes.literal_value)

    def emit(context: Any, builder: Builder, _: Any, args: Any) -> Value:
        array = context.make_array(row)(context, builder, args[0])
        left = builder.sub(array.nitems, args[1])
        pointer = builder.bitcast(builder.gep(array.data, [args[1]]), I8.as_pointer())
        size = context.get_abi_sizeof(context.get_data_type(row.dtype))
        padded = cgutils.alloca_once(builder, I8, vector.lanes * size)
        ragged = builder.icmp_signed("<", left, I64(vector.lanes))
        with builder.if_then(ragged, likely=False):
            cgutils.memset(builder, padded, I64(vector.lanes * size), 0)
            cgutils.raw_memcpy(builder, padded, pointer, left, I64(size))
        return _read(context, builder, builder.select(ragged, padded, pointer), row.dtype, vector)

    return vector(row, types.intp, lanes, dtype), emit


@emitter
def store(_: Any, row: Any, start: Any, vector: Any) -> Any:
    """`row[start : start + lanes] = vector`, all of which must lie within the row."""

    def emit(context: Any, builder: Builder, _: Any, args: Any) -> None:
        values = ir.convert(builder, args[2], context.get_value_type(row.dtype))
        ir.store(builder, _address(context, builder, row, *args[:2]), values)

    return types.void(row, types.intp, vector), emit


@emitter
def stack_array(_: Any, length: Any, dtype: Any) -> Any:
    """A small uninitialised array that lives as long as the function that asks for it."""
    kind = types.Array(dtype.dtype, 1, "C")

    def emit(context: Any, builder: Builder, *_: Any) -> Value:
        element = context.get_data_type(kind.dtype)
        size = I64(context.get_abi_sizeof(element))
        data = cgutils.alloca_once(builder, element, length.literal_value)
        array = context.make_array(kind)(context, builder)
        shape = [I64(length.literal_value)]
        context.populate_array(
            array, data=data, shape=shape, strides=[size], itemsize=size, meminfo=None
        )
        return array._getvalue()

    return kind(length, dtype), emit


@emitter
def zeros(_: Any, lanes: Any, dtype: Any) -> Any:
    vector = Vector(dtype.dtype, lanes.literal_value)
    return vector(lanes, dtype), lambda context, *_: context.get_value_type(vector)(None)


# Across lanes


@emitter
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, taken in neighbouring pairs on every CPU."""

    def emit(_: Any, builder: Builder, __: Any, args: Any) -> Value:
        sums = args[0]
        while sums.type.count > 1:
            sums = ir.add_pairs(builder, sums)
        return builder.extract_element(sums, I32(0))

    return vector.dtype(vector), emit


@emitter
def lane(_: Any, vector: Any, index: Any) -> Any:
    return vector.dtype(vector, types.intp), lambda _, builder, __, args: builder.extract_element(
        *args
    )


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


# Lane by lane, on floats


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
        scalar = [not isinstance(kind, Vector) for kind in signature.args]
        return emit(
            builder, *(ir.splat(builder, a, lanes) if s else a for a, s in zip(args, scalar))
        )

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
_lanewise(math.sqrt, 1, _generic("sqrt"))
