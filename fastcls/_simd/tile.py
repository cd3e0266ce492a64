"""The register tile: the one inner loop under every fast kernel.

A tile keeps rows × vectors totals in registers while it walks the features, so that each value
that it loads is used several times.
"""

from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba import from_dtype, types
from numba.core import cgutils

from fastcls._simd import ir
from fastcls._simd.cpu import STEPS
from fastcls._simd.ir import I8, I32, I64, Builder, Value
from fastcls._simd.memory import CACHE_LINE
from fastcls._simd.steps import Step
from fastcls._simd.vector import emitter


@emitter
def tile(_: Any, name: Any, a: Any, b: Any, out: Any, add: Any, ahead: Any) -> Any:
    """`out[i, j] = Σ f(a[i, t], b[t, j])` over t, for the f of `STEPS[name]`; `+=` if `add`.

    a: (1 to step.rows, steps × step.group).
    b: (steps, step.columns × step.group): in each row, a group of features for each column.
    out: (len(a), step.columns), of any type.
    ahead: an address from which to prefetch one cache line in each step.
    """
    step = STEPS[name.literal_value]

    def emit(context: Any, builder: Builder, _: Any, args: Any) -> None:
        arrays = [context.make_array(t)(context, builder, v) for t, v in zip((a, b, out), args[1:])]
        height = builder.extract_value(arrays[0].shape, 0)
        for rows in range(1, step.rows + 1):  # registers have no index: a loop for each height
            with builder.if_then(builder.icmp_signed("==", height, I64(rows))):
                totals = _accumulate(context, builder, step, rows, arrays[0], arrays[1], args[5])
                _write(builder, totals, arrays[2], args[4])

    return types.void(name, a, b, out, types.boolean, types.intp), emit


def _accumulate(
    context: Any, builder: Builder, step: Step, rows: int, a: Any, b: Any, ahead: Value
) -> list[list[Value]]:
    def vector_of(dtype: type, lanes: int) -> Any:
        return llvm.VectorType(context.get_value_type(from_dtype(np.dtype(dtype))), lanes)

    a_type, b_type = (vector_of(t, step.lanes * step.group) for t in (step.a_dtype, step.b_dtype))
    group_bits = 8 * np.dtype(step.a_dtype).itemsize * step.group
    word = llvm.IntType(group_bits) if step.group > 1 else a_type.element
    zero = vector_of(step.total_dtype, step.lanes)(None)
    totals = [
        [cgutils.alloca_once_value(builder, zero) for _ in range(step.vectors)] for _ in range(rows)
    ]
    a_row, a_feature = cgutils.unpack_tuple(builder, a.strides)
    b_step, b_item = builder.extract_value(b.strides, 0), I64(np.dtype(step.b_dtype).itemsize)

    with cgutils.for_range(builder, builder.extract_value(b.shape, 0)) as loop:
        lines = builder.inttoptr(ahead, I8.as_pointer())
        ir.prefetch(builder, ir.offset(builder, lines, loop.index, I64(CACHE_LINE)))
        at_a = ir.offset(builder, a.data, builder.mul(loop.index, I64(step.group)), a_feature)
        at_b = ir.offset(builder, b.data, loop.index, b_step)
        columns = [
            ir.load(builder, ir.offset(builder, at_b, I64(j * b_type.count), b_item), b_type)
            for j in range(step.vectors)
        ]
        for i in range(rows):
            features = ir.load(builder, ir.offset(builder, at_a, I64(i), a_row), word)
            row = builder.bitcast(ir.splat(builder, features, step.lanes), a_type)
            for total, column in zip(totals[i], columns):
                builder.store(step.accumulate(builder, builder.load(total), row, column), total)
    return [[builder.load(total) for total in row] for row in totals]


def _write(builder: Builder, totals: list[list[Value]], out: Any, add: Value) -> None:
    element = out.data.type.pointee
    cells = []
    for i, row in enumerate(totals):
        start = ir.offset(builder, out.data, I64(i), builder.extract_value(out.strides, 0))
        for j, total in enumerate(row):
            if total.type.element == I64:  # the sums fit 32 bits, which convert faster
                total = ir.convert(builder, total, I32)
            cell = builder.gep(builder.bitcast(start, out.data.type), [I64(j * total.type.count)])
            cells.append((cell, ir.convert(builder, total, element)))
    with builder.if_else(add) as (adding, replacing):
        with adding:
            for cell, total in cells:
                ir.store(builder, cell, ir.add(builder, ir.load(builder, cell, total.type), total))
        with replacing:
            for cell, total in cells:
                ir.store(builder, cell, total)
