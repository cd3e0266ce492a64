"""The register tile: the one inner loop under every fast kernel.

A tile keeps rows × vectors totals in registers while it walks the features, so that each value
that it loads is used several times.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba import from_dtype, types

from fastcls._runtime.numba_private import cgutils
from fastcls._simd import ir
from fastcls._simd.cpu import STEPS
from fastcls._simd.ir import I8, I32, I64, Builder, Value
from fastcls._simd.steps import Step
from fastcls._simd.storage import CACHE_LINE
from fastcls._simd.vector import emitter

Reader = Callable[[int, Value], Value]  # the operand of a row or column in one step
SQUARE = 4  # the side of a transposed block: every CPU shuffles so many floats in one step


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
        _name, *matrices, is_adding, prefetched = args
        left, right, result = (
            context.make_array(t)(context, builder, v) for t, v in zip((a, b, out), matrices)
        )
        a_type, b_type = (
            vector_type(context, t, step.lanes * step.group) for t in (step.a_dtype, step.b_dtype)
        )
        group_bits = 8 * np.dtype(step.a_dtype).itemsize * step.group
        word = llvm.IntType(group_bits) if step.group > 1 else a_type.element

        def row(i: int, t: Value) -> Value:
            feature = builder.mul(t, I64(step.group))
            if a.layout == "C":
                start = builder.gep(row_start(builder, left, I64(i)), [feature])
            else:
                start = _at(builder, left, I64(i), feature)
            features = ir.load(builder, start, word)
            return builder.bitcast(ir.splat(builder, features, step.lanes), a_type)

        def column(j: int, t: Value) -> Value:
            start = builder.gep(row_start(builder, right, t), [I64(j * b_type.count)])
            return ir.load(builder, start, b_type)

        n_steps = builder.extract_value(right.shape, 0)
        for height in _heights(builder, step, left):
            totals = _accumulate(context, builder, step, height, n_steps, row, column, prefetched)
            _write(builder, totals, result, is_adding)

    return types.void(name, a, b, out, types.boolean, types.intp), emit


@emitter
def row_tile(_: Any, name: Any, a: Any, b: Any, out: Any, add: Any, ahead: Any) -> Any:
    """`out[i, j] = Σ f(a[i, t], b[j, t])` for floats: the lanes run along the rows of both.

    No lane is wasted when `a` has few rows, as with ten classes, and nothing needs packing.
    a: (1 to step.rows, steps × step.lanes). b: step.vectors rows, at least as long.
    """
    step = STEPS[name.literal_value]

    def emit(context: Any, builder: Builder, _: Any, args: Any) -> None:
        _name, *matrices, is_adding, prefetched = args
        left, right, result = (
            context.make_array(t)(context, builder, v) for t, v in zip((a, b, out), matrices)
        )

        def read(matrix: Any, i: int, t: Value) -> Value:
            start = builder.gep(
                row_start(builder, matrix, I64(i)), [builder.mul(t, I64(step.lanes))]
            )
            return ir.load(builder, start, vector_type(context, step.a_dtype, step.lanes))

        n_steps = builder.udiv(builder.extract_value(left.shape, 1), I64(step.lanes))
        readers = partial(read, left), partial(read, right)
        for height in _heights(builder, step, left):
            totals = _accumulate(context, builder, step, height, n_steps, *readers, prefetched)
            _write(builder, [[ir.sum_each(builder, row)] for row in totals], result, is_adding)

    return types.void(name, a, b, out, types.boolean, types.intp), emit


@emitter
def transpose_square(_: Any, source: Any, target: Any) -> Any:
    """`target[:4, :4] = source[:4, :4].T`, for floats."""

    def emit(context: Any, builder: Builder, _: Any, args: Any) -> None:
        old, new = (
            context.make_array(t)(context, builder, v) for t, v in zip((source, target), args)
        )
        kind = llvm.VectorType(context.get_value_type(source.dtype), SQUARE)
        lines = [ir.load(builder, row_start(builder, old, I64(i)), kind) for i in range(SQUARE)]
        for i, line in enumerate(_transposed(builder, lines)):
            ir.store(builder, row_start(builder, new, I64(i)), line)

    return types.void(source, target), emit


@emitter
def transposed(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The same for four vectors of four floats."""
    result = types.UniTuple(a, SQUARE)

    def emit(context: Any, builder: Builder, _: Any, args: Any) -> Value:
        return context.make_tuple(builder, result, _transposed(builder, list(args)))

    return result(a, b, c, d), emit


