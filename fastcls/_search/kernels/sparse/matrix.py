"""Matrices of distances between sparse rows, from overlaps in float64."""

import math
from collections.abc import Callable
from functools import cache

from numpy import float64, ndarray

from fastcls._runtime.jit import jit
from fastcls._search.kernels.metric import Metric
from fastcls._search.kernels.sparse import postings
from fastcls._search.kernels.sparse.exact import Operand, Room, distance_function, mark
from fastcls._search.kernels.sparse.postings import GROUP, UNTOUCHED, Segment, Totals, query_against
from fastcls._simd.memory import load, store

_ALLOWED_ERROR = 0.99e-10  # just within what is promised


@cache
def matrix_kernel(metric: Metric) -> Callable[..., float]:
    add_lists = postings.adding_function(metric)
    with_common = postings.completing_function(metric, float64)
    bounds = postings.bounds_function(metric)
    distance = distance_function(metric)

    @jit
    def distances(
        xs: Operand,
        ys: Operand,
        segment: Segment,
        is_exact: bool,
        totals: Totals,
        room: Room,
        offset: int,
        out: ndarray,
    ) -> float:
        """Fill the segment's columns, past `offset`. Returns the least magnitude that is not 0."""
        overlaps = totals.overlaps
        least = math.inf
        for i in range(len(out)):
            n_common = add_lists(xs.rows, i, segment, totals)[0]
            for first in range(0, segment.n_points, GROUP):
                sums = load(overlaps, first, GROUP, float64)
                store(overlaps, first, with_common(sums, segment.table, first, totals, n_common))
            query = query_against(segment, xs, i, is_exact)
            mark(xs, i, 1, room)
            for at in range(segment.n_points):
                j = segment.first + at
                lower, upper = bounds(query, overlaps[at], segment.sizes[at])
                overlaps[at] = UNTOUCHED
                entry = (lower + upper) / 2
                if upper - lower > _ALLOWED_ERROR * abs(entry):
                    entry = distance(xs, i, ys, j, room)
                out[i, offset + j] = entry
                least = min(least, abs(entry) if entry else math.inf)
            mark(xs, i, 0, room)
        return least

    return distances
