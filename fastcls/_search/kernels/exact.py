"""Distances evaluated directly in float64: the definition that every faster search must equal.

Terms are added in NumPy's pairwise order, so the results equal the plain formula's bit for bit,
on every CPU, and two points tie here exactly when they tie there.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

from numpy import float64, int64, ndarray

from fastcls._runtime.jit import inline, jit
from fastcls._search.kernels.metric import COSINE, Metric
from fastcls._search.kernels.overlap import distance_from_overlap
from fastcls._search.kernels.sinks import SINKS
from fastcls._simd.memory import load, prefetch, stack_array
from fastcls._simd.storage import CACHE_LINE
from fastcls._simd.vector import total, zeros

PAIRWISE_BLOCK = 128  # terms that NumPy adds without halving
PAIRWISE_LANES = 8  # partial sums that NumPy keeps within such a block
DEEPEST = 64  # halvings, which is enough for any length
_FETCHED_BYTES = 4096  # of a row. By then the CPU's own prefetcher has taken over


@inline
def first_half(length: int) -> int:
    return length // 2 // PAIRWISE_LANES * PAIRWISE_LANES


@cache
def term_function(metric: Metric) -> Callable[..., Any]:
    is_product = not metric.sums_differences
    is_absolute = metric.power == 1

    @inline
    def term(x: Any, y: Any) -> Any:
        if is_product:
            return x * y
        return abs(x - y) if is_absolute else (x - y) * (x - y)

    return term


@cache
def _sum_of_terms(metric: Metric) -> Callable[..., float]:
    term = term_function(metric)

    @inline
    def short_sum(x: ndarray, y: ndarray, start: int, length: int) -> float:
        lanes = zeros(PAIRWISE_LANES, float64)
        whole = start + length // PAIRWISE_LANES * PAIRWISE_LANES
        for j in range(start, whole, PAIRWISE_LANES):
            lanes += term(load(x, j, PAIRWISE_LANES, float64), load(y, j, PAIRWISE_LANES, float64))
        result = total(lanes)
        for j in range(whole, start + length):
            result += total(term(load(x, j, 1, float64), load(y, j, 1, float64)))
        return result

    @inline
    def pairwise_sum(x: ndarray, y: ndarray) -> float:
        """sum(first half) + sum(second half), down to 128 terms, with a stack for the recursion."""
        first_sums = stack_array(DEEPEST, float64)
        second_lengths = stack_array(DEEPEST, int64)  # 0 once the second half is under way
        depth = 0
        start = 0
        length = len(x)
        while True:
            while length > PAIRWISE_BLOCK:
                half = first_half(length)
                second_lengths[depth] = length - half
                depth += 1
                length = half
            result = short_sum(x, y, start, length)
            while depth and second_lengths[depth - 1] == 0:
                depth -= 1
                result += first_sums[depth]
            if depth == 0:
                return result
            start += length
            length = second_lengths[depth - 1]
            first_sums[depth - 1] = result
            second_lengths[depth - 1] = 0

    return pairwise_sum


_dot = _sum_of_terms(COSINE)


@jit
def square_norms(rows: ndarray, squares: ndarray) -> None:
    for i in range(len(rows)):
        squares[i] = _dot(rows[i], rows[i])


@cache
def distance_function(metric: Metric) -> Callable[..., float]:
    sum_of_terms = _sum_of_terms(metric)
    from_overlap = distance_from_overlap(metric)
    is_product = not metric.sums_differences
    is_root = metric.takes_root

    @inline
    def distance(queries: Any, i: int, points: Any, j: int) -> float:
        """From query i to point j. Each side is its rows and, for products, their squares."""
        result = sum_of_terms(queries[0][i], points[0][j])
        if is_product and math.isinf(result):  # the point has changed, and its square is stale
            return math.nan
        if is_product:
            return from_overlap(result, queries[1][i], points[1][j], points[0].shape[1])
        return math.sqrt(result) if is_root else result

    return distance


@cache
def search_kernel(metric: Metric, sink_type: type) -> Callable[..., None]:
    distance = distance_function(metric)
    put = SINKS[sink_type].put

    @jit
    def search(queries: Any, points: Any, start: int, stop: int, sink: Any) -> None:
        """Offer each point from `start` to `stop` to each of the queries."""
        for j in range(start, stop):
            for i in range(len(queries[0])):
                put(sink, i, distance(queries, i, points, j), j)

    return search


@cache
def chosen_kernel(metric: Metric, sink_type: type) -> Callable[..., None]:
    distance = distance_function(metric)
    put = SINKS[sink_type].put

    @jit
    def search(queries: Any, points: Any, ids: ndarray, start: int, stop: int, sink: Any) -> None:
        """The same for the points ids[start:stop], which are known by their places in `ids`."""
        n_ahead = rows_ahead(points[0])
        for at in range(start, stop):
            fetch(points[0][ids[min(at + n_ahead, stop - 1)]])
            for i in range(len(queries[0])):
                put(sink, i, distance(queries, i, points, ids[at]), at)

    return search


@inline
def rows_ahead(rows: ndarray) -> int:
    """How many should be on their way from memory, if they are read out of order."""
    return 2 + _FETCHED_BYTES // 2 // rows[0].nbytes


@inline
def fetch(row: ndarray) -> None:
    for offset in range(0, min(row.nbytes, _FETCHED_BYTES), CACHE_LINE):
        prefetch(row.ctypes.data + offset)


@cache
def repair_kernel(metric: Metric) -> Callable[..., float]:
    distance = distance_function(metric)

    @jit
    def repair(queries: Any, points: Any, start: int, stop: int, matrix: ndarray) -> float:
        """Evaluate the NaN entries in some columns. Returns the least that is above 0."""
        least = math.inf
        for i in range(len(matrix)):
            for j in range(start, stop):
                if math.isnan(matrix[i, j]):
                    exact = distance(queries, i, points, j)
                    matrix[i, j] = exact
                    if exact > 0:
                        least = min(least, exact)
        return least

    return repair
