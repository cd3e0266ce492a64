"""The search of sparse rows: overlaps bound the distances, and the few left are evaluated.

A group of points meets its bars first with one bound for all common columns, and then with each.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from numpy import float32, float64, ndarray

from fastcls._kernels.csr import cells
from fastcls._runtime.jit import inline, jit, part
from fastcls._search.kernels.bars import LEAST_NORM, bar_function
from fastcls._search.kernels.metric import Metric
from fastcls._search.kernels.overlap import distance_from_overlap
from fastcls._search.kernels.shortlist import Shortlists, admit, prune
from fastcls._search.kernels.sinks import SINKS
from fastcls._search.kernels.sparse import postings
from fastcls._search.kernels.sparse.exact import Operand, Room, distance_function, mark
from fastcls._search.kernels.sparse.limit import first_limit_function
from fastcls._search.kernels.sparse.postings import (
    GROUP,
    UNTOUCHED,
    Segment,
    Totals,
    flag_groups,
    query_against,
    strangers,
)
from fastcls._simd.memory import load, prefetch, stack_array, store
from fastcls._simd.vector import (
    all_negative,
    first_lanes,
    multiply_add,
    pop_lane,
    true_lanes,
    zeros,
)

FLAGS = 32  # groups whose flags are read together
_NORM_MARGIN = 1e-6  # relative: far more than the rounding of two norms and their product
_ALIKE = 1.01  # where no term is more than this times another, one bar does for all of them
_POSTINGS_PER_RESULT = 4  # with fewer, so few points are listed that a first limit saves nothing
_EXACT_WORK = 20  # cells of a list that take as long to add as one cell of an exact distance


class Job(NamedTuple):
    """Some queries against one segment."""

    queries: Operand
    points: Operand
    segment: Segment
    is_exact: bool  # whether no sum will be rounded
    is_last: bool  # of the segments
    most_work: int  # of one call, in cells of a list


@inline
def _fetch(array: ndarray, at: int) -> None:
    prefetch(array.ctypes.data + array.itemsize * at)


@cache
def _settling_function(metric: Metric, sink_type: type) -> Callable[..., int]:
    distance = distance_function(metric)
    limit, put, _ = SINKS[sink_type]

    @part
    def settle(
        lists: Shortlists, i: int, queries: Operand, points: Operand, room: Room, sink: Any
    ) -> int:
        """Offer query i its list, by exact distance. Returns how many it had to evaluate."""
        prune(lists, i)
        entries = lists.entries[i, : lists.counts[i]]
        for at in range(len(entries)):
            j = entries[at].point
            _fetch(points.rows.columns, points.rows.starts[j])
            _fetch(points.rows.values, points.rows.starts[j])
            _fetch(points.sizes, j)
        mark(queries, i, 1, room)
        n_evaluated = 0
        for at in range(len(entries)):
            found = entries[at].lower
            if entries[at].upper != found:
                found = distance(queries, i, points, entries[at].point, room)
                n_evaluated += 1
            put(sink, i, found, entries[at].point)
        mark(queries, i, 0, room)
        lists.counts[i] = 0
        lists.limits[i] = min(lists.limits[i], limit(sink, i))
        return n_evaluated

    return settle


@cache
def search_kernel(metric: Metric, real: type, sink_type: type) -> Callable[..., tuple[int, int]]:
    """`real` is the type of the totals."""
    add_lists = postings.adding_function(metric)
    overlap = postings.overlap_function(metric)
    with_common = postings.completing_function(metric, real)
    bounds = postings.bounds_function(metric)
    from_overlap = distance_from_overlap(metric)
    bar = bar_function(metric)
    first_limit = first_limit_function(metric, real)
    settle = _settling_function(metric, sink_type)
    is_radius = SINKS[sink_type].takes_ties
    is_absolute = metric.power == 1

    @inline
    def is_wanted(lower: float, limit: float) -> bool:
        """The points come in order, so one that ties with the k-th is too late."""
        return lower <= limit if is_radius else lower < limit

    @inline
    def common_norm(totals: Totals, n_common: int) -> float:
        size = 0.0
        for at in range(n_common):
            value = float64(totals.values[at])
            size += abs(value) if is_absolute else value * value
        return (size if is_absolute else math.sqrt(size)) * (1 + _NORM_MARGIN) + LEAST_NORM

    @inline
    def next_group(
        segment: Segment, totals: Totals, start: int, groups: int, norm: Any, base: Any, slope: Any
    ) -> tuple[int, int, Any]:
        """The first of a set in which a point may reach its bar, the rest, and its totals.

        Gives −1 if there is none. All totals that it reads are cleared.
        """
        are_alike = segment.greatest_term <= _ALIKE * segment.least_term
        lowest_bar = base + min(slope * segment.least_term, slope * segment.greatest_term)
        sums = zeros(GROUP, real)
        while groups:
            group, groups = pop_lane(groups)
            first = start + group * GROUP
            most = sums = load(totals.overlaps, first, GROUP, real)
            store(totals.overlaps, first, zeros(GROUP, real) * UNTOUCHED)
            if norm:
                most += overlap(norm, load(segment.common_norms, first, GROUP, real))
            if are_alike:
                most -= lowest_bar
            else:
                most -= multiply_add(slope, load(segment.terms, first, GROUP, real), base)
            if not all_negative(most):
                return first, groups, sums
        return -1, 0, sums

    @inline
    def scan(job: Job, i: int, totals: Totals, lists: Shortlists, room: Room, sink: Any) -> Any:
        """List query i's points. Returns how many it evaluated to make room, and its other work."""
        segment = job.segment
        query = query_against(segment, job.queries, i, job.is_exact)
        n_common, n_added = add_lists(job.queries.rows, i, segment, totals)
        has_no_limit = not is_radius and segment.first == 0
        can_guess = lists.k <= GROUP <= segment.n_points
        if has_no_limit and can_guess and n_added > _POSTINGS_PER_RESULT * lists.k:
            lists.limits[i] = first_limit(query, segment, totals, n_common, lists.k)
        norm = real(common_norm(totals, n_common) if n_common else 0.0)
        # No stranger is nearer than a row of zeros, nor than the bound for the smallest.
        nearest_stranger = bounds(query, UNTOUCHED, segment.least_size)[0]
        nearest_stranger = max(nearest_stranger, from_overlap(0.0, query.size, 0.0, query.width))
        base, slope = bar(query, lists.limits[i])
        is_flagged = not n_common and n_added * GROUP < segment.n_points  # most groups are bare
        if is_flagged:
            flag_groups(segment, len(cells(job.queries.rows, i)[0]), totals)
        capacity = lists.entries.shape[1]
        overlaps = stack_array(GROUP, real)
        n_evaluated = 0
        for start in range(0, segment.n_points, FLAGS * GROUP):
            groups = first_lanes(min(FLAGS, (segment.n_points - start + GROUP - 1) // GROUP))
            if is_flagged and not is_wanted(nearest_stranger, lists.limits[i]):
                groups = true_lanes(load(totals.flags, start // GROUP, FLAGS, float32) > 0.0)
            store(totals.flags, start // GROUP, zeros(FLAGS, float32))
            while True:
                first, groups, sums = next_group(segment, totals, start, groups, norm, base, slope)
                if first < 0:
                    break
                sums = with_common(sums, segment.table, first, totals, n_common)
                bars = multiply_add(slope, load(segment.terms, first, GROUP, real), base)
                within = true_lanes(bars <= sums)
                if not within:
                    continue
                if not is_wanted(nearest_stranger, lists.limits[i]):
                    within &= ~strangers(sums)
                within &= first_lanes(min(GROUP, segment.n_points - first))
                store(overlaps, 0, sums)
                while within:
                    at, within = pop_lane(within)
                    lower, upper = bounds(query, overlaps[at], segment.sizes[first + at])
                    if is_wanted(lower, lists.limits[i]):
                        admit(lists, i, segment.first + first + at, lower, upper)
                if lists.counts[i] > capacity - GROUP:
                    prune(lists, i)
                    if lists.counts[i] > capacity // 2:
                        n_evaluated += settle(lists, i, job.queries, job.points, room, sink)
                base, slope = bar(query, lists.limits[i])
        return n_evaluated, n_added + (1 + n_common) * segment.n_points // GROUP

    @jit
    def search(
        job: Job, start: int, totals: Totals, lists: Shortlists, room: Room, sink: Any
    ) -> tuple[int, int]:
        """Take the queries from `start` on, until the work is enough for one call.

        Returns the next query, and how many distances were evaluated.
        """
        n_evaluated = work = 0
        i = start
        while i < len(lists.counts) and work < job.most_work:
            n_taken, scanning = scan(job, i, totals, lists, room, sink)
            # A radius search may repeat this call, so it leaves nothing in the lists.
            if job.is_last or is_radius:
                n_taken += settle(lists, i, job.queries, job.points, room, sink)
            n_evaluated += n_taken
            work += scanning + n_taken * len(room.terms) * _EXACT_WORK
            i += 1
        return i, n_evaluated

    return search
