"""The direct search of narrow rows, with a query in each lane of a vector.

Each lane adds its terms in the order of `exact.py`, so the distances are the same, bit for bit.
Nothing is summed across lanes, which is most of that kernel's time on a short row.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

from numpy import float64, ndarray

from fastcls._runtime.jit import compact_jit, inline
from fastcls._search.kernels.exact import (
    PAIRWISE_BLOCK,
    PARTIAL_SUMS,
    finish_function,
    term_function,
)
from fastcls._search.kernels.metric import Metric
from fastcls._search.kernels.sinks import SINKS
from fastcls._simd.cpu import STEPS
from fastcls._simd.memory import load, stack_array
from fastcls._simd.vector import lane, pop_lane, true_lanes, where, zeros

WIDEST = PAIRWISE_BLOCK  # a longer sum is halved first
QUERIES = STEPS["float64_dot"].lanes  # one register of them, so that the partial sums fit too
_PANEL_VALUES = WIDEST * QUERIES

# By which a sum must exceed its limit to be passed over unfinished: far more than rounding.
_RELATIVE_SLACK = 1e-12
_UNDERFLOW_SLACK = 1e-300


@cache
def _sums_function(metric: Metric) -> Callable[..., Any]:
    term = term_function(metric)

    @inline
    def terms(panel: ndarray, point: ndarray, j: int) -> Any:
        cell = lane(load(point, j, 1, float64), 0)
        return term(load(panel, j * QUERIES, QUERIES, float64), cell)

    @inline
    def sums(panel: ndarray, point: ndarray) -> Any:
        result = zeros(QUERIES, float64)
        whole = len(point) // PARTIAL_SUMS * PARTIAL_SUMS
        if whole:
            a = b = c = d = e = f = g = h = result
            for j in range(0, whole, PARTIAL_SUMS):
                a += terms(panel, point, j)
                b += terms(panel, point, j + 1)
                c += terms(panel, point, j + 2)
                d += terms(panel, point, j + 3)
                e += terms(panel, point, j + 4)
                f += terms(panel, point, j + 5)
                g += terms(panel, point, j + 6)
                h += terms(panel, point, j + 7)
            result = ((a + b) + (c + d)) + ((e + f) + (g + h))
        for j in range(whole, len(point)):
            result += terms(panel, point, j)
        return result

    return sums


@cache
def narrow_kernel(metric: Metric, sink_type: type) -> Callable[..., None]:
    sums_of = _sums_function(metric)
    finish = finish_function(metric)
    limit, put, _ = SINKS[sink_type]
    is_cosine = metric.is_angular
    is_root = metric.takes_root

    @inline
    def reach(sink: Any, i: int) -> float:
        """The query's limit, in the terms of the estimates below."""
        distance = limit(sink, i)
        if is_cosine:
            return distance + _RELATIVE_SLACK
        if is_root:
            return distance * distance * (1 + _RELATIVE_SLACK) + _UNDERFLOW_SLACK
        return distance

    @compact_jit
    def search(queries: Any, which: ndarray, points: Any, start: int, stop: int, sink: Any) -> None:
        """Offer each of the queries `which` the points from `start` to `stop` that it may want."""
        panel = stack_array(_PANEL_VALUES, float64)
        reaches = stack_array(QUERIES, float64)
        norms = stack_array(QUERIES, float64)
        for first in range(0, len(which), QUERIES):
            some = which[first : first + QUERIES]
            for at in range(QUERIES):
                i = some[min(at, len(some) - 1)]
                for j in range(queries[0].shape[1]):
                    panel[j * QUERIES + at] = queries[0][i, j]
                reaches[at] = reach(sink, i)
                norms[at] = math.sqrt(queries[1][i]) if is_cosine else 1.0
            all_lanes = (1 << len(some)) - 1
            for j in range(start, stop):
                estimates = sums = sums_of(panel, points[0][j])
                if is_cosine:
                    lengths = load(norms, 0, QUERIES, float64) * math.sqrt(points[1][j])
                    estimates = min(2.0, 1.0 - sums / lengths)
                    # A row with no length has no estimate.
                    estimates = where(lengths > 0.0, estimates, 0.0)
                wanted = all_lanes & true_lanes(estimates <= load(reaches, 0, QUERIES, float64))
                while wanted:
                    at, wanted = pop_lane(wanted)
                    i = some[at]
                    put(sink, i, finish(lane(sums, at), queries, i, points, j), j)
                    reaches[at] = reach(sink, i)

    return search
