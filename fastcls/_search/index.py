"""The points of a search, and the way in: `Index.search` hands each chunk to an `Engine`."""

from typing import Any

import numpy as np
from numpy import ndarray

from fastcls import _unpickle
from fastcls._input import maps
from fastcls._input.arrays import frozen
from fastcls._input.checks import as_count, as_matrix, check_widths
from fastcls._input.sparse import Matrix, SparseRows, dense
from fastcls._runtime.log import log
from fastcls._runtime.once import lazy
from fastcls._runtime.pool import blocks, thread_count
from fastcls._runtime.progress import QUIET, Progress
from fastcls._search import sizes
from fastcls._search.collectors.base import Collector
from fastcls._search.collectors.nearest import KNearest, Neighbors
from fastcls._search.driver import Task
from fastcls._search.engine import Engine
from fastcls._search.kernels.metric import as_metric
from fastcls._search.kernels.shortlist import SPOILED
from fastcls._search.rows import check_values
from fastcls._search.sparse_engine import SparseEngine

_GROWTH = 4  # of k, each time that a search is repeated to find enough marked points


def nearest_neighbors(
    queries: Any,
    points: Any,
    k: int,
    metric: str = "euclidean",
    *,
    n_jobs: int | None = None,
) -> Neighbors:
    """Find the exact k points that are nearest to each query.

    Parameters
    ----------
    queries : array-like or sparse matrix of shape (n_queries, n_features)
        The rows whose neighbours are wanted.
    points : array-like or sparse matrix of shape (n_points, n_features)
        The rows to search.
    k : int
        How many to find, from 1 to n_points.
    metric : str, default "euclidean"
        "euclidean" or "l2"; "sqeuclidean"; "manhattan", "l1" or "cityblock"; "cosine", under
        which a row of zeros is at distance 1 from every row; "inner_product", whose distance is
        −x·y; or, for rows of 0 and 1, "hamming" or "jaccard", as SciPy defines them.
    n_jobs : int or None, default None
        Threads. None is every core that the affinity and a container's quota allow, at most
        `NUMBA_NUM_THREADS` or, if that is unset, `OMP_NUM_THREADS`. −1 is all such cores, and −2
        all but one. On Dask it is the threads of one task: 1 by default, and at most those of its
        worker.

    Returns
    -------
    distances : ndarray of shape (n_queries, k)
        As the formula gives them in float64, nearest first.
    indices : ndarray of shape (n_queries, k)
        The points' numbers. Equal distances are in order of index.

    Examples
    --------
    >>> from fastcls import nearest_neighbors
    >>> distances, indices = nearest_neighbors([[2]], [[0], [9], [3]], k=2)
    >>> distances.tolist(), indices.tolist()
    ([[1.0, 2.0]], [[2, 0]])
    """
    threads = thread_count(n_jobs)
    measure = as_metric(metric)
    asked = as_matrix(queries, "queries")
    searched = as_matrix(points, "points")
    check_widths(asked, "queries", searched, "points")
    if as_count(k, "k") > len(searched):
        raise ValueError(f"k = {k} is more than the number of points, {len(searched)}.")
    check_values(asked, "queries", measure, threads)
    check_values(searched, "points", measure, threads)
    return Index(searched, measure.name).nearest(asked, int(k), threads)