def _transposed(builder: Builder, lines: list[Value]) -> list[Value]:
    """Interleave neighbouring lines, and then pair the halves. Each shuffle is one instruction."""
    is_double = lines[0].type.element == llvm.DoubleType()
    mixes = ([0, 4, 2, 6], [1, 5, 3, 7]) if is_double else ([0, 4, 1, 5], [2, 6, 3, 7])
    a, b, c, d = (ir.pick(builder, lines[i], mix, lines[i + 1]) for i in (0, 2) for mix in mixes)
    low, high = [0, 1, 4, 5], [2, 3, 6, 7]
    if is_double:
        picks = (a, low, c), (b, low, d), (a, high, c), (b, high, d)
    else:
        picks = (a, low, c), (a, high, c), (b, low, d), (b, high, d)
    return [ir.pick(builder, *each) for each in picks]


def vector_type(context: Any, dtype: type, lanes: int) -> Any:
    return llvm.VectorType(context.get_value_type(from_dtype(np.dtype(dtype))), lanes)


def row_start(builder: Builder, matrix: Any, i: Value) -> Value:
    start = ir.offset(builder, matrix.data, i, builder.extract_value(matrix.strides, 0))
    return builder.bitcast(start, matrix.data.type)


def _at(builder: Builder, matrix: Any, i: Value, j: Value) -> Value:
    return ir.offset(
        builder, row_start(builder, matrix, i), j, builder.extract_value(matrix.strides, 1)
    )


def _heights(builder: Builder, step: Step, a: Any) -> Iterator[int]:
    """Registers have no index, so each height that `a` may have gets a branch of its own."""
    length = builder.extract_value(a.shape, 0)
    for height in range(1, step.rows + 1):
        with builder.if_then(builder.icmp_signed("==", length, I64(height))):
            yield height


def _accumulate(
    context: Any,
    builder: Builder,
    step: Step,
    height: int,
    n_steps: Value,
    row: Reader,
    column: Reader,
    ahead: Value,
) -> list[list[Value]]:
    zero = vector_type(context, step.total_dtype, step.lanes)(None)
    totals = [
        [cgutils.alloca_once_value(builder, zero) for _ in range(step.vectors)]
        for _ in range(height)
    ]
    with cgutils.for_range(builder, n_steps) as loop:
        lines = builder.inttoptr(ahead, I8.as_pointer())
        ir.prefetch(builder, ir.offset(builder, lines, loop.index, I64(CACHE_LINE)))
        columns = [column(j, loop.index) for j in range(step.vectors)]
        add_products(builder, step, totals, lambda i: row(i, loop.index), columns)
    return [[builder.load(total) for total in line] for line in totals]


def add_products(
    builder: Builder,
    step: Step,
    totals: list[list[Value]],
    row: Callable[[int], Value],
    columns: list[Value],
) -> None:
    """One step. Each row is loaded just before its use, so that it takes one register."""
    for i, line in enumerate(totals):
        a = row(i)
        for total, b in zip(line, columns):
            builder.store(step.accumulate(builder, builder.load(total), a, b), total)


def _write(builder: Builder, totals: list[list[Value]], out: Any, add: Value) -> None:
    element = out.data.type.pointee
    cells = []
    for i, row in enumerate(totals):
        for j, total in enumerate(row):
            if total.type.element == I64:  # the sums fit 32 bits, which convert faster
                total = ir.convert(builder, total, I32)
            cell = builder.gep(row_start(builder, out, I64(i)), [I64(j * total.type.count)])
            is_signed = total.type.element != I8  # bytes count bits
            cells.append((cell, ir.convert(builder, total, element, is_signed)))
    write_cells(builder, cells, add)


def write_cells(builder: Builder, cells: list[tuple[Value, Value]], add: Value) -> None:
    """Store each vector at its address or, if `add`, add it to what is there."""
    with builder.if_else(add) as (adding, replacing):
        with adding:
            for cell, total in cells:
                ir.store(builder, cell, ir.add(builder, ir.load(builder, cell, total.type), total))
        with replacing:
            for cell, total in cells:
                ir.store(builder, cell, total)
