"""Where a search kernel puts its exact distances: a heap for each query, or one list of pairs.

A kernel knows two things of a sink. `limit(sink, i)` is the distance beyond which query i wants no
point, and `put(sink, i, distance, j)` offers it point j.
"""

from collections.abc import Callable
from typing import NamedTuple

from numpy import ndarray

from fastcls._runtime.jit import inline
from fastcls._search.kernels.heap import offer


class Heaps(NamedTuple):
    distances: ndarray  # (queries, k), like the indices
    indices: ndarray


class Pairs(NamedTuple):
    radii: ndarray  # one for each query
    size: ndarray  # of one number, which goes on counting once the arrays are full
    queries: ndarray
    points: ndarray
    distances: ndarray


@inline
def _worst_distance(heaps: Heaps, i: int) -> float:
    return heaps.distances[i, 0]


@inline
def _put_in_heap(heaps: Heaps, i: int, distance: float, j: int) -> None:
    offer(heaps.distances[i], heaps.indices[i], distance, j)


@inline
def _radius(pairs: Pairs, i: int) -> float:
    return pairs.radii[i]


@inline
def _put_in_list(pairs: Pairs, i: int, distance: float, j: int) -> None:
    if distance <= pairs.radii[i]:
        at = pairs.size[0]
        if at < len(pairs.points):
            pairs.queries[at] = i
            pairs.points[at] = j
            pairs.distances[at] = distance
        pairs.size[0] = at + 1


class SinkKind(NamedTuple):
    limit: Callable[..., float]
    put: Callable[..., None]
    takes_ties: bool  # whether a later point at exactly the limit gets in


SINKS = {
    Heaps: SinkKind(_worst_distance, _put_in_heap, takes_ties=False),
    Pairs: SinkKind(_radius, _put_in_list, takes_ties=True),
}
