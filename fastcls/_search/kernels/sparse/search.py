"""The search of sparse rows: overlaps bound the distances, and the few left are evaluated.

Under every metric, a point is within a limit only if overlap ≥ base + slope × the point's term.
That *bar* is tested on vectors: first with one bound for all common columns, and then with each.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy import float32, float64, ndarray

from fastcls._runtime.jit import inline, jit, part
from fastcls._search.kernels.metric import JACCARD, Metric
from fastcls._search.kernels.overlap import distance_from_overlap
from fastcls._search.kernels.screen import TINY_SQUARE
from fastcls._search.kernels.shortlist import Shortlists, admit, prune
from fastcls._search.kernels.sinks import SINKS
from fastcls._search.kernels.sparse import postings
from fastcls._search.kernels.sparse.exact import Operand, Terms, distance_function
from fastcls._search.kernels.sparse.postings import GROUP, LEAST_NORM, UNTOUCHED, Segment, Totals
from fastcls._simd.memory import load, stack_array, store
from fastcls._simd.vector import multiply_add, pop_lane, true_lanes, zeros

FLAGS = 32  # groups whose flags are read together
_WHOLE_GROUP = 2**GROUP - 1
_NORM_MARGIN = 1e-6  # relative: far more than the rounding of two norms and their product
_MERGE_WORK = 20  # cells of a list that take as long to add as one cell of an exact distance


class Job(NamedTuple):
    """Some queries against one segment."""

    queries: Operand
    points: Operand
    segment: Segment
    is_exact: bool  # whether no sum will be rounded
    is_last: bool  # of the segments
    most_work: int  # of one call, in cells of a list


def point_terms(metric: Metric, sizes: ndarray) -> ndarray:
    """NaN passes every bar."""
    if metric.is_angular:
        return np.where(sizes > TINY_SQUARE, np.sqrt(sizes), np.nan)
    return np.sqrt(sizes) + LEAST_NORM if metric.is_signed else sizes


@cache
def _bar_function(metric: Metric) -> Callable[..., tuple[float, float]]:
    """Gives the base and the slope, for a query of this size."""

    @inline
    def of_cosine(limit: float, size: float, error: float, width: int) -> tuple[float, float]:
        norm = math.sqrt(size) if size > TINY_SQUARE else math.nan
        return 0.0, (1 - min(limit, 2.0) - error) * norm

    @inline
    def of_product(limit: float, size: float, error: float, width: int) -> tuple[float, float]:
        return -limit, -error * (math.sqrt(size) + LEAST_NORM)

    @inline
    def of_jaccard(limit: float, size: float, error: float, width: int) -> tuple[float, float]:
        similarity = 1 - min(limit, 1.0)
        share = similarity / (1 + similarity) - error
        return share * size, share

    is_root = metric.takes_root
    is_mean = metric.counts_bits

    @inline
    def of_differences(limit: float, size: float, error: float, width: int) -> tuple[float, float]:
        reach = limit * limit if is_root else limit
        if is_mean:
            reach *= width
        return ((1 - error) * size - (1 + error) * reach) / 2 - LEAST_NORM**2, (1 - error) / 2

    if metric.is_angular:
        return of_cosine
    if metric.is_signed:
        return of_product
    return of_jaccard if metric == JACCARD else of_differences


@cache
def _settling_function(metric: Metric, sink_type: type) -> Callable[..., int]:
    distance = distance_function(metric)
    limit, put, _ = SINKS[sink_type]

    @part
    def settle(
        lists: Shortlists, i: int, queries: Operand, points: Operand, room: Terms, sink: Any
    ) -> int:
        """Offer query i its list, by exact distance. Returns how many it took."""
        prune(lists, i)
        n_listed = lists.counts[i]
        for at in range(n_listed):
            entry = lists.entries[i, at]
            found = entry.lower
            if entry.upper != found:
                found = distance(queries, i, points, entry.point, room)
            put(sink, i, found, entry.point)
        lists.counts[i] = 0
        lists.limits[i] = min(lists.limits[i], limit(sink, i))
        return n_listed

    return settle


@cache
def search_kernel(metric: Metric, real: type, sink_type: type) -> Callable[..., tuple[int, int]]:
    """`real` is the type of the totals."""
    add_lists = postings.adding_function(metric)
    overlap = postings.overlap_function(metric)
    with_common = postings.completing_function(metric, real)
    bounds = postings.bounds_function(metric)
    strangers = postings.strangers
    relative_error = postings.relative_error
    from_overlap = distance_from_overlap(metric)
    bar = _bar_function(metric)
    settle = _settling_function(metric, sink_type)
    takes_ties = SINKS[sink_type].takes_ties
    is_absolute = metric.power == 1

    @inline
    def is_wanted(lower: float, limit: float) -> bool:
        """The points come in order, so one that ties with the k-th is too late."""
        return lower <= limit if takes_ties else lower < limit

    @inline
    def common_norm(totals: Totals, n_common: int) -> float:
        size = 0.0
        for at in range(n_common):
            value = float64(totals.values[at])
            size += abs(value) if is_absolute else value * value
        return (size if is_absolute else math.sqrt(size)) * (1 + _NORM_MARGIN) + LEAST_NORM

    @inline
    def passing(
        segment: Segment, first: int, totals: Totals, n_common: int, norm: Any, bars: Any
    ) -> tuple[int, Any]:
        """The set of a group's points that reach their bars, and their overlaps. Clears those."""
        sums = load(totals.overlaps, first, GROUP, real)
        store(totals.overlaps, first, zeros(GROUP, real) * -1.0)
        if n_common:
            most = sums + overlap(norm, load(segment.common_norms, first, GROUP, real))
            if true_lanes(most < bars) == _WHOLE_GROUP:
                return 0, sums
            sums = with_common(sums, segment.table, first, totals, n_common)
        return _WHOLE_GROUP ^ true_lanes(sums < bars), sums

    @inline
    def scan(
        job: Job, i: int, totals: Totals, n_common: int, lists: Shortlists, room: Terms, sink: Any
    ) -> int:
        """List query i's points. Returns how many had to be evaluated to make room."""
        segment = job.segment
        width = job.points.rows.width
        size = job.queries.sizes[i]
        error = relative_error(job.queries.rows, i, segment)
        sum_error = 0.0 if job.is_exact else error
        norm = real(common_norm(totals, n_common))
        # No stranger is nearer than a row of zeros, nor than the bound for the smallest.
        nearest_stranger = bounds(UNTOUCHED, sum_error, size, segment.least_size, width)[0]
        nearest_stranger = max(nearest_stranger, from_overlap(0.0, size, 0.0, width))
        base, slope = bar(lists.limits[i], size, error, width)
        capacity = lists.entries.shape[1]
        overlaps = stack_array(GROUP, real)
        n_evaluated = 0
        for start in range(0, segment.n_points, FLAGS * GROUP):
            groups = true_lanes(load(totals.is_touched, start // GROUP, FLAGS, float32) > 0.0)
            store(totals.is_touched, start // GROUP, zeros(FLAGS, float32))
            if n_common or is_wanted(nearest_stranger, lists.limits[i]):
                groups = (1 << min(FLAGS, (segment.n_points - start + GROUP - 1) // GROUP)) - 1
            while groups:
                group, groups = pop_lane(groups)
                first = start + group * GROUP
                bars = multiply_add(slope, load(segment.terms, first, GROUP, real), base)
                within, sums = passing(segment, first, totals, n_common, norm, bars)
                if not within:
                    continue
                if not is_wanted(nearest_stranger, lists.limits[i]):
                    within &= ~strangers(sums)
                within &= (1 << min(GROUP, segment.n_points - first)) - 1
                store(overlaps, 0, sums)
                while within:
                    at, within = pop_lane(within)
                    j = segment.first + first + at
                    lower, upper = bounds(overlaps[at], sum_error, size, job.points.sizes[j], width)
                    if is_wanted(lower, lists.limits[i]):
                        admit(lists, i, j, lower, upper)
                if lists.counts[i] > capacity - GROUP:
                    prune(lists, i)
                    if lists.counts[i] > capacity // 2:
                        n_evaluated += settle(lists, i, job.queries, job.points, room, sink)
                base, slope = bar(lists.limits[i], size, error, width)
        return n_evaluated

    @jit
    def search(
        job: Job, start: int, totals: Totals, lists: Shortlists, room: Terms, sink: Any
    ) -> tuple[int, int]:
        """Take the queries from `start` on, until the work is enough for one call.

        Returns the next query, and how many distances were evaluated.
        """
        n_evaluated = work = 0
        i = start
        while i < len(lists.counts) and work < job.most_work:
            n_common, n_added = add_lists(job.queries.rows, i, job.segment, totals)
            n_taken = scan(job, i, totals, n_common, lists, room, sink)
            # A radius search may repeat this call, so it leaves nothing in the lists.
            if job.is_last or takes_ties:
                n_taken += settle(lists, i, job.queries, job.points, room, sink)
            n_evaluated += n_taken
            work += n_added + (1 + n_common) * job.segment.n_points // GROUP
            work += n_taken * len(room.values) * _MERGE_WORK
            i += 1
        return i, n_evaluated

    return search
