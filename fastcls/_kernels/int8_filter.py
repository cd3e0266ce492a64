"""Bounds on the distance between float rows, from 8-bit copies of them.

A centred row is rounded to scale × code, which moves it by less than its slack. By the triangle
inequality, a distance is within the two slacks of the rounded one. docs/exactness.md has the proof.
"""

import math
from typing import NamedTuple

from numpy import float64, ndarray

from fastcls._kernels.panels import panel_sums
from fastcls._kernels.shortlist import Shortlists, admit
from fastcls._runtime.jit import jit
from fastcls._simd.cpu import LANES, STEPS
from fastcls._simd.memory import load, load_padded, store_clipped
from fastcls._simd.vector import greatest, lane, pop_lane, total, true_lanes, zeros

_ROWS, _COLUMNS = STEPS["byte_dot"].rows, STEPS["byte_dot"].columns
_POINT_BIAS = STEPS["byte_dot"].biases[1]  # queries have none on any path
_fill = panel_sums("byte_dot")


class Rounding(NamedTuple):
    """One number for each row."""

    scales: ndarray
    code_sums: ndarray
    squares: ndarray  # of the rounded row's norm
    slacks: ndarray


@jit
def quantize(
    rows: ndarray, factors: ndarray, centre: ndarray, bias: int, codes: ndarray, out: Rounding
) -> None:
    """Round factor × row − centre to scale × code, and store code + bias."""
    for i in range(len(rows)):
        row, largest = rows[i], zeros(LANES, float64)
        for j in range(0, len(row), LANES):
            x = factors[i] * load_padded(row, j, LANES, float64) - load(centre, j, LANES, float64)
            largest = max(largest, abs(x))
        scale = max(greatest(largest) / 127, 1e-160)
        sums = squares = errors = zeros(LANES, float64)
        for j in range(0, len(row), LANES):
            x = factors[i] * load_padded(row, j, LANES, float64) - load(centre, j, LANES, float64)
            code = round(x * (1 / scale))
            store_clipped(codes[i], j, code + bias)
            error = x - scale * code
            sums, squares, errors = sums + code, squares + code * code, errors + error * error
        norm, error_norm = scale * math.sqrt(total(squares)), math.sqrt(total(errors))
        out.scales[i], out.code_sums[i], out.squares[i] = scale, total(sums), norm * norm
        out.slacks[i] = error_norm + 1e-7 * (norm + error_norm) + 1e-150


@jit
def list_points(
    codes: ndarray, queries: Rounding, panels: ndarray, points: Rounding,
    start: int, stop: int, sums: ndarray, lists: Shortlists,
) -> int:  # fmt: skip
    """List the points within each query's limit. Returns where it ended: early, if a list fills."""
    for first in range(start, stop, _COLUMNS):
        scales = load(points.scales, first, _COLUMNS, float64)
        squares = load(points.squares, first, _COLUMNS, float64)
        slacks, longest = load(points.slacks, first, _COLUMNS, float64), 0
        for top in range(0, len(codes), _ROWS):
            _fill(codes, top, panels[first // _COLUMNS], sums)
            for i in range(top, min(top + _ROWS, len(codes))):
                dots = load(sums[i - top], 0, _COLUMNS, float64)
                dots -= _POINT_BIAS * queries.code_sums[i]
                rounded = queries.squares[i] + squares - 2 * queries.scales[i] * (scales * dots)
                reach = lists.limits[i] + queries.slacks[i] + slacks
                within = true_lanes(rounded <= reach * reach)
                while within:
                    j, within = pop_lane(within)
                    length = math.sqrt(max(lane(rounded, j), 0.0))
                    slack = queries.slacks[i] + points.slacks[first + j]
                    admit(lists, i, first + j, length - slack, length + slack)
                    longest = max(longest, lists.counts[i])
        if longest > lists.points.shape[1] - _COLUMNS:
            return first + _COLUMNS
    return stop
