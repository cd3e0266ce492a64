"""The points of a search, with whatever earlier searches have prepared from them."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from fastcls import _unpickle
from fastcls._ops import maps
from fastcls._ops.arrays import frozen
from fastcls._ops.checks import as_count, as_metric, as_rows, check_finite, check_widths
from fastcls._ops.sparse import Matrix, SparseRows, dense
from fastcls._runtime.once import lazy, once
from fastcls._runtime.pool import blocks, thread_count
from fastcls._runtime.progress import QUIET, Progress
from fastcls._search import driver, planner
from fastcls._search.bytes import ByteScanner
from fastcls._search.collectors import Collector, KNearest, Neighbors
from fastcls._search.copies import Copies, CopiesScanner, repeats_often
from fastcls._search.direct import DirectScanner
from fastcls._search.driver import Scanner
from fastcls._search.filters import Filter, FilterChain
from fastcls._search.float_filter import FloatFilter
from fastcls._search.int8_filter import Int8Filter
from fastcls._search.manhattan_filter import ManhattanFilter
from fastcls._search.planner import Facts, History, Plan, Trial
from fastcls._search.projection import Projection
from fastcls._search.rows import Rows, byte_type
from fastcls._search.spectrum import Spectrum
from fastcls._search.tree import TreeScanner

_GROWTH, _RESULTS_AT_ONCE = 4, 2**21  # of a search that is repeated until it finds marked points
_LEAST_CHUNK_WIDTH = 64  # a narrower row's packed form is mostly its numbers beside the codes
_MOST_DISTINCT_BYTES = 2**26  # for their copy. With more, the float filter skips the repeats
_DENSE_VALUES = (
    2**24
)  # of sparse points, and as many of sparse queries, that are made dense at once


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
    threads, metric = thread_count(n_jobs), as_metric(metric).name
    queries, points = as_rows(queries, "queries"), as_rows(points, "points")
    check_widths(queries, "queries", points, "points")
    if as_count(k, "k") > len(points):
        raise ValueError(f"k = {k} is more than the number of points, {len(points)}.")
    check_finite(queries, "queries", threads)
    check_finite(points, "points", threads)
    return Index(points, metric).nearest(queries, int(k), threads)


class Index:
    """Of points that have been checked."""

    def __init__(
        self, points: Matrix, metric: str, algorithm: str = "auto", leaf_size: int = 30
    ) -> None:
        self.points: Any = points if isinstance(points, SparseRows) else frozen(points)
        self.metric, self.algorithm, self.leaf_size = as_metric(metric), algorithm, leaf_size
        self._history = History()
        self._trials: dict[int, Trial] = {}  # of the tree, for each number of results
        self._packings: dict[Any, dict[Any, Any]] = {}

    def __reduce__(self) -> tuple:  # packings belong to one CPU
        return _unpickle.index, (self.points, self.metric.name, self.algorithm, self.leaf_size)

    def nearest(
        self, queries: Matrix, k: int, threads: int, progress: Progress = QUIET
    ) -> Neighbors:
        collector = KNearest(len(queries), k)
        self.search(queries, collector, threads, progress)
        return collector.result()

    def nearest_of(
        self, is_wanted: ndarray, queries: Matrix, k: int, own: ndarray | None, threads: int
    ) -> Neighbors:
        """The k nearest of the marked points, less each query's `own`. -1 fills a short list."""
        found = np.full((len(queries), k), np.inf), np.full((len(queries), k), -1)
        unfinished, asked = np.arange(len(queries)), k
        while len(unfinished) and asked < len(self.points):
            asked = min(_GROWTH * asked, len(self.points))
            for span in blocks(len(unfinished), _RESULTS_AT_ONCE // asked):
                some = unfinished[span]
                distances, indices = self.nearest(maps.take(queries, some), asked, threads)
                is_kept = is_wanted[indices]
                if own is not None:
                    is_kept &= indices != own[some, None]
                first = np.argsort(~is_kept, axis=1, kind="stable")[:, :k]
                found[0][some] = np.take_along_axis(distances, first, 1)
                found[1][some] = np.take_along_axis(np.where(is_kept, indices, -1), first, 1)
            unfinished = unfinished[found[1][unfinished, -1] < 0]
        return found

    def search(
        self, queries: Matrix, collector: Collector, threads: int, progress: Progress = QUIET
    ) -> None:
        """Large maps and sparse rows are searched a chunk at a time, and no chunk is kept."""
        check_widths(queries, "X", self.points, "the model")  # a thread may have refitted it
        chunks = blocks(len(self.points), self._chunk_length())
        for chunk in chunks:
            if len(chunks) > 1:
                index = Index(dense(self.points[chunk]), self.metric.name)
            else:
                index = self._dense if isinstance(self.points, SparseRows) else self
            for first, some in _dense_blocks(queries):
                scanner = index._scanner(some, collector.expected, threads)
                share = 1 / len(chunks)
                driver.run(scanner, some, chunk, collector, threads, progress, share, first)
            del scanner, index  # before the next is packed

    def _chunk_length(self) -> int:
        width = max(self.points.shape[1], _LEAST_CHUNK_WIDTH)
        if isinstance(self.points, SparseRows):
            return _DENSE_VALUES // width
        return maps.CHUNK // width if maps.is_large_map(self.points) else len(self.points)

    def _scanner(self, queries: ndarray, n_results: int, threads: int) -> Scanner:
        points = self._rows
        points.threads = threads
        self._history = history = self._history.after(len(queries))
        facts = Facts(self.metric, len(points), points.width, n_results, history, self.algorithm)
        if planner.is_little(facts):  # the other facts take passes over the rows
            return self._planned(facts)
        if self._distinct is not None:
            copies, index = self._distinct
            n_results = min(n_results, len(index.points))
            return CopiesScanner(copies, index._scanner(queries, n_results, threads))
        kind = byte_type(Rows(queries, self.metric, threads), points)
        facts = facts._replace(are_bytes=kind is not None, spreads=points.sample.spreads)
        if planner.is_worth_a_trial(facts):
            trial = once(self._trials, n_results, lambda: self._tree().trial(queries, n_results))
            facts = facts._replace(trial=trial)
        if planner.is_worth_a_spectrum(facts):
            facts = facts._replace(exponents=self._spectrum.exponents)
        return self._planned(facts, kind)

    def _planned(self, facts: Facts, byte_kind: Any = None) -> Scanner:
        points = self._rows
        first: Filter
        match planner.plan(facts):
            case Plan.DIRECT:
                return DirectScanner(points)
            case Plan.TREE:
                return self._tree()
            case Plan.BYTES:
                arguments = self.points, self.metric, byte_kind, points.threads
                return self._packed(byte_kind, lambda: ByteScanner(*arguments))
            case Plan.INT8_FILTER:
                first = self._packed("int8", lambda: Int8Filter(points))
            case Plan.MANHATTAN_FILTER:
                first = self._packed("manhattan", lambda: ManhattanFilter(points))
            case Plan.PROJECTION_FILTER:
                first = self._packed("projection", lambda: self._projection_filter(facts))
        return FilterChain(points, [first, self._float_filter])

    def _packed(self, kind: Any, make: Callable[[], Any]) -> Any:
        """The points in the form that a plan needs. Only the latest kind is kept."""
        slot = self._packings.setdefault(kind, {})
        for other in set(self._packings) - {kind}:
            self._packings.pop(other, None)
        return once(slot, kind, make)

    def _tree(self) -> TreeScanner:
        return self._packed("tree", lambda: TreeScanner(self._rows, self.leaf_size))

    def _projection_filter(self, facts: Facts) -> Filter:
        directions = self._spectrum.leading(planner.projected_width(facts) - 1)
        return Int8Filter(self._rows, Projection(self._rows, directions))

    @lazy
    def _rows(self) -> Rows:
        return Rows(self.points, self.metric)

    @lazy
    def _dense(self) -> "Index":
        """Of sparse points that make a single chunk."""
        return Index(dense(self.points), self.metric.name, self.algorithm, self.leaf_size)

    @lazy
    def _float_filter(self) -> Filter:
        return FloatFilter(self._rows)

    @lazy
    def _spectrum(self) -> Spectrum:
        return Spectrum(self._rows)

    @lazy
    def _distinct(self) -> "tuple[Copies, Index] | None":
        """If many rows repeat: the copies, and an index of one row from each group."""
        if not repeats_often(self.points):
            return None
        copies = Copies(self.points)
        if len(copies) * self.points[0].nbytes > _MOST_DISTINCT_BYTES:
            return None
        index = Index(self.points[copies.firsts], self.metric.name, self.algorithm, self.leaf_size)
        index._distinct = None  # so that its rows are not grouped again
        return copies, index


def _dense_blocks(queries: Matrix) -> Iterator[tuple[int, ndarray]]:
    """Each with the number of its first row."""
    if not isinstance(queries, SparseRows):
        yield 0, queries
        return
    for span in blocks(len(queries), _DENSE_VALUES // queries.shape[1]):
        yield span.start, dense(queries[span])
