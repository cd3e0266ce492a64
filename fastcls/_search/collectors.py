"""What a search keeps: the k nearest points, or those within a radius.

A collector serves one search. It opens a batch for each job, whose kernels fill the batch's sink,
and gathers the batches as they close, in any order.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._kernels.heap import sort_heaps
from fastcls._kernels.sinks import Heaps, Pairs
from fastcls._runtime import memory
from fastcls._runtime.pool import blocks, checkpoint

Neighbors = tuple[ndarray, ndarray]  # distances and indices, each (queries, k)

_EXPECTED_IN_RADIUS = 16  # a guess, which sets the first sizes of the buffers
_PAIR_BYTES = 16  # a distance and an index
_MEMORY_SHARE = 1 / 5  # of what is free: putting the pairs in order may take four times as much
_ALWAYS_AFFORDABLE = 2**22  # pairs, below which the system is not asked
_SORTED_AT_ONCE = 2**20  # pairs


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


class Collector(ABC):
    expected: int  # results for each query

    def __init__(self) -> None:
        self.evaluated = self.refined = 0
        self._lock = threading.Lock()

    @abstractmethod
    def open(self, n_queries: int) -> Batch: ...

    @abstractmethod
    def close(self, batch: Batch, queries: slice, offset: int) -> None:
        """Take over a batch, whose points' indices count from `offset`."""

    def _tally(self, batch: Batch) -> None:
        self.evaluated += batch.evaluated
        self.refined += batch.refined


class _HeapBatch(Batch):
    limit = np.inf

    def __init__(self, n_queries: int, k: int) -> None:
        self.k = self.expected = k
        self.sink = Heaps(np.full((n_queries, k), np.inf), np.full((n_queries, k), -1, np.int64))

    def fill(self, kernel: Callable[..., Any], *args: Any) -> Any:
        return kernel(*args, self.sink)

    def blank(self) -> Batch:
        return _HeapBatch(*self.sink.indices.shape)

    def drain(self) -> tuple[ndarray, ndarray, ndarray]:
        sort_heaps(*self.sink)
        is_found = self.sink.indices >= 0
        queries = np.repeat(np.arange(len(is_found)), is_found.sum(axis=1))
        return queries, self.sink.indices[is_found], self.sink.distances[is_found]


class KNearest(Collector):
    def __init__(self, n_queries: int, k: int) -> None:
        super().__init__()
        self.expected = k
        self.distances = np.full((n_queries, k), np.inf)
        self.indices = np.full((n_queries, k), -1, np.int64)

    def open(self, n_queries: int) -> Batch:
        return _HeapBatch(n_queries, self.expected)

    def close(self, batch: Batch, queries: slice, offset: int) -> None:
        sort_heaps(*batch.sink)
        found = batch.sink.distances, batch.sink.indices + offset
        with self._lock:
            if (self.indices[queries, 0] >= 0).any():
                earlier = self.distances[queries], self.indices[queries]
                found = merge([earlier, found], self.expected)
            self.distances[queries], self.indices[queries] = found
            self._tally(batch)

    def result(self) -> Neighbors:
        return self.distances, self.indices


def merge(parts: Sequence[Neighbors], k: int) -> Neighbors:
    """The k nearest of several results, with equal distances in order of index."""
    distances, indices = (np.hstack(columns) for columns in zip(*parts))
    order = np.lexsort((indices, distances))[:, :k]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(indices, order, 1)


def others_than_self(indices: ndarray, own: ndarray) -> tuple[ndarray, ndarray]:
    """For queries that are the points numbered `own`: the places of their other neighbours.

    Where earlier copies have pushed a point off its own list, the last neighbour is dropped.
    """
    others = indices != own[:, None]
    others[others.all(axis=1), -1] = False
    rows, columns = np.nonzero(others)
    return rows.reshape(len(others), -1), columns.reshape(len(others), -1)


class Ragged(NamedTuple):
    """Query i has the results from starts[i] to starts[i + 1], as in a CSR matrix."""

    distances: ndarray
    indices: ndarray
    starts: ndarray


