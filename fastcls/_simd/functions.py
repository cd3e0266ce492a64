"""Functions of float vectors that not every CPU has an instruction for."""

import math
from typing import Any, NamedTuple

from llvmlite import ir as llvm

from fastcls._simd import ir
from fastcls._simd.ir import I32, I64, Builder, Value


class _Precision(NamedTuple):
    word: Any  # the integer type of the same size
    fraction_bits: int
    exp_degree: int  # of the series, whose next term is below the rounding
    log_terms: int  # the same for the logarithm's series
    least_exponent: int  # below it exp gives 0, so that later products are not subnormal


_SINGLE = _Precision(word=I32, fraction_bits=23, exp_degree=7, log_terms=5, least_exponent=-50)
_DOUBLE = _Precision(word=I64, fraction_bits=52, exp_degree=13, log_terms=11, least_exponent=-600)


def _precision(x: Value) -> _Precision:
    return _SINGLE if x.type.element == llvm.FloatType() else _DOUBLE


def _filled(x: Value, number: float) -> Value:
    return x.type([x.type.element(number)] * x.type.count)


def _rounder(x: Value) -> Value:
    """Added to a small number, it leaves no bits for a fraction, and the integer in the lowest."""
    return _filled(x, 1.5 * 2 ** _precision(x).fraction_bits)


def nearest_integer(builder: Builder, x: Value) -> Value:
    """For magnitudes below 2²²."""
    return builder.fsub(builder.fadd(x, _rounder(x)), _rounder(x))


def exp(builder: Builder, x: Value) -> Value:
    """For x ≤ 0, as 2ⁿ × exp(r) with a small r. Results near the slow subnormal range become 0."""
    word, fraction_bits, degree, _, least = _precision(x)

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
    result = builder.fmul(series, builder.bitcast(two_to_n, x.type))
    return builder.select(vanishes, _filled(x, 0), result)


def log1p(builder: Builder, x: Value) -> Value:
    """For x ≥ 0. With 1 + x = 2ⁿ(1 + f) and a small f, log(1 + f) = 2·atanh(f / (2 + f))."""
    word, fraction_bits, _, n_terms, _ = _precision(x)
    words = llvm.VectorType(word, x.type.count)

    def bits(value: Value) -> Value:
        return builder.bitcast(value, words)

    whole = builder.fadd(x, _filled(x, 1))
    shift = words([fraction_bits] * words.count)
    exponent = builder.lshr(builder.sub(bits(whole), bits(_filled(x, math.sqrt(0.5)))), shift)
    n = builder.fsub(builder.bitcast(builder.add(bits(_rounder(x)), exponent), x.type), _rounder(x))
    mantissa = builder.bitcast(builder.sub(bits(whole), builder.shl(exponent, shift)), x.type)
    is_small = builder.fcmp_unordered("<", x, _filled(x, 0.4))  # then n is 0, and x is exact
    f = builder.select(is_small, x, builder.fsub(mantissa, _filled(x, 1)))
    ratio = builder.fdiv(f, builder.fadd(f, _filled(x, 2)))
    # The nudge is below the rounding of the series, and keeps the square from being subnormal.
    nudged = builder.fadd(ratio, _filled(x, 1e-18))
    square = builder.fmul(nudged, nudged)
    series = _filled(x, 0)
    for term in reversed(range(n_terms)):
        coefficient = _filled(x, 2 / (2 * term + 1))
        series = ir.call_lanewise(builder, "fmuladd", series, square, coefficient)
    logarithm = builder.fmul(ratio, series)
    return ir.call_lanewise(builder, "fmuladd", n, _filled(x, math.log(2)), logarithm)
