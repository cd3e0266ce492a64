"""The exact distances of `kernels/exact.py`, from the stored cells alone.

Adding a zero changes no sum, so NumPy's pairwise order is followed over the other terms.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy import float64, int64, ndarray

from fastcls._kernels.csr import CSR, cells
from fastcls._runtime.jit import inline, jit, part
from fastcls._search.kernels.exact import (
    DEEPEST,
    PAIRWISE_BLOCK,
    PAIRWISE_LANES,
    first_half,
    term_function,
)
from fastcls._search.kernels.metric import Metric
from fastcls._search.kernels.overlap import distance_from_overlap
from fastcls._simd.memory import load, stack_array, store
from fastcls._simd.vector import total, zeros


class Operand(NamedTuple):
    """A side of an exact distance."""

    rows: CSR  # each in order of column
    sizes: ndarray  # see overlap.py


class Terms(NamedTuple):
    """Room for the terms of one sum."""

    columns: ndarray
    values: ndarray


@inline
def _short_sum(columns: ndarray, terms: ndarray, at: int, stop: int) -> tuple[float, int]:
    """Of the terms from `at` on whose columns are below `stop`. Also returns the next one."""
    lanes = stack_array(PAIRWISE_LANES, float64)
    store(lanes, 0, zeros(PAIRWISE_LANES, float64))
    whole = stop // PAIRWISE_LANES * PAIRWISE_LANES
    while at < len(columns) and columns[at] < whole:
        lanes[columns[at] % PAIRWISE_LANES] += terms[at]
        at += 1
    result = total(load(lanes, 0, PAIRWISE_LANES, float64))
    while at < len(columns) and columns[at] < stop:
        result += terms[at]
        at += 1
    return result, at


@part
def _pairwise_sum(columns: ndarray, terms: ndarray, width: int) -> float:
    """Two terms have one sum in any order, so only a range with three or more is halved."""
    first_sums = stack_array(DEEPEST, float64)
    second_stops = stack_array(DEEPEST, int64)  # 0 once the second half is under way
    depth = 0
    at = 0
    start = 0
    stop = width
    while True:
        third = columns[at + 2] if at + 2 < len(columns) else width
        while stop - start > PAIRWISE_BLOCK and third < stop:
            second_stops[depth] = stop
            depth += 1
            stop = start + first_half(stop - start)
        result, at = _short_sum(columns, terms, at, stop)
        while depth and second_stops[depth - 1] == 0:
            depth -= 1
            result += first_sums[depth]
        if depth == 0:
            return result
        start = stop
        stop = second_stops[depth - 1]
        first_sums[depth - 1] = result
        second_stops[depth - 1] = 0


@jit
def measure(rows: CSR, power: int, room: Terms, sizes: ndarray) -> tuple[float, float, bool]:
    """Write the rows' sizes.

    Returns the least and the greatest magnitude that is not 0, and whether all are integers.
    """
    least = math.inf
    greatest = 0.0
    are_integers = True
    for i in range(len(sizes)):
        columns, values = cells(rows, i)
        for at in range(len(columns)):
            magnitude = abs(float64(values[at]))
            least = min(least, magnitude if magnitude else math.inf)
            greatest = max(greatest, magnitude)
            are_integers &= magnitude == np.floor(magnitude)
            room.columns[at] = columns[at]
            room.values[at] = magnitude if power == 1 else magnitude * magnitude
        sizes[i] = _pairwise_sum(room.columns[: len(columns)], room.values, rows.width)
    return least, greatest, are_integers


@cache
def distance_function(metric: Metric) -> Callable[..., float]:
    term = term_function(metric)
    from_overlap = distance_from_overlap(metric)
    is_product = not metric.sums_differences
    is_root = metric.takes_root

    @part
    def distance(queries: Operand, i: int, points: Operand, j: int, room: Terms) -> float:
        """From query i to point j, whose cells are merged in order of column."""
        x_columns, x_values = cells(queries.rows, i)
        y_columns, y_values = cells(points.rows, j)
        width = points.rows.width
        a = b = n_terms = 0
        while a < len(x_columns) or b < len(y_columns):
            x_column = int64(x_columns[a]) if a < len(x_columns) else width
            y_column = int64(y_columns[b]) if b < len(y_columns) else width
            x = float64(x_values[a]) if x_column <= y_column else 0.0
            y = float64(y_values[b]) if y_column <= x_column else 0.0
            room.columns[n_terms] = min(x_column, y_column)
            room.values[n_terms] = term(x, y)
            n_terms += term(x, y) != 0
            a += x_column <= y_column
            b += y_column <= x_column
        result = _pairwise_sum(room.columns[:n_terms], room.values, width)
        if is_product:
            return from_overlap(result, queries.sizes[i], points.sizes[j], width)
        return math.sqrt(result) if is_root else result

    return distance
