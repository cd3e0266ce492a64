"""A job's share of a search: the sink that its kernels fill, which then goes to the collector."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._search.collectors import Collector, KNearest, WithinRadius
from fastcls._search.kernels.heap import sort_heaps
from fastcls._search.kernels.sinks import Heaps, Pairs

_FIRST_CAPACITY = 4  # times the expected number of pairs


class Batch(ABC):
    """Some queries' share of a search."""

    sink: Any
    k: int | None  # so many points are enough for a query
    expected: int  # results for each query
    limit: float  # the distance beyond which no point is wanted, before any has been seen
    evaluated = 0  # distances that were taken in float64
    refined = 0  # pairs that passed the 8-bit filter's tile

    @property
    def sink_type(self) -> type:
        """By which a kernel's variant is chosen."""
        return type(self.sink)

    @abstractmethod
    def fill(self, kernel: Callable[..., Any], *args: Any) -> Any:
        """kernel(*args, sink). It may be called again, so it must change nothing else."""

    @abstractmethod
    def blank(self) -> "Batch":
        """Another batch for the same queries, which the collector will not see."""

    @abstractmethod
    def drain(self) -> tuple[ndarray, ndarray, ndarray]:
        """Give up the results: the query, the point and the distance of each."""

    @abstractmethod
    def hand_in(self, queries: slice, offset: int) -> None:
        """Give the results to the collector, in which the points' indices count from `offset`."""


def open_batch(collector: Collector, n_queries: int) -> Batch:
    if isinstance(collector, KNearest):
        return _HeapBatch(collector, n_queries)
    assert isinstance(collector, WithinRadius)
    return _PairBatch(collector, n_queries)


class _HeapBatch(Batch):
    limit = np.inf

    def __init__(self, collector: KNearest, n_queries: int) -> None:
        self.collector = collector
        self.k = self.expected = collector.expected
        shape = n_queries, collector.expected
        self.sink = Heaps(np.full(shape, np.inf), np.full(shape, -1, np.int64))

    def fill(self, kernel: Callable[..., Any], *args: Any) -> Any:
        return kernel(*args, self.sink)

    def blank(self) -> Batch:
        return _HeapBatch(self.collector, len(self.sink.indices))

    def drain(self) -> tuple[ndarray, ndarray, ndarray]:
        sort_heaps(*self.sink)
        is_found = self.sink.indices >= 0
        queries = np.repeat(np.arange(len(is_found)), is_found.sum(axis=1))
        return queries, self.sink.indices[is_found], self.sink.distances[is_found]

    def hand_in(self, queries: slice, offset: int) -> None:
        sort_heaps(*self.sink)
        self.collector.add(queries, self.sink.distances, self.sink.indices + offset)


class _PairBatch(Batch):
    k = None

    def __init__(self, collector: WithinRadius, n_queries: int) -> None:
        self.collector = collector
        self.n_queries = n_queries
        self.limit = collector.radius
        self.expected = collector.expected
        self.sink = self._empty(_FIRST_CAPACITY * self.expected * n_queries)

    def _empty(self, capacity: int) -> Pairs:
        queries, points = np.empty((2, capacity), np.int64)
        return Pairs(self.limit, np.zeros(1, np.int64), queries, points, np.empty(capacity))

    def fill(self, kernel: Callable[..., Any], *args: Any) -> Any:
        before = int(self.sink.size[0])
        result = kernel(*args, self.sink)
        after = int(self.sink.size[0])
        self.collector.count(after - before)
        if after <= len(self.sink.points):
            return result
        full = self.sink
        self.sink = self._empty(2 * after)
        self.sink.size[0] = before
        for name in "queries", "points", "distances":
            getattr(self.sink, name)[:before] = getattr(full, name)[:before]
        return kernel(*args, self.sink)

    def blank(self) -> Batch:
        return _PairBatch(self.collector, self.n_queries)

    def drain(self) -> tuple[ndarray, ndarray, ndarray]:
        count = int(self.sink.size[0])
        self.collector.count(-count)
        return self.sink.queries[:count], self.sink.points[:count], self.sink.distances[:count]

    def hand_in(self, queries: slice, offset: int) -> None:
        found = slice(self.sink.size[0])
        owners = self.sink.queries[found]
        points = self.sink.points[found] + offset
        self.collector.add(queries, owners, points, self.sink.distances[found])
