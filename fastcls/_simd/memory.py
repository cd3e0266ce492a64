"""Moves vectors between arrays, of any type, and registers."""

from typing import Any

from llvmlite import ir as llvm
from numba import from_dtype, types

from fastcls._runtime.numba_private import cgutils
from fastcls._simd import cpu, ir
from fastcls._simd.ir import I8, I16, I32, I64, Builder, Value
from fastcls._simd.storage import CACHE_LINE, HALF
from fastcls._simd.vector import Vector, emitter

# From float16 to float32.
_HALF_SHIFT = I32(23 - 10)  # the difference of their fractions' bits
_HALF_FIELDS = I32(0x7FFF << 13)  # the exponent and the fraction, once they are shifted
_HALF_REBIAS = I32((127 - 15) << 23)  # the difference of their exponents' biases
_LEAST_NORMAL_HALF = 2.0**-14
_SIGN = I32(-(2**31))


def address_of(context: Any, builder: Builder, kind: Any, array: Value, index: Value) -> Value:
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
    """Exact if finite. No step makes a denormal, which another library may have set to flush."""
    lanes = bits.type.count
    singles = llvm.VectorType(llvm.FloatType(), lanes)
    if "f16c" in cpu.FEATURES:
        halves = builder.bitcast(bits, llvm.VectorType(llvm.HalfType(), lanes))
        return builder.fpext(halves, singles)
    words = ir.convert(builder, bits, I32)
    moved = builder.shl(words, ir.splat(builder, _HALF_SHIFT, lanes))
    fields = builder.and_(moved, ir.splat(builder, _HALF_FIELDS, lanes))
    normal = builder.bitcast(builder.add(fields, ir.splat(builder, _HALF_REBIAS, lanes)), singles)
    # A denormal half has no leading 1, and an exponent one higher than its field says.
    leading_one = ir.splat(builder, singles.element(_LEAST_NORMAL_HALF), lanes)
    denormal = builder.fsub(builder.fadd(normal, normal), leading_one)
    size = builder.select(builder.fcmp_ordered("<", denormal, normal), denormal, normal)
    sign = builder.and_(words, ir.splat(builder, _SIGN, lanes))
    return builder.bitcast(builder.or_(builder.bitcast(size, words.type), sign), singles)


@emitter
def load(_: Any, row: Any, start: Any, lanes: Any, dtype: Any) -> Any:
    """`row[start : start + lanes].astype(dtype)`, all of which must lie within the row."""
    vector = Vector(dtype.dtype, lanes.literal_value)

    def emit(context: Any, builder: Builder, _: Any, args: Any) -> Value:
        pointer = address_of(context, builder, row, *args[:2])
        return _read(context, builder, pointer, row.dtype, vector)

    return vector(row, types.intp, lanes, dtype), emit


@emitter
def load_padded(_: Any, row: Any, start: Any, lanes: Any, dtype: Any) -> Any:
    """Like `load`, but lanes after the first that are past the end are 0.

    A matrix in C order counts as one row.
    """
    vector = Vector(dtype.dtype, lanes.literal_value)

    def emit(context: Any, builder: Builder, _: Any, args: Any) -> Value:
        array = context.make_array(row)(context, builder, args[0])
        left = builder.sub(array.nitems, args[1])
        stored = I16 if row.dtype == from_dtype(HALF) else context.get_data_type(row.dtype)
        kind = llvm.VectorType(stored, vector.lanes)
        start = builder.gep(array.data, [args[1]])
        cells = cgutils.alloca_once(builder, kind)
        ragged = builder.icmp_signed("<", left, I64(vector.lanes))
        with builder.if_else(ragged, likely=False) as (padding, loading):
            with padding:
                builder.store(_first_lanes(builder, start, kind, left), cells)
            with loading:
                builder.store(ir.load(builder, start, kind), cells)
        return _read(context, builder, cells, row.dtype, vector)

    return vector(row, types.intp, lanes, dtype), emit


def _first_lanes(builder: Builder, start: Value, kind: Any, count: Value) -> Value:
    """Lane by lane, because a call to memcpy would make the loop around it spill its registers."""
    values = kind(None)
    start = builder.bitcast(start, kind.element.as_pointer())
    for lane in range(kind.count - 1):
        is_there = builder.icmp_signed("<", I64(lane), count)
        address = builder.gep(start, [builder.select(is_there, I64(lane), I64(0))])
        value = builder.select(is_there, ir.load(builder, address, kind.element), kind.element(0))
        values = builder.insert_element(values, value, I32(lane))
    return values


@emitter
def store(_: Any, row: Any, start: Any, vector: Any) -> Any:
    """`row[start : start + lanes] = vector`, all of which must lie within the row."""

    def emit(context: Any, builder: Builder, _: Any, args: Any) -> None:
        values = ir.convert(builder, args[2], context.get_value_type(row.dtype))
        ir.store(builder, address_of(context, builder, row, *args[:2]), values)

    return types.void(row, types.intp, vector), emit


@emitter
def store_clipped(_: Any, row: Any, start: Any, vector: Any) -> Any:
    """Like `store`, but the lanes past the end of the row are dropped."""

    def emit(context: Any, builder: Builder, _: Any, args: Any) -> None:
        array = context.make_array(row)(context, builder, args[0])
        left = builder.sub(array.nitems, args[1])
        pointer = builder.gep(array.data, [args[1]])
        values = ir.convert(builder, args[2], context.get_value_type(row.dtype))
        ragged = builder.icmp_signed("<", left, I64(vector.lanes))
        with builder.if_else(ragged, likely=False) as (clipping, storing):
            with clipping:
                whole = cgutils.alloca_once_value(builder, values)
                cgutils.raw_memcpy(builder, pointer, whole, left, I64(row.dtype.bitwidth // 8))
            with storing:
                ir.store(builder, pointer, values)

    return types.void(row, types.intp, vector), emit


@emitter
def prefetch(_: Any, address: Any) -> Any:
    """Start to read the cache line at an address, which need not be valid."""

    def emit(_: Any, builder: Builder, __: Any, args: Any) -> None:
        ir.prefetch(builder, builder.inttoptr(args[0], I8.as_pointer()))

    return types.void(types.intp), emit


@emitter
def stack_array(_: Any, length: Any, dtype: Any) -> Any:
    """A small uninitialised array that lives as long as the function that asks for it."""
    kind = types.Array(dtype.dtype, 1, "C")

    def emit(context: Any, builder: Builder, *_: Any) -> Value:
        element = context.get_data_type(kind.dtype)
        size = I64(context.get_abi_sizeof(element))
        data = cgutils.alloca_once(builder, element, length.literal_value)
        data.align = CACHE_LINE
        array = context.make_array(kind)(context, builder)
        shape = [I64(length.literal_value)]
        context.populate_array(
            array, data=data, shape=shape, strides=[size], itemsize=size, meminfo=None
        )
        return array._getvalue()

    return kind(length, dtype), emit
