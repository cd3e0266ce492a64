"""Rounds rows to integer codes, and measures how far that moves them: their slack."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import float64, ndarray

from fastcls._runtime.jit import inline, jit
from fastcls._simd.codes import RUN
from fastcls._simd.memory import load, load_padded, store
from fastcls._simd.vector import greatest, multiply_add, quick_total, zeros

LANES = 8  # of float64. With more, AVX2 runs out of registers
LEAST_SCALE = 1e-150  # a value whose square underflows then has the code 0
_MARGIN = 1e-6  # of a step for each feature, for all rounding of a manhattan bound
# By Cauchy-Schwarz, the product of two rows with this norm fits 32 bits.
ROW_NORM = math.isqrt(np.iinfo(np.int32).max)
IN_FIRST_SUM = np.resize([1.0, 1.0, 0.0, 0.0], LANES)  # of a run's two 16-bit sums
SLACK_MARGIN = 1e-7  # of a row's norm, for all rounding of a euclidean bound: docs/exactness.md


class Codes(NamedTuple):
    """Row i is scales[i] × (values[i] − bias), to within slacks[i]."""

    values: ndarray  # padded to whole vectors
    scales: ndarray
    squares: ndarray  # of the rounded row's norm
    slacks: ndarray


class CodeRange(NamedTuple):
    largest: float
    sum_norm: float  # of the codes that go into one 16-bit sum, before they are rounded
    bias: float


@inline
def centred(row: ndarray, j: int, factor: float, centre: ndarray) -> Any:
    """A vector of factor × row − centre. Past the row's end it is 0."""
    return factor * load_padded(row, j, LANES, float64) - load(centre, j, LANES, float64)


@inline
def least_scale(
    largest: float, row_square: float, sum_square: float, width: int, limits: CodeRange
) -> float:
    """That keeps a row's codes within their range, and their products within their sums."""
    row_norm = ROW_NORM - math.sqrt(width) / 2  # rounding may add that much
    square = max(row_square * (1 / row_norm**2), sum_square * (1 / limits.sum_norm**2))
    return max(largest * (1 / limits.largest), math.sqrt(square))


@inline
def _scale(row: ndarray, factor: float, centre: ndarray, limits: CodeRange) -> float:
    largest = zeros(LANES, float64)
    row_square = 0.0
    sum_square = 0.0
    for start in range(0, len(row), RUN):
        squares = zeros(LANES, float64)
        for j in range(start, min(start + RUN, len(row)), LANES):
            x = centred(row, j, factor, centre)
            largest = max(largest, abs(x))
            squares = multiply_add(x, x, squares)
        both = quick_total(squares)
        first = quick_total(squares * load(IN_FIRST_SUM, 0, LANES, float64))
        row_square += both
        sum_square = max(sum_square, first, both - first)
    scale = least_scale(greatest(largest), row_square, sum_square, len(row), limits)
    return max(scale, LEAST_SCALE)


@jit
def quantize(
    rows: ndarray, factors: ndarray, centre: ndarray, limits: CodeRange, out: Codes
) -> None:
    """Round factor × row − centre, with a scale for each row. The slack is a euclidean length."""
    for i in range(len(rows)):
        row = rows[i]
        factor = factors[i]
        values = out.values[i]
        scale = _scale(row, factor, centre, limits)
        squares = errors = zeros(LANES, float64)
        for j in range(0, len(row), LANES):
            x = centred(row, j, factor, centre) * (1 / scale)
            code = round(x)
            store(values, j, code + limits.bias)
            squares = multiply_add(code, code, squares)
            errors = multiply_add(x - code, x - code, errors)
        norm = scale * math.sqrt(quick_total(squares))
        error = scale * math.sqrt(quick_total(errors))
        out.scales[i] = scale
        out.squares[i] = norm * norm
        out.slacks[i] = error + SLACK_MARGIN * (norm + error) + LEAST_SCALE


@jit
def quantize_evenly(
    rows: ndarray, origin: ndarray, step: float, values: ndarray, slacks: ndarray, clips: ndarray
) -> None:
    """Round (row − origin) / step to bytes. Slacks and clips are manhattan lengths."""
    for i in range(len(rows)):
        errors = clipped = zeros(LANES, float64)
        for j in range(0, rows.shape[1], LANES):
            x = centred(rows[i], j, 1.0, origin) * (1 / step)
            within = min(max(x, 0.0), 255.0)
            code = round(within)
            store(values[i], j, code)
            errors += abs(within - code)
            clipped += abs(x - within)
        slacks[i] = step * (quick_total(errors) + _MARGIN * rows.shape[1])
        clips[i] = step * quick_total(clipped) * (1 + _MARGIN)
