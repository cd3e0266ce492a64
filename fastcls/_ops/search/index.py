"""Chooses how to search a set of points. Every choice gives the same answer."""

from collections.abc import Callable
from typing import Any

from numpy import ndarray
from numpy.typing import ArrayLike

from fastcls._ops import maps
from fastcls._ops.arrays import frozen
from fastcls._ops.checks import as_count, as_metric, as_rows, check_finite, check_widths
from fastcls._ops.rows import Rows, byte_type
from fastcls._ops.search import driver
from fastcls._ops.search.bytes import ByteScanner
from fastcls._ops.search.direct import DirectScanner
from fastcls._ops.search.driver import Neighbors, Scanner
from fastcls._ops.search.screen import ScreenScanner
from fastcls._ops.search.sieve import SieveScanner
from fastcls._ops.search.tree import TreeScanner
from fastcls._runtime.once import once
from fastcls._runtime.pool import blocks, thread_count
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
    """Checked points, and whatever a search has prepared from them.

    Nothing is prepared until the queries so far would have paid for it.
    """

    def __init__(
        self, points: ndarray, metric: str, algorithm: str = "auto", leaf_size: int = 30
    ) -> None:
        self.points, self.metric = frozen(points), metric
        self.algorithm, self.leaf_size = algorithm, leaf_size
        self._rows, self._work, self._queries = Rows(self.points, metric), 0, 0
        self._scanners: dict[Any, Scanner] = {}

    def __reduce__(self) -> tuple:  # packings belong to one CPU. Old pickles name this class
        return Index, (self.points, self.metric, self.algorithm, self.leaf_size)

    def search(
        self, queries: ndarray, k: int, threads: int, progress: Progress = QUIET
    ) -> Neighbors:
        check_widths(queries, "X", self.points, "the model")  # a thread may have refitted it
        if maps.is_large_map(self.points) and len(self.points) > self._chunk_length:
            return self._stream(queries, k, threads, progress)
        self._rows.threads = threads
        self._queries += len(queries)
        self._work += max(len(queries), 16)  # brute force takes a few queries as long as 16
        scanner = self._choose(Rows(queries, self.metric, threads), k)
        return driver.run(scanner, queries, len(self.points), k, threads, progress)

    @property
    def _chunk_length(self) -> int:
        return max(1, maps.CHUNK // max(self._rows.width, 64))

    def _stream(self, queries: ndarray, k: int, threads: int, progress: Progress) -> Neighbors:
        """Search a chunk at a time, and keep nothing of it but its nearest points."""
        best = driver.empty_heaps(len(queries), 0)
        chunks = blocks(len(self.points), self._chunk_length)
        for chunk in chunks:
            index = Index(self.points[chunk], self.metric)
            distances, indices = index.search(queries, min(k, len(index.points)), threads)
            best = driver.merge([best, (distances, indices + chunk.start)], k)
            progress.advance(len(queries) / len(chunks))
        return best

    def _choose(self, queries: Rows, k: int) -> Scanner:
        points, threads = self._rows, self._rows.threads
        if self._suits_a_tree(k):
            return self._kept("tree", lambda: TreeScanner(points, self.leaf_size))
        is_little = self._queries < 8 or self._queries * len(points) * max(points.width, 16) < 2**22
        if not is_little and (kind := byte_type(queries, points)):
            return self._kept(kind, lambda: ByteScanner(self.points, self.metric, kind, threads))
        if is_little or len(points) < 4 * k:
            return DirectScanner(points)
        sieve = self._kept("sieve", lambda: SieveScanner(points))
        if self.metric != "manhattan":
            return self._kept("screen", lambda: ScreenScanner(points, sieve))
        return sieve if len(queries) >= sieve.fewest_queries else DirectScanner(points)

    def _suits_a_tree(self, k: int) -> bool:
        if self.metric == "cosine" or self.algorithm == "brute":
            return False
        length, width = self.points.shape
        pays = width <= 8 and length >= max(2 ** (width + 8), 64 * k) and self._work >= 512
        return pays or self.algorithm != "auto"

    def _kept(self, key: Any, make: Callable[[], Any]) -> Any:
        return once(self._scanners, key, make)
