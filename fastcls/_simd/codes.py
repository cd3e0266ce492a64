"""Dot products of integer codes: a register tile of them, and one alone.

Every sum may wrap around on its way. The caller makes sure that the true one fits.
"""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba import types

from fastcls._runtime.numba_private import cgutils
from fastcls._simd import ir, steps
from fastcls._simd.cpu import FEATURES, LANES, PATH, STEPS
from fastcls._simd.ir import I16, I32, I64, Builder, Value
from fastcls._simd.memory import address_of
from fastcls._simd.tile import add_products, row_start, vector_type, write_cells
from fastcls._simd.vector import emitter

STEP = STEPS["code_dot"]
SUMS_PER_COLUMN = 4 // np.dtype(STEP.total_dtype).itemsize  # which share its 32 bits
RUN = STEP.most_steps * STEP.group  # features, after which the sums are added up in 32 bits
_WORDS = max(LANES, PATH.register_bits // 16)  # that `code_dot` takes at once: a register or more


@emitter
def code_tile(_: Any, rows: Any, top: Any, panel: Any, offsets: Any, out: Any) -> Any:
    """`out[i, j] = Σ rows[top + i, t] × panel[t, j]` over t, plus the offsets of column j.

    top: the first of STEP.rows rows, all of which must be there; or an array of their numbers.
    panel: (steps, STEP.columns × STEP.group).
    offsets: (runs, STEP.columns × SUMS_PER_COLUMN), at which the sums of each run start.
    out: STEP.rows × STEP.columns of int32, in one dimension.
    """
    is_listed = isinstance(top, types.Array)

    def emit(context: Any, builder: Builder, signature: Any, args: Any) -> None:
        left, right, starts, result = (
            context.make_array(signature.args[at])(context, builder, args[at])
            for at in (0, 2, 3, 4)
        )
        a_type = vector_type(context, STEP.a_dtype, STEP.lanes * STEP.group)
        b_type = vector_type(context, STEP.b_dtype, STEP.lanes * STEP.group)
        sum_type = vector_type(context, STEP.total_dtype, STEP.lanes * SUMS_PER_COLUMN)

        def number(i: int) -> Value:
            if is_listed:
                return builder.load(address_of(context, builder, top, args[1], I64(i)))
            return builder.add(args[1], I64(i))

        tops = [row_start(builder, left, number(i)) for i in range(STEP.rows)]

        def row(i: int, t: Value) -> Value:
            start = builder.gep(tops[i], [builder.mul(t, I64(STEP.group))])
            features = ir.load(builder, start, llvm.IntType(8 * STEP.group))
            return builder.bitcast(ir.splat(builder, features, STEP.lanes), a_type)

        def read(matrix: Any, kind: Any, j: int, t: Value) -> Value:
            vector = builder.add(builder.mul(t, I64(STEP.vectors)), I64(j))
            start = builder.gep(matrix.data, [builder.mul(vector, I64(kind.count))])
            return ir.load(builder, start, kind)

        n_steps = builder.extract_value(right.shape, 0)

        def add_run(run: Value, add: Value) -> None:
            first = builder.mul(run, I64(STEP.most_steps))
            last = builder.add(first, I64(STEP.most_steps))
            last = builder.select(builder.icmp_signed("<", last, n_steps), last, n_steps)
            initial = [read(starts, sum_type, j, run) for j in range(STEP.vectors)]
            sums = [[cgutils.alloca_once_value(builder, v) for v in initial] for _ in tops]
            with cgutils.for_range(builder, last, first) as loop:
                columns = [read(right, b_type, j, loop.index) for j in range(STEP.vectors)]
                add_products(builder, STEP, sums, partial(row, t=loop.index), columns)
            totals = [_widened(builder, builder.load(total)) for line in sums for total in line]
            cells = [builder.gep(result.data, [I64(at * STEP.lanes)]) for at in range(len(totals))]
            write_cells(builder, list(zip(cells, totals)), add)

        # The first run stands apart, so that short rows carry no totals around a loop.
        builder.assume(builder.icmp_signed(">", n_steps, I64(0)))
        add_run(I64(0), cgutils.false_bit)
        with cgutils.for_range(builder, builder.extract_value(starts.shape, 0), I64(1)) as run:
            add_run(run.index, cgutils.true_bit)

    return types.void(rows, top if is_listed else types.intp, panel, offsets, out), emit


def _widened(builder: Builder, sums: Value) -> Value:
    """One 32-bit total for each column."""
    if SUMS_PER_COLUMN == 1:
        return sums
    zero = llvm.VectorType(I32, STEP.lanes)(None)
    return steps.vpmaddwd(builder, zero, sums, sums.type([1] * sums.type.count))


@emitter
def code_dot(_: Any, words: Any, codes: Any, offset: Any) -> Any:
    """`offset + words @ codes`, for int16 and bytes of one length, in whole vectors."""

    def emit(context: Any, builder: Builder, _: Any, args: Any) -> Value:
        a, b = (context.make_array(t)(context, builder, v) for t, v in zip((words, codes), args))
        accumulate = steps.vpmaddwd if "avx2" in FEATURES else steps.portable_dot

        def add_pairs(sums: Value, first: Value) -> tuple[Value, Value]:
            """Add two products to each lane in each step, from feature `first` on.

            Returns the sums, and the first feature that no whole step covered.
            """
            width = 2 * sums.type.count
            total = cgutils.alloca_once_value(builder, sums)
            n_steps = builder.udiv(builder.sub(a.nitems, first), I64(width))
            with cgutils.for_range(builder, n_steps) as loop:
                start = builder.add(first, builder.mul(loop.index, I64(width)))
                x = ir.load(builder, builder.gep(a.data, [start]), llvm.VectorType(I16, width))
                y = ir.load(builder, builder.gep(b.data, [start]), llvm.VectorType(ir.I8, width))
                y = ir.convert(builder, y, I16, codes.dtype.signed)
                builder.store(accumulate(builder, builder.load(total), x, y), total)
            end = builder.add(first, builder.mul(n_steps, I64(width)))
            return builder.load(total), end

        zeros = llvm.VectorType(I32, _WORDS // 2)(None)
        sums, end = add_pairs(zeros, I64(0))
        if _WORDS > LANES:  # rows are padded to LANES only, so half a register may be left
            low = ir.pick(builder, sums, range(LANES // 2))
            high = ir.pick(builder, sums, range(LANES // 2, LANES))
            sums, _ = add_pairs(builder.add(low, high), end)
        dot = ir.call(builder, f"llvm.vector.reduce.add.v{LANES // 2}i32", I32, sums)
        return builder.add(dot, builder.trunc(args[2], I32))

    return types.int32(words, codes, types.int64), emit
