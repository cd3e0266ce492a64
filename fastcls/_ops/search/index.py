"""Chooses how to search a set of points. Every choice gives the same answer."""

from functools import cached_property

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from fastcls._ops.checks import as_count, as_metric, as_rows, check_finite, check_widths
from fastcls._ops.search import driver
from fastcls._ops.search.bytes import ByteScanner
from fastcls._ops.search.direct import DirectScanner, operand
from fastcls._ops.search.driver import Neighbors
from fastcls._runtime.pool import thread_count
from fastcls._runtime.progress import QUIET, Progress


def nearest_neighbors(
    queries: ArrayLike,
    points: ArrayLike,
    k: int,
    metric: str = "euclidean",
    *,
    n_jobs: int | None = None,
) -> Neighbors:
    """The k points nearest to each query: float64 distances and indices, each (len(queries), k).

    The neighbours are those that evaluating each distance in float64 gives, nearest first, and
    equal distances in order of index. `metric` is euclidean, sqeuclidean, manhattan or cosine.
    """
    threads, metric = thread_count(n_jobs), as_metric(metric)
    queries, points = as_rows(queries, "queries"), as_rows(points, "points")
    check_widths(queries, "queries", points, "points")
    if as_count(k, "k") > len(points):
        raise ValueError(f"k = {k} is more than the number of points, {len(points)}.")
    check_finite(queries, "queries", threads)
    check_finite(points, "points", threads)
    return Index(points, metric).search(queries, int(k), threads)


class Index:
    """Checked points, and whatever a search has prepared from them."""

    def __init__(self, points: ndarray, metric: str) -> None:
        self.points, self.metric, self._threads = points, metric, 1

    def __reduce__(self) -> tuple:
        return Index, (self.points, self.metric)  # packings belong to one CPU

    def search(
        self, queries: ndarray, k: int, threads: int, progress: Progress = QUIET
    ) -> Neighbors:
        self._threads = threads
        are_bytes = queries.dtype == self.points.dtype and queries.dtype in (np.uint8, np.int8)
        scanner = self._bytes if are_bytes and self.metric != "cosine" else self._direct
        return driver.run(scanner, queries, len(self.points), k, threads, progress)

    @cached_property
    def _bytes(self) -> ByteScanner:
        return ByteScanner(self.points, self.metric, self.points.dtype.type, self._threads)

    @cached_property
    def _direct(self) -> DirectScanner:
        return DirectScanner(operand(self.points, self.metric, self._threads), self.metric)
