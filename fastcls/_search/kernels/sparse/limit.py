"""A query's first limit, from its likeliest points. A scan from none would list many more."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy import float64

from fastcls._runtime.jit import part
from fastcls._search.kernels.bars import Query, bar_function
from fastcls._search.kernels.metric import Metric
from fastcls._search.kernels.sparse import postings
from fastcls._search.kernels.sparse.postings import GROUP, Segment, Totals
from fastcls._simd.memory import load, stack_array
from fastcls._simd.vector import count_lanes, lane, multiply_add, true_lanes, where, zeros

_MIDDLING_LIMIT = 0.5  # whose bar ranks the points well enough


@cache
def first_limit_function(metric: Metric, real: type) -> Callable[..., float]:
    overlap = postings.overlap_function(metric)
    bounds = postings.bounds_function(metric)
    bar = bar_function(metric)

    @part
    def first_limit(query: Query, segment: Segment, totals: Totals, n_common: int, k: int) -> float:
        """From the best point in each lane of the groups. There is a whole one, and k ≤ GROUP."""
        slope = bar(query, _MIDDLING_LIMIT)[1]
        firsts = zeros(GROUP, real)
        best = firsts - math.inf
        for first in range(0, segment.n_points - GROUP + 1, GROUP):
            sums = load(totals.overlaps, first, GROUP, real)
            scores = multiply_add(-slope, load(segment.terms, first, GROUP, real), sums)
            firsts = where(scores <= best, firsts, first)
            best = max(best, scores)
        uppers = stack_array(GROUP, float64)
        for at in range(GROUP):
            j = int(lane(firsts, at)) + at
            whole = totals.overlaps[j]
            for common in range(n_common):
                whole += overlap(
                    totals.values[common], real(segment.table[totals.lines[common], j])
                )
            uppers[at] = bounds(query, whole, segment.sizes[j])[1]
        limit = math.inf
        for upper in uppers:
            n_within = count_lanes(true_lanes(load(uppers, 0, GROUP, float64) <= upper))
            limit = min(limit, upper if n_within >= k else math.inf)
        return np.nextafter(limit, math.inf)  # an earlier point that ties with these is wanted

    return first_limit