class _PairBatch(Batch):
    k, expected = None, _EXPECTED_IN_RADIUS

    def __init__(self, n_queries: int, collector: "WithinRadius") -> None:
        self.n_queries, self.limit, self.collector = n_queries, collector.radius, collector
        self.sink = self._empty(4 * self.expected * n_queries)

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
        full, self.sink = self.sink, self._empty(2 * after)
        self.sink.size[0] = before
        for name in "queries", "points", "distances":
            getattr(self.sink, name)[:before] = getattr(full, name)[:before]
        return kernel(*args, self.sink)

    def blank(self) -> Batch:
        return _PairBatch(self.n_queries, self.collector)

    def drain(self) -> tuple[ndarray, ndarray, ndarray]:
        count = int(self.sink.size[0])
        self.collector.count(-count)
        return self.sink.queries[:count], self.sink.points[:count], self.sink.distances[:count]


class WithinRadius(Collector):
    expected = _EXPECTED_IN_RADIUS

    def __init__(self, n_queries: int, radius: float, leaves_out_self: bool = False) -> None:
        """With `leaves_out_self`, query i is point i, and is not its own neighbour."""
        super().__init__()
        self.n_queries, self.radius, self.leaves_out_self = n_queries, radius, leaves_out_self
        self.n_pairs = 0
        self._most_pairs: float | None = None
        self._parts: list[tuple[slice, Ragged]] = []

    def open(self, n_queries: int) -> Batch:
        return _PairBatch(n_queries, self)

    def count(self, n_new: int) -> None:
        """Stop while there is still memory to stop in."""
        with self._lock:
            self.n_pairs += n_new
            if self.n_pairs <= _ALWAYS_AFFORDABLE:
                return
            if self._most_pairs is None:
                self._most_pairs = _MEMORY_SHARE * memory.available() / _PAIR_BYTES
            if self.n_pairs > self._most_pairs:
                raise MemoryError

    def too_large(self) -> MemoryError:
        return MemoryError(
            f"The search within radius {self.radius:g} has found {self.n_pairs:,} neighbours so "
            f"far, which take {_PAIR_BYTES * self.n_pairs / 1e9:,.2f} GB, and memory would run "
            "out. Lower the radius, or pass fewer queries at a time."
        )

    def close(self, batch: Batch, queries: slice, offset: int) -> None:
        count = batch.sink.size[0]
        owners, points = batch.sink.queries[:count], batch.sink.points[:count] + offset
        order = np.argsort(owners * (points.max(initial=0) + 1) + points)
        if self.leaves_out_self:
            order = order[(owners + queries.start != points)[order]]
        starts = _starts(np.bincount(owners[order], minlength=queries.stop - queries.start))
        with self._lock:
            self._parts.append(
                (queries, Ragged(batch.sink.distances[order], points[order], starts))
            )
            self._tally(batch)

    def result(self, by_distance: bool = False) -> Ragged:
        """Each query's points in order of index, or of distance and then index."""
        counts = np.zeros(self.n_queries, np.int64)
        for queries, part in self._parts:
            counts[queries] += np.diff(part.starts)
        starts = _starts(counts)
        found = Ragged(np.empty(starts[-1]), np.empty(starts[-1], np.int64), starts)
        # A query's parts cover separate runs of the points, so any one index places a part.
        self._parts.sort(key=lambda each: each[1].indices.max(initial=-1), reverse=True)
        ends = starts[:-1].copy()
        while self._parts:
            checkpoint()
            queries, part = self._parts.pop()
            sizes = np.diff(part.starts)
            places = np.repeat(ends[queries] - part.starts[:-1], sizes) + np.arange(sizes.sum())
            found.distances[places], found.indices[places] = part.distances, part.indices
            ends[queries] += sizes
        if by_distance:
            _sort_by_distance(found)
        return found


def _starts(counts: ndarray) -> ndarray:
    return np.concatenate([[0], np.cumsum(counts)])


def _sort_by_distance(found: Ragged) -> None:
    counts = np.diff(found.starts)
    for queries in blocks(len(counts), _SORTED_AT_ONCE // max(int(counts.max()), 1)):
        span = slice(found.starts[queries.start], found.starts[queries.stop])
        owners = np.repeat(np.arange(queries.start, queries.stop), counts[queries])
        order = np.lexsort((found.distances[span], owners))
        found.distances[span] = found.distances[span][order]
        found.indices[span] = found.indices[span][order]