class Index:
    """Of points that have been checked."""

    def __init__(
        self, points: Matrix, metric: str, algorithm: str = "auto", leaf_size: int = 30
    ) -> None:
        self.points: Any = points if isinstance(points, SparseRows) else frozen(points)
        self.metric = as_metric(metric)
        self.algorithm = algorithm
        self.leaf_size = leaf_size

    def __reduce__(self) -> tuple:  # packings belong to one CPU
        return _unpickle.index, (self.points, self.metric.name, self.algorithm, self.leaf_size)

    def nearest(
        self, queries: Matrix, k: int, threads: int, progress: Progress = QUIET
    ) -> Neighbors:
        collector = KNearest(len(queries), k)
        self.search(queries, collector, threads, progress)
        if collector.indices[:, -1].min() < 0 or collector.distances[:, 0].min() == SPOILED:
            self._check_again(threads)
            raise ValueError("The fitted X has changed since the fit: fit again.")
        return collector.result()

    def _check_again(self, threads: int) -> None:
        """The points are the user's own array, which may have been written to."""
        name = "The fitted X has changed since the fit, and"
        check_values(self.points, name, self.metric, threads)

    def nearest_of(
        self, is_wanted: ndarray, queries: Matrix, k: int, own: ndarray | None, threads: int
    ) -> Neighbors:
        """The k nearest of the marked points, less each query's `own`. -1 fills a short list."""
        kept_distances = np.full((len(queries), k), np.inf)
        kept_indices = np.full((len(queries), k), -1)
        unfinished = np.arange(len(queries))
        asked = k
        while len(unfinished) and asked < len(self.points):
            asked = min(_GROWTH * asked, len(self.points))
            for span in blocks(len(unfinished), sizes.REPEATED_RESULTS // asked):
                some = unfinished[span]
                distances, indices = self.nearest(maps.take(queries, some), asked, threads)
                is_kept = is_wanted[indices]
                if own is not None:
                    is_kept &= indices != own[some, None]
                first = np.argsort(~is_kept, axis=1, kind="stable")[:, :k]
                kept_distances[some] = np.take_along_axis(distances, first, 1)
                kept_indices[some] = np.take_along_axis(np.where(is_kept, indices, -1), first, 1)
            unfinished = unfinished[kept_indices[unfinished, -1] < 0]
        return kept_distances, kept_indices

    def search(
        self, queries: Matrix, collector: Collector, threads: int, progress: Progress = QUIET
    ) -> None:
        """Large maps, and sparse rows that are made dense, go by chunks. A lone chunk is kept."""
        check_widths(queries, "X", self.points, "the model")  # a thread may have refitted it
        if self.points.size <= sizes.RECHECKED_VALUES:
            self._check_again(threads)
        shapes = len(queries), *self.points.shape
        log.debug("search: %d queries, %d × %d points, %s", *shapes, self.metric.name)
        if lists := self._sparse_engine.scanner(queries, collector.expected, threads):
            every = slice(0, len(self.points))
            for span in blocks(len(queries), sizes.sparse_queries(len(queries), queries.size)):
                lists.run(queries[span], Task(collector, every, span.start, threads, progress, 1))
            return
        chunks = blocks(len(self.points), _chunk_length(self.points))
        share = 1 / len(chunks)
        for chunk in chunks:
            engine = self._engine if len(chunks) == 1 else self._passing_engine(chunk)
            for span in blocks(len(queries), _chunk_length(queries)):  # a scanner may reorder them
                some = dense(queries[span])
                scanner = engine.scanner(some, collector.expected, collector.is_counted, threads)
                scanner.run(some, Task(collector, chunk, span.start, threads, progress, share))
            del scanner, engine  # before the next is packed

    @lazy
    def _sparse_engine(self) -> SparseEngine:
        return SparseEngine(self.points, self.metric)

    @lazy
    def _engine(self) -> Engine:
        """Of points that make a single chunk."""
        return self._engine_for(self.points, self.algorithm)

    def _passing_engine(self, chunk: slice) -> Engine:
        """It serves one search, so a tree that was asked for is built only where that pays."""
        algorithm = "brute" if self.algorithm == "brute" else "auto"
        return self._engine_for(self.points[chunk], algorithm)

    def _engine_for(self, points: Matrix, algorithm: str) -> Engine:
        return Engine(frozen(dense(points)), self.metric, algorithm, self.leaf_size)


def _chunk_length(rows: Matrix) -> int:
    width = max(rows.shape[1], sizes.LEAST_PACKED_WIDTH)
    if isinstance(rows, SparseRows):
        return sizes.DENSE_VALUES // width
    return maps.CHUNK // width if maps.is_large_map(rows) else len(rows)
