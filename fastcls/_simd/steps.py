"""The accumulate steps of a register tile: `total + Σ f(a, b)` over each lane's group of features.

`a` holds one row's features, repeated in every lane, and `b` holds a different column in each lane.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from llvmlite import binding
from llvmlite import ir as llvm

from fastcls._runtime.numba_private import cgutils
from fastcls._simd import ir
from fastcls._simd.ir import I8, I16, I32, I64, Builder, Value


@dataclass(frozen=True)
class Step:
    accumulate: Callable[[Builder, Value, Value, Value], Value]
    a_dtype: type
    b_dtype: type
    total_dtype: type
    group: int  # features that one lane takes in one step
    lanes: int  # columns in one register
    rows: int  # the tile is rows × vectors registers
    vectors: int
    most_steps: int  # before the totals must be moved to a wider type

    @property
    def columns(self) -> int:
        return self.lanes * self.vectors

    @property
    def biases(self) -> tuple[int, int]:
        """What to add to a signed byte of `a` and of `b`, for instructions that take no sign."""
        a_bias = 128 if self.a_dtype is np.uint8 else 0
        b_bias = 128 if self.b_dtype is np.uint8 else 0
        return a_bias, b_bias


def vpdpbusd(builder: Builder, total: Value, a: Value, b: Value) -> Value:
    """Four products of a signed and an unsigned byte. Every LLVM takes the operands as words."""
    words = (builder.bitcast(operand, total.type) for operand in (b, a))
    name = f"llvm.x86.avx512.vpdpbusd.{32 * total.type.count}"
    return ir.call(builder, name, total.type, total, *words)


def vpdpbusd_swapped(builder: Builder, total: Value, a: Value, b: Value) -> Value:
    """The same, where `a` is the unsigned one."""
    return vpdpbusd(builder, total, b, a)


def vpmaddubsw(builder: Builder, total: Value, a: Value, b: Value) -> Value:
    """Four products of an unsigned byte and one within ±63, two into each of two 16-bit sums.

    A larger `b` could make the instruction saturate. The sums wrap around.
    """
    name = "avx512.pmaddubs.w.512" if total.type.count == 32 else "avx2.pmadd.ub.sw"
    return builder.add(total, ir.call(builder, f"llvm.x86.{name}", total.type, a, b))


def vpmaddwd(builder: Builder, total: Value, a: Value, b: Value) -> Value:
    """Two products of 16-bit numbers. On whole bytes, vpmaddubsw would saturate."""
    name = "llvm.x86." + ("avx512.pmaddw.d.512" if total.type.count == 16 else "avx2.pmadd.wd")
    return builder.add(total, ir.call(builder, name, total.type, a, ir.convert(builder, b, I16)))


def vpsadbw(builder: Builder, total: Value, a: Value, b: Value) -> Value:
    """Eight absolute differences of unsigned bytes."""
    name = "llvm.x86." + ("avx512.psad.bw.512" if total.type.count == 8 else "avx2.psad.bw")
    return builder.add(total, ir.call(builder, name, llvm.VectorType(I64, total.type.count), a, b))


def sdot(builder: Builder, total: Value, a: Value, b: Value) -> Value:
    """Four products of signed bytes."""
    return _arm_dot(builder, "sdot", total, a, b)


def uabd_udot(builder: Builder, total: Value, a: Value, b: Value) -> Value:
    """Four absolute differences of unsigned bytes, added up as a product with ones."""
    differences = ir.call_lanewise(builder, "aarch64.neon.uabd", a, b)
    return _arm_dot(builder, "udot", total, differences, a.type([1] * a.type.count))


def _arm_dot(builder: Builder, name: str, total: Value, a: Value, b: Value) -> Value:
    """In assembly, because LLVM refuses the intrinsic on the CPUs whose feature it fails to see."""
    binding.initialize_native_asmparser()
    kind = llvm.FunctionType(total.type, [total.type, a.type, b.type])
    # LLVM 15, which Numba 0.61 has, does not know `.arch_extension dotprod`.
    text = f".arch armv8.4-a+crc\n{name} $0.4s, $2.16b, $3.16b"
    return builder.asm(kind, text, "=w,0,w,w", [total, a, b], side_effect=False)


def smull_sadalp(builder: Builder, total: Value, a: Value, b: Value) -> Value:
    """Two products of signed bytes, each widened to 16 bits and then their sum to 32."""
    products = builder.mul(ir.convert(builder, a, I16), ir.convert(builder, b, I16))
    name = "llvm.aarch64.neon.saddlp.v4i32.v8i16"
    return builder.add(total, ir.call(builder, name, total.type, products))


def uabd_uadalp(builder: Builder, total: Value, a: Value, b: Value) -> Value:
    """Two absolute differences of unsigned bytes."""
    differences = ir.call_lanewise(builder, "aarch64.neon.uabd", a, b)
    name = "llvm.aarch64.neon.uaddlp.v8i16.v16i8"
    return builder.add(total, ir.call(builder, name, total.type, differences))


def portable_dot(builder: Builder, total: Value, a: Value, b: Value) -> Value:
    """Two products, in the form that LLVM turns into a CPU's widening multiply."""
    products = builder.mul(ir.convert(builder, a, I32), ir.convert(builder, b, I32))
    return builder.add(total, ir.add_pairs(builder, products))


def portable_l1(builder: Builder, total: Value, a: Value, b: Value) -> Value:
    """Two absolute differences of unsigned bytes, as the halves of a 16-bit lane."""
    larger, smaller = (ir.call_lanewise(builder, name, a, b) for name in ("umax", "umin"))
    pairs = builder.bitcast(builder.sub(larger, smaller), total.type)
    low = builder.and_(pairs, ir.splat(builder, I16(255), total.type.count))
    high = builder.lshr(pairs, ir.splat(builder, I16(8), total.type.count))
    return builder.add(total, builder.add(low, high))


def shared_bits(builder: Builder, total: Value, a: Value, b: Value) -> Value:
    """The ones that two bytes have in common, by the CPU's count if it has one."""
    return builder.add(total, ir.call_lanewise(builder, "ctpop", builder.and_(a, b)))


def vpshufb_bits(builder: Builder, total: Value, a: Value, b: Value) -> Value:
    """The same for bytes of four bits. `a` picks a line of a table, in which each `b` is found."""
    line = llvm.VectorType(I8, 16)
    lines = [line([(x & y).bit_count() for y in range(16)]) for x in range(16)]
    table = builder.module.globals.get("shared_bits") or cgutils.global_constant(
        builder, "shared_bits", llvm.ArrayType(line, 16)(lines)
    )
    x = builder.zext(builder.extract_element(a, I32(0)), I64)
    counts = ir.load(builder, builder.gep(table, [I64(0), x]), line)
    counts = ir.pick(builder, counts, [lane % 16 for lane in range(total.type.count)])
    name = "llvm.x86." + ("avx512.pshuf.b.512" if total.type.count == 64 else "avx2.pshuf.b")
    return builder.add(total, ir.call(builder, name, total.type, counts, b))


def product(builder: Builder, total: Value, a: Value, b: Value) -> Value:
    """One product of floats, fused with the addition where the CPU can."""
    return ir.call_lanewise(builder, "fmuladd", a, b, total)


def squared_difference(builder: Builder, total: Value, a: Value, b: Value) -> Value:
    difference = builder.fsub(a, b)
    return product(builder, total, difference, difference)


def absolute_difference(builder: Builder, total: Value, a: Value, b: Value) -> Value:
    return builder.fadd(total, ir.call_lanewise(builder, "fabs", builder.fsub(a, b)))
