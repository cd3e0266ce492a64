"""A part is a run of the points that is searched by itself. Added rows make new ones."""

from collections.abc import Sequence
from typing import NamedTuple

from numpy import ndarray

from fastcls._input import maps
from fastcls._input.arrays import frozen
from fastcls._input.growth import joined
from fastcls._input.sparse import Matrix, SparseRows, dense
from fastcls._runtime.log import log
from fastcls._runtime.once import lazy
from fastcls._runtime.pool import blocks
from fastcls._search import planner, sizes
from fastcls._search.driver import Task
from fastcls._search.engine import Engine
from fastcls._search.kernels.metric import Metric
from fastcls._search.scanners.direct import ChosenScanner
from fastcls._search.sparse_engine import SparseEngine

_LEAD = 4  # a part stays apart if it is over so many times as long as all later ones together
_LEAST_VALUES = 2**16  # and has more. So few are copied sooner than a search of them is set up


class Settings(NamedTuple):
    metric: Metric
    algorithm: str
    leaf_size: int

    def passing(self) -> "Settings":
        """For points that serve one search. A tree that was asked for is built only if it pays."""
        return self if self.algorithm == "brute" else self._replace(algorithm="auto")


class Part:
    """Large maps, and sparse rows that are made dense, go by chunks. A lone chunk is kept."""

    def __init__(self, points: Matrix, settings: Settings) -> None:
        self.points = points if isinstance(points, SparseRows) else frozen(points)
        self.settings = settings

    def __len__(self) -> int:
        return len(self.points)

    def search(self, queries: Matrix, task: Task) -> None:
        collector = task.collector
        if lists := self._sparse_engine.scanner(queries, collector.expected, task.threads):
            for span in blocks(len(queries), sizes.sparse_queries(len(queries), queries.size)):
                lists.run(queries[span], task._replace(first_query=span.start))
            return
        if self._is_one_chunk:
            _search_by(self.engine, queries, task)
            return
        for chunk in blocks(len(self), _chunk_length(self.points)):
            points = self.points[chunk]
            _search_by(_engine_for(points, self.settings.passing()), queries, task.within(chunk))

    def search_among(self, ids: ndarray, queries: Matrix, task: Task) -> None:
        """The task numbers the points by their places in `ids`, which ascend."""
        if len(ids) == len(self):
            self.search(queries, task)
            return
        if self._is_read_in_place and len(queries) < planner.QUERIES_TO_GATHER:
            log.debug("search: %d chosen points in float64, where they lie", len(ids))
            self.engine.rows.threads = task.threads
            ChosenScanner(self.engine.rows, ids).run(dense(queries), task)
            return
        log.debug("search: %d chosen points are gathered", len(ids))
        for chunk in blocks(len(ids), maps.chunk_rows(self.points)):
            points = maps.gather(self.points, ids[chunk], task.threads)
            Part(points, self.settings.passing()).search(queries, task.within(chunk))

    def warm_up(self, k: int, threads: int) -> None:
        k = min(k, len(self))
        self._sparse_engine.warm_up(k, threads)
        if self._is_one_chunk:
            self.engine.warm_up(k, threads)

    @property
    def _is_one_chunk(self) -> bool:
        return len(self) <= max(_chunk_length(self.points), 1)

    @property
    def _is_read_in_place(self) -> bool:
        return self._is_one_chunk and not isinstance(self.points, SparseRows)

    @lazy
    def _sparse_engine(self) -> SparseEngine:
        return SparseEngine(self.points, self.settings.metric)

    @lazy
    def engine(self) -> Engine:
        """Of points that make a single chunk."""
        return _engine_for(self.points, self.settings)


def with_the_newest_joined(parts: Sequence[Part], threads: int) -> tuple[Part, ...]:
    """So the parts are few, and a row is copied and packed some log n times in all.

    This is the logarithmic method of Bentley and Saxe (1980). A large map is never copied.
    """
    first = len(parts) - 1
    n_later = 0
    for at in reversed(range(len(parts))):
        part = parts[at]
        if maps.is_large_map(part.points):
            break
        if len(part) <= _LEAD * n_later or part.points.size <= _LEAST_VALUES:
            first = at
        n_later += len(part)
    return *parts[:first], as_one(parts[first:], threads)


def as_one(parts: Sequence[Part], threads: int) -> Part:
    if len(parts) == 1:
        return parts[0]
    log.debug("search: %d parts are joined", len(parts))
    return Part(joined([part.points for part in parts], threads), parts[0].settings)


def _engine_for(points: Matrix, settings: Settings) -> Engine:
    return Engine(frozen(dense(points)), *settings)


def _search_by(engine: Engine, queries: Matrix, task: Task) -> None:
    collector = task.collector
    for span in blocks(len(queries), _chunk_length(queries)):  # a scanner may reorder them
        some = dense(queries[span])
        scanner = engine.scanner(some, collector.expected, collector.is_counted, task.threads)
        scanner.run(some, task._replace(first_query=span.start))


def _chunk_length(rows: Matrix) -> int:
    width = max(rows.shape[1], sizes.LEAST_PACKED_WIDTH)
    if isinstance(rows, SparseRows):
        return sizes.DENSE_VALUES // width
    return maps.CHUNK // width if maps.is_large_map(rows) else len(rows)
