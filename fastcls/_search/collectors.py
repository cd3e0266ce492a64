"""What a search keeps: the k nearest points, or those within a radius.

A collector serves one search. It takes the results for some queries and some points at a time, in
any order.
"""

import threading
from abc import ABC
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._runtime import memory
from fastcls._runtime.pool import blocks, checkpoint
from fastcls._search import sizes

Neighbors = tuple[ndarray, ndarray]  # distances and indices, each (queries, k)

_EXPECTED_IN_RADIUS = 16  # a guess, which sets the first sizes of the buffers
_PAIR_BYTES = 16  # a distance and an index
_MEMORY_SHARE = 1 / 5  # of what is free: putting the pairs in order may take four times as much
_ALWAYS_AFFORDABLE = 2**22  # pairs, below which the system is not asked


class Collector(ABC):
    expected: int  # results for each query

    def __init__(self) -> None:
        self.evaluated = self.refined = 0
        self._lock = threading.Lock()

    def tally(self, evaluated: int, refined: int) -> None:
        """Count the distances taken in float64, and the pairs that passed the 8-bit tile."""
        with self._lock:
            self.evaluated += evaluated
            self.refined += refined


class KNearest(Collector):
    def __init__(self, n_queries: int, k: int) -> None:
        super().__init__()
        self.expected = k
        self.distances = np.full((n_queries, k), np.inf)
        self.indices = np.full((n_queries, k), -1, np.int64)

    def add(self, queries: slice, distances: ndarray, indices: ndarray) -> None:
        """The nearest among some of the points, in order."""
        with self._lock:
            if (self.indices[queries, 0] >= 0).any():
                earlier = self.distances[queries], self.indices[queries]
                distances, indices = merge([earlier, (distances, indices)], self.expected)
            self.distances[queries] = distances
            self.indices[queries] = indices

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


class WithinRadius(Collector):
    expected = _EXPECTED_IN_RADIUS

    def __init__(self, n_queries: int, radius: float, leaves_out_self: bool = False) -> None:
        """With `leaves_out_self`, query i is point i, and is not its own neighbour."""
        super().__init__()
        self.n_queries = n_queries
        self.radius = radius
        self.leaves_out_self = leaves_out_self
        self.n_pairs = 0
        self._most_pairs: float | None = None
        self._parts: list[tuple[slice, Ragged]] = []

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

    def add(self, queries: slice, owners: ndarray, points: ndarray, distances: ndarray) -> None:
        """Pairs that have been counted. Their owners are numbered within `queries`."""
        order = np.argsort(owners * (points.max(initial=0) + 1) + points)
        if self.leaves_out_self:
            order = order[(owners + queries.start != points)[order]]
        starts = _starts(np.bincount(owners[order], minlength=queries.stop - queries.start))
        with self._lock:
            self._parts.append((queries, Ragged(distances[order], points[order], starts)))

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
            lengths = np.diff(part.starts)
            places = np.repeat(ends[queries] - part.starts[:-1], lengths) + np.arange(lengths.sum())
            found.distances[places] = part.distances
            found.indices[places] = part.indices
            ends[queries] += lengths
        if by_distance:
            _sort_by_distance(found)
        return found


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
