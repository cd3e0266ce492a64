"""Rounds a float32 row to codes about a centre. It runs at every visit, so all is in float32."""

import math
from typing import Any

import numpy as np
from numpy import float32, ndarray

from fastcls._runtime.jit import inline, jit
from fastcls._search.kernels.filters.codes import IN_FIRST_SUM, LANES, CodeRange, Codes, least_scale
from fastcls._simd.codes import RUN
from fastcls._simd.memory import load, store
from fastcls._simd.vector import greatest, multiply_add, quick_total, zeros

MOST_FEATURES = 8192  # with which each lane still adds up its squared codes without rounding
_LEAST_SCALE = 1e-15  # a value whose square underflows then has the code 0
_CANCELLING = 1.5e-3  # of a row's norm: more than a length loses when its square cancels in float32
_IN_FIRST_SUM = IN_FIRST_SUM.astype(np.float32)


@inline
def _difference(row: ndarray, centre: ndarray, j: int) -> Any:
    return load(row, j, LANES, float32) - load(centre, j, LANES, float32)


@inline
def find_scale(row: ndarray, centre: ndarray, limits: CodeRange) -> float:
    largest = zeros(LANES, float32)
    row_square = 0.0
    sum_square = 0.0
    for start in range(0, len(row), RUN):
        squares = zeros(LANES, float32)
        for j in range(start, min(start + RUN, len(row)), LANES):
            x = _difference(row, centre, j)
            largest = max(largest, abs(x))
            squares = multiply_add(x, x, squares)
        both = quick_total(squares)
        first = quick_total(squares * load(_IN_FIRST_SUM, 0, LANES, float32))
        row_square += both
        sum_square = max(sum_square, first, both - first)
    scale = least_scale(greatest(largest), row_square, sum_square, len(row), limits)
    return max(scale, _LEAST_SCALE)


@inline
def round_row(row: ndarray, slack: float, centre: ndarray, bias: float, out: Codes, i: Any) -> None:
    """By the scale that `out` holds. Its slack includes the one that the row had."""
    values = out.values[i]
    scale = out.scales[i]
    per_scale = float32(1) / float32(scale)
    squares = errors = zeros(LANES, float32)
    for j in range(0, len(row), LANES):
        x = _difference(row, centre, j) * per_scale
        code = round(x)
        store(values, j, code + bias)
        squares = multiply_add(code, code, squares)
        errors = multiply_add(x - code, x - code, errors)
    norm = scale * math.sqrt(quick_total(squares))
    error = scale * math.sqrt(quick_total(errors))
    out.squares[i] = scale * scale * quick_total(squares)
    out.slacks[i] = slack + error + _CANCELLING * (norm + error)


@jit
def round_rows(
    rows: ndarray, slacks: ndarray, centres: ndarray, homes: ndarray, limits: CodeRange, out: Codes
) -> None:
    for i in range(len(rows)):
        out.scales[i] = find_scale(rows[i], centres[homes[i]], limits)
    for i in range(len(rows)):
        round_row(rows[i], slacks[i], centres[homes[i]], limits.bias, out, i)
