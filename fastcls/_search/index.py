"""The points of a search, and the way in: `Index.search` hands each part its share."""

from typing import Any

import numpy as np
from numpy import ndarray

from fastcls import _unpickle
from fastcls._input.checks import as_count, as_matrix, check_widths
from fastcls._input.growth import joined, own_copy
from fastcls._input.sparse import Matrix
from fastcls._runtime.locks import lock_of
from fastcls._runtime.log import log
from fastcls._runtime.pool import thread_count
from fastcls._runtime.progress import QUIET, Progress
from fastcls._search import sizes
from fastcls._search.collectors.base import Collector
from fastcls._search.collectors.nearest import KNearest, Neighbors
from fastcls._search.driver import Task
from fastcls._search.kernels.metric import as_metric
from fastcls._search.kernels.shortlist import SPOILED
from fastcls._search.parts import Part, Settings, as_one, with_the_newest_joined
from fastcls._search.rehearsal import rehearse
from fastcls._search.rows import check_values

_MOST_PARTS = 2**11  # that wait for a search to join them. Each addition copies the list of them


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
    """Of points that have been checked. They never change, though their parts may be joined."""

    def __init__(
        self, points: Matrix, metric: str, algorithm: str = "auto", leaf_size: int = 30
    ) -> None:
        self.metric = as_metric(metric)
        self.settings = Settings(self.metric, algorithm, leaf_size)
        self.parts: tuple[Part, ...] = (Part(points, self.settings),)
        self._length = len(points)

    def __reduce__(self) -> tuple:  # packings belong to one CPU
        metric, *others = self.settings
        return _unpickle.index, (self.points, metric.name, *others)

    def __len__(self) -> int:
        return self._length

    @property
    def points(self) -> Any:
        """As one matrix, which is a new one if there are several parts."""
        return joined([part.points for part in self.parts])

    def plus(self, rows: Matrix) -> "Index":
        """Another index, with these rows after ours. It shares all that our parts have prepared."""
        if len(self.parts) >= _MOST_PARTS:
            self._tidy(threads=1)
        rows = own_copy(rows, like=self.parts[0].points)
        grown = object.__new__(Index)
        with lock_of(self):  # or a join that is under way would have to be made again
            grown.__dict__ = dict(self.__dict__)
        grown.parts += (Part(rows, self.settings),)
        grown._length += len(rows)
        return grown

    def join(self, threads: int) -> None:
        """For a search among themselves, in which no part can be spared."""
        with lock_of(self):
            self.parts = (as_one(self.parts, threads),)

    def _tidy(self, threads: int) -> tuple[Part, ...]:
        if len(self.parts) > 1:
            with lock_of(self):
                self.parts = with_the_newest_joined(self.parts, threads)
        return self.parts

    def warm_up(self, k: int, threads: int) -> None:
        for part in self._tidy(threads):
            rehearse(part.points, self.metric)
            part.warm_up(k, threads)

    def nearest(
        self,
        queries: Matrix,
        k: int,
        threads: int,
        progress: Progress = QUIET,
        among: ndarray | None = None,
    ) -> Neighbors:
        collector = KNearest(len(queries), k)
        self.search(queries, collector, threads, progress, among)
        distances, indices = collector.result()
        if distances[:, -1].max() == np.inf or distances[:, 0].min() == SPOILED:
            for part in self.parts:
                self._check_again(part, threads)
            raise ValueError("The fitted X has changed since the fit: fit again.")
        return distances, indices if among is None else among[indices]

    def _check_again(self, part: Part, threads: int) -> None:
        """The points may be the user's own array, which may have been written to."""
        name = "The fitted X has changed since the fit, and"
        check_values(part.points, name, self.metric, threads)

    def search(
        self,
        queries: Matrix,
        collector: Collector,
        threads: int,
        progress: Progress = QUIET,
        among: ndarray | None = None,
    ) -> None:
        """`among` holds ascending numbers of points. The collector gets their places in it."""
        parts = self._tidy(threads)
        first = parts[0].points
        check_widths(queries, "X", first, "the model")
        if first.size <= sizes.RECHECKED_VALUES:
            self._check_again(parts[0], threads)
        shapes = len(queries), len(self), first.shape[1]
        log.debug("search: %d queries, %d × %d points, %s", *shapes, self.metric.name)
        n_searched = len(self if among is None else among)
        task = Task(collector, slice(0, n_searched), 0, threads, progress, 1)
        stop = 0
        for part in parts:
            start = stop
            stop += len(part)
            if among is None:
                part.search(queries, task.within(slice(start, stop)))
                continue
            places = slice(*np.searchsorted(among, [start, stop]).tolist())
            if places.start < places.stop:
                part.search_among(among[places] - start, queries, task.within(places))
