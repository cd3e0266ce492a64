"""Functions of float vectors that not every CPU has an instruction for."""

import math

from llvmlite import ir as llvm

from fastcls._simd import ir
from fastcls._simd.ir import I32, I64, Builder, Value


def _is_single(x: Value) -> bool:
    return x.type.element == llvm.FloatType()


def _filled(x: Value, number: float) -> Value:
    return x.type([x.type.element(number)] * x.type.count)


def _rounder(x: Value) -> Value:
    """Added to a small number, it leaves no bits for a fraction, and the integer in the lowest."""
    return _filled(x, 1.5 * 2 ** (23 if _is_single(x) else 52))


def nearest_integer(builder: Builder, x: Value) -> Value:
    """For magnitudes below 2²²."""
    return builder.fsub(builder.fadd(x, _rounder(x)), _rounder(x))


def exp(builder: Builder, x: Value) -> Value:
    """For x ≤ 0, as 2ⁿ × exp(r) with a small r. Results near the slow subnormal range become 0."""
    word, fraction_bits, degree, least = (I32, 23, 7, -50) if _is_single(x) else (I64, 52, 13, -600)

    def fma(a: Value, b: Value, c: Value) -> Value:
        return ir.call_lanewise(builder, "fmuladd", a, b, c)

    vanishes = builder.fcmp_ordered("<", x, _filled(x, least))
    x = builder.select(vanishes, _filled(x, 0), x)
    rounded = fma(x, _filled(x, 1 / math.log(2)), _rounder(x))
    n = builder.fsub(rounded, _rounder(x))
    for piece in (0.693359375, -2.1219444005469058e-4):  # log 2; n × the first piece is exact
        x = fma(n, _filled(x, -piece), x)
    series = _filled(x, 1 / math.factorial(degree))
    for power in reversed(range(degree)):
        series = fma(series, x, _filled(x, 1 / math.factorial(power)))
    words = llvm.VectorType(word, x.type.count)
    exponent = builder.shl(builder.bitcast(rounded, words), words([fraction_bits] * words.count))
    two_to_n = builder.add(builder.bitcast(_filled(x, 1), words), exponent)
    return builder.select(
        vanishes, _filled(x, 0), builder.fmul(series, builder.bitcast(two_to_n, x.type))
    )


def log1p(builder: Builder, x: Value) -> Value:
    """The C library's, lane by lane: a loss needs it only once for each row."""
    name = "log1pf" if _is_single(x) else "log1p"
    for lane in map(I32, range(x.type.count)):
        value = ir.call(builder, name, x.type.element, builder.extract_element(x, lane))
        x = builder.insert_element(x, value, lane)
    return x
