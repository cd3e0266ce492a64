"""Collects the k nearest points, in a heap for each query."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._search.collectors.base import Batch, Collector, Queries
from fastcls._search.kernels.heap import sort_heaps
from fastcls._search.kernels.sinks import Heaps

Neighbors = tuple[ndarray, ndarray]  # distances and indices, each (queries, k)


class KNearest(Collector):
    is_counted = True

    def __init__(self, n_queries: int, k: int) -> None:
        super().__init__()
        self.expected = k
        self.distances = np.empty((n_queries, k))  # so that the threads share the page faults
        self.indices = np.empty((n_queries, k), np.int64)
        self._has_some = np.zeros(n_queries, bool)

    def open_batch(self, queries: Queries) -> Batch:
        return _HeapBatch(self, len(self._has_some[queries]))

    def add(self, queries: Queries, distances: ndarray, indices: ndarray) -> None:
        """The nearest among some of the points, in order."""
        with self._lock:
            if self._has_some[queries].any():
                earlier = self.distances[queries], self.indices[queries]
                distances, indices = merge([earlier, (distances, indices)], self.expected)
            _whole_rows(self.distances)[queries] = _whole_rows(distances)
            _whole_rows(self.indices)[queries] = _whole_rows(indices)
            self._has_some[queries] = True

    def result(self) -> Neighbors:
        return self.distances, self.indices


class _HeapBatch(Batch):
    def __init__(self, collector: KNearest, n_queries: int) -> None:
        self.collector = collector
        self.k = self.expected = collector.expected
        shape = n_queries, collector.expected
        self.sink = Heaps(np.full(shape, np.inf), np.full(shape, -1, np.int64))

    def limits(self) -> ndarray:
        return self.sink.distances[:, 0].copy()

    def fill(self, kernel: Callable[..., Any], *args: Any) -> Any:
        return kernel(*args, self.sink)

    def blank(self) -> Batch:
        return _HeapBatch(self.collector, len(self.sink.indices))

    def redo(self, which: ndarray, scan: Callable[[Batch], None]) -> None:
        again = _HeapBatch(self.collector, len(which))
        scan(again)
        self.sink.distances[which] = again.sink.distances
        self.sink.indices[which] = again.sink.indices
        self.count_also(again)

    def drain(self) -> tuple[ndarray, ndarray, ndarray]:
        sort_heaps(*self.sink)
        is_found = self.sink.indices >= 0
        queries = np.repeat(np.arange(len(is_found)), is_found.sum(axis=1))
        return queries, self.sink.indices[is_found], self.sink.distances[is_found]

    def hand_in(self, queries: Queries, offset: int) -> None:
        sort_heaps(*self.sink)
        self.collector.add(queries, self.sink.distances, self.sink.indices + offset)


def _whole_rows(matrix: ndarray) -> ndarray:
    """Each as one item, which NumPy scatters several times as fast."""
    return matrix.view(f"V{matrix[0].nbytes}")[:, 0]


def lone_batch(n_queries: int, k: int) -> Batch:
    """For a search on the side, whose results are read from the batch itself."""
    return _HeapBatch(KNearest(0, k), n_queries)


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
