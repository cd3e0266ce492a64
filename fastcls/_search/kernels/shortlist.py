"""The points that a query may yet want, known only by bounds on their distance.

Bounds are on the length: the form of the distance that obeys the triangle inequality. No point
beyond a query's limit is wanted. That is its radius, or a length within which k points are known.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray, uint64

from fastcls._runtime.jit import inline, jit, part
from fastcls._search.kernels.exact import distance_function, fetch, rows_ahead
from fastcls._search.kernels.limits import blank_uppers, note
from fastcls._search.kernels.metric import Metric
from fastcls._search.kernels.sinks import SINKS
from fastcls._simd.cpu import PANEL

ENTRY = np.dtype([("lower", np.float64), ("upper", np.float64), ("point", np.int64)], align=True)
# The distance of a point that has turned NaN or infinite since it was packed. Its stale bounds may
# have ruled out a true neighbour, so it comes first, where the caller sees it.
SPOILED = -math.inf
ROOM = 256  # the most points that a kernel may list for a query between two calls of make_room
_LISTED_PER_RESULT = 4  # a list's room, which is enough unless the bounds are loose


class Shortlists(NamedTuple):
    """One row for each query."""

    k: int  # 0 in a radius search, whose limits stay
    limits: ndarray
    counts: ndarray
    least_uppers: ndarray  # see limits.py
    n_uppers: ndarray
    entries: ndarray  # (queries, capacity) of ENTRY


def blank_lists(limits: ndarray, k: int, expected: int, room: int) -> Shortlists:
    """For a kernel that lists up to `room` points at a time."""
    n_queries = len(limits)
    return Shortlists(
        k=k,
        limits=np.append(limits, np.full(-n_queries % PANEL, np.nan)),  # padding admits nothing
        counts=np.zeros(n_queries, np.int64),
        least_uppers=blank_uppers(n_queries, k),
        n_uppers=np.zeros(n_queries, np.int64),
        entries=np.empty((n_queries, _LISTED_PER_RESULT * expected + 2 * room), ENTRY),
    )


@inline
def admit(lists: Shortlists, i: Any, point: Any, lower: float, upper: float) -> None:
    """List a point for query i, if it may be within the limit. The caller has made room."""
    entry = lists.entries[i, uint64(lists.counts[i])]
    entry.lower = lower
    entry.upper = upper
    entry.point = point
    limit = lists.limits[i]
    lists.counts[i] += lower <= limit
    if lists.k:
        lists.limits[i] = note(lists.least_uppers, lists.n_uppers, i, lists.k, upper, limit)


@inline
def has_room(lists: Shortlists, i: Any, room: int) -> bool:
    """Prune a list that lacks room for so many more points. False if it stays crowded."""
    capacity = lists.entries.shape[1]
    if lists.counts[i] <= capacity - room:
        return True
    prune(lists, i)
    return lists.counts[i] <= capacity // 2


@jit
def make_room(lists: Shortlists, room: int) -> bool:
    succeeded = True
    for i in range(len(lists.counts)):
        succeeded &= has_room(lists, i, room)
    return succeeded


@part
def prune(lists: Shortlists, i: int) -> None:
    entries = lists.entries[i]
    kept = 0
    for at in range(lists.counts[i]):
        is_wanted = entries[at].lower <= lists.limits[i]
        entries[kept] = entries[at]
        if is_wanted:  # the writes stand outside, so that this compiles to no branch
            kept += 1
    lists.counts[i] = kept


@cache
def settle_kernel(metric: Metric, sink_type: type) -> Callable[..., int]:
    distance = distance_function(metric)
    square_scale = metric.square_scale
    limit, put, _ = SINKS[sink_type]

    @jit
    def settle(lists: Shortlists, queries: Any, which: ndarray, points: Any, sink: Any) -> int:
        """Offer the queries `which` their lists, by exact distance. Returns how many it took."""
        evaluated = 0
        limits = lists.limits
        n_ahead = rows_ahead(points[0])
        for i in which:
            prune(lists, i)
            _put_likeliest_first(lists, i)
            entries = lists.entries[i, : lists.counts[i]]
            n_fetched = 0
            for at in range(len(entries)):
                while n_fetched < min(at + n_ahead, len(entries)):
                    if entries[n_fetched].lower <= limits[i]:
                        fetch(points[0][entries[n_fetched].point])
                    n_fetched += 1
                if entries[at].lower <= limits[i]:
                    j = entries[at].point
                    found = distance(queries, i, points, j)
                    if lists.k and not math.isfinite(found):
                        found = SPOILED
                    put(sink, i, found, j)
                    evaluated += 1
                    most = limit(sink, i)
                    length = math.sqrt(square_scale * most) if square_scale else most
                    limits[i] = min(limits[i], length)
        return evaluated

    return settle


@inline
def _put_likeliest_first(lists: Shortlists, i: int) -> None:
    """The exact distances of the k least upper bounds then rule out many of the others."""
    entries = lists.entries[i]
    front = 0
    for at in range(lists.counts[i]):
        if entries[at].upper <= lists.limits[i]:
            a = entries[front]  # the upper bounds only set this order, so they may stay
            b = entries[at]
            a.lower, b.lower = b.lower, a.lower
            a.point, b.point = b.point, a.point
            front += 1
