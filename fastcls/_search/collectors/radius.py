"""Collects the points within a radius, in lists of pairs that grow."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._runtime import memory
from fastcls._runtime.pool import blocks, checkpoint
from fastcls._search import sizes
from fastcls._search.collectors.base import Batch, Collector, Queries
from fastcls._search.kernels.sinks import Pairs

_FIRST_CAPACITY = 4  # times the expected number of pairs
_EXPECTED_IN_RADIUS = 16  # a guess, which sets the first sizes of the buffers
_PAIR_BYTES = 16  # a distance and an index
_MEMORY_SHARE = 1 / 5  # of what is free: putting the pairs in order may take four times as much
_ALWAYS_AFFORDABLE = 2**22  # pairs, below which the system is not asked


class Ragged(NamedTuple):
    """Query i has the results from starts[i] to starts[i + 1], as in a CSR matrix."""

    distances: ndarray
    indices: ndarray
    starts: ndarray


class WithinRadius(Collector):
    expected = _EXPECTED_IN_RADIUS
    is_counted = False

    def __init__(self, n_queries: int, radius: float | ndarray, own: ndarray | None = None) -> None:
        """The radius may have a value for each query. Query i must not find the point own[i]."""
        super().__init__()
        self.radii = np.full(n_queries, radius, np.float64)
        self.own = own
        self.n_pairs = 0
        self._most_pairs: float | None = None
        self._parts: list[tuple[ndarray, Ragged]] = []

    def open_batch(self, queries: Queries) -> Batch:
        return _PairBatch(self, self.radii[queries])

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
            f"The search within radius {self.radii.max():g} has found {self.n_pairs:,} neighbours "
            f"so far, which take {_PAIR_BYTES * self.n_pairs / 1e9:,.2f} GB, and memory would run "
            "out. Lower the radius, or pass fewer queries at a time."
        )

    def add(self, queries: Queries, owners: ndarray, points: ndarray, distances: ndarray) -> None:
        """Pairs that have been counted. Their owners are numbered within `queries`."""
        numbers = np.r_[queries]
        order = np.argsort(owners * (points.max(initial=0) + 1) + points)
        if self.own is not None:
            order = order[(self.own[numbers][owners] != points)[order]]
        starts = _starts(np.bincount(owners[order], minlength=len(numbers)))
        with self._lock:
            self._parts.append((numbers, Ragged(distances[order], points[order], starts)))

    def result(self, by_distance: bool = False) -> Ragged:
        """Each query's points in order of index, or of distance and then index."""
        counts = np.zeros(len(self.radii), np.int64)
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
            lengths = np.diff(part.starts)
            places = np.repeat(ends[queries] - part.starts[:-1], lengths) + np.arange(lengths.sum())
            found.distances[places] = part.distances
            found.indices[places] = part.indices
            ends[queries] += lengths
        if by_distance:
            _sort_by_distance(found)
        return found


class _PairBatch(Batch):
    k = None

    def __init__(self, collector: WithinRadius, radii: ndarray) -> None:
        self.collector = collector
        self.radii = radii
        self.expected = collector.expected
        self.sink = self._empty(_FIRST_CAPACITY * self.expected * len(radii))

    def _empty(self, capacity: int) -> Pairs:
        queries, points = np.empty((2, capacity), np.int64)
        size = np.zeros(1, np.int64)
        return Pairs(self.radii, size, queries, points, np.empty(capacity))

    def limits(self) -> ndarray:
        return self.radii.copy()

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
        return _PairBatch(self.collector, self.radii)

    def redo(self, which: ndarray, scan: Callable[[Batch], None]) -> None:
        earlier = self.drain()
        is_kept = ~np.isin(earlier[0], which)
        again = _PairBatch(self.collector, self.radii[which])
        scan(again)
        owners, points, distances = again.drain()
        later = which[owners], points, distances
        both = [np.concatenate([old[is_kept], new]) for old, new in zip(earlier, later)]
        self.sink = Pairs(self.radii, np.array([len(both[0])]), *both)
        self.collector.count(len(both[0]))
        self.count_also(again)

    def drain(self) -> tuple[ndarray, ndarray, ndarray]:
        count = int(self.sink.size[0])
        self.collector.count(-count)
        return self.sink.queries[:count], self.sink.points[:count], self.sink.distances[:count]

    def hand_in(self, queries: Queries, offset: int) -> None:
        found = slice(self.sink.size[0])
        owners = self.sink.queries[found]
        points = self.sink.points[found] + offset
        self.collector.add(queries, owners, points, self.sink.distances[found])


def _starts(counts: ndarray) -> ndarray:
    return np.concatenate([[0], np.cumsum(counts)])


def _sort_by_distance(found: Ragged) -> None:
    counts = np.diff(found.starts)
    for queries in blocks(len(counts), sizes.SORTED_PAIRS // max(int(counts.max()), 1)):
        span = slice(found.starts[queries.start], found.starts[queries.stop])
        owners = np.repeat(np.arange(queries.start, queries.stop), counts[queries])
        order = np.lexsort((found.distances[span], owners))
        found.distances[span] = found.distances[span][order]
        found.indices[span] = found.indices[span][order]
