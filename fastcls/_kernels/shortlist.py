"""The points that a query may yet want, known only by bounds on their distance.

Bounds are on the length: the form of the distance that obeys the triangle inequality. No point
beyond a query's limit is wanted. That is its radius, or a length within which k points are known.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from numpy import ndarray

from fastcls._kernels.exact import distance_function
from fastcls._kernels.metric import Metric
from fastcls._kernels.sinks import SINKS
from fastcls._runtime.jit import inline, jit, part
from fastcls._simd.memory import CACHE_LINE, prefetch


class Shortlists(NamedTuple):
    """One row for each query."""

    k: int
    limits: ndarray
    counts: ndarray
    prune_at: ndarray  # a count: twice the last pruning's, so that each point pays a fixed share
    lowers: ndarray  # (queries, capacity), like the next two
    uppers: ndarray
    points: ndarray


@inline
def admit(lists: Shortlists, i: int, point: int, lower: float, upper: float) -> None:
    """List a point for query i. The caller has made sure that there is room."""
    at = lists.counts[i]
    lists.lowers[i, at], lists.uppers[i, at], lists.points[i, at] = lower, upper, point
    lists.counts[i] = at + 1
    if at >= lists.prune_at[i]:
        _prune(lists, i)


@jit
def make_room(lists: Shortlists, room: int) -> bool:
    """Prune the lists that lack room for so many more points. False if one stays crowded."""
    capacity, succeeded = lists.points.shape[1], True
    for i in range(len(lists.counts)):
        if lists.counts[i] > capacity - room:
            _prune(lists, i)
            succeeded &= lists.counts[i] <= capacity // 2
    return succeeded


@part
def _prune(lists: Shortlists, i: int) -> None:
    lowers, uppers, points = lists.lowers[i], lists.uppers[i, : lists.counts[i]], lists.points[i]
    limit, kept = _tighten(uppers, lists.k, lists.limits[i]), 0
    for at in range(len(uppers)):
        lower = lowers[at]
        lowers[kept], uppers[kept], points[kept] = lower, uppers[at], points[at]
        kept += lower <= limit
    lists.limits[i], lists.counts[i], lists.prune_at[i] = limit, kept, 2 * max(kept, lists.k) + 16


@inline
def _tighten(uppers: ndarray, k: int, limit: float) -> float:
    """A limit near the k-th least upper bound. Counting vectorises, where selecting would not."""
    if len(uppers) < k:
        return limit
    low, high = math.inf, 0.0
    for upper in uppers:
        low, high = min(low, upper), max(high, upper)
    high = min(high, limit)
    for _ in range(16):
        middle, within = min((low + high) / 2, high), 0
        for at in range(len(uppers)):
            within += uppers[at] <= middle
        low, high = (low, middle) if within >= k else (middle, high)
        if k <= within <= k + k // 16:
            break
    return high


@cache
def settle_kernel(metric: Metric, sink_type: type) -> Callable[..., int]:
    distance, square_scale = distance_function(metric), metric.square_scale
    limit, put, _ = SINKS[sink_type]

    @jit
    def settle(lists: Shortlists, queries: Any, which: ndarray, points: Any, sink: Any) -> int:
        """Offer the queries `which` their lists, by exact distance. Returns how many it took."""
        evaluated, limits = 0, lists.limits
        for i in which:
            _prune(lists, i)
            _put_likeliest_first(lists, i)
            lowers, listed = lists.lowers[i], lists.points[i, : lists.counts[i]]
            for at, j in enumerate(listed):
                if at + 1 < len(listed) and lowers[at + 1] <= limits[i]:
                    _fetch(points[0][listed[at + 1]])
                if lowers[at] <= limits[i]:
                    put(sink, i, distance(queries, i, points, j), j)
                    evaluated += 1
                    most = limit(sink, i)
                    length = math.sqrt(square_scale * most) if square_scale else most
                    limits[i] = min(limits[i], length)
        return evaluated

    return settle


@inline
def _put_likeliest_first(lists: Shortlists, i: int) -> None:
    """The exact distances of the k least upper bounds then rule out many of the others."""
    lowers, points, front = lists.lowers[i], lists.points[i], 0
    for at in range(lists.counts[i]):
        if lists.uppers[i, at] <= lists.limits[i]:
            lowers[front], lowers[at] = lowers[at], lowers[front]
            points[front], points[at] = points[at], points[front]
            front += 1


@inline
def _fetch(row: ndarray) -> None:
    for offset in range(0, min(row.nbytes, 4096), CACHE_LINE):
        prefetch(row.ctypes.data + offset)
