"""Cuts a search into jobs, each a batch of queries against a span of points, for the threads."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

from numpy import ndarray

from fastcls._input.arrays import ceil_div, round_up
from fastcls._runtime.pool import blocks, checkpoint, parallel_map, threads_for
from fastcls._runtime.progress import Progress
from fastcls._search import sizes
from fastcls._search.collectors.base import Batch, Collector, Queries
from fastcls._search.costs import LEAST_WIDTH
from fastcls._simd.cpu import PANEL

_FEW_QUERIES = 32  # for each thread. So few cannot keep it busy, and the points are shared instead
_RESULT_WORK = 400  # differences that take as long as keeping one result


class Task(NamedTuple):
    """What some queries against one chunk of the points are to the whole search."""

    collector: Collector
    points: slice  # of all points
    first_query: int  # among the collector's
    threads: int
    progress: Progress
    share: float  # of a query's progress

    def finish(self, batch: Batch, queries: Queries) -> None:
        batch.hand_in(queries, self.points.start)
        self.collector.tally(batch)

    def within(self, some: slice) -> "Task":
        """The task for some of its points, which are counted from its first."""
        first = self.points.start
        share = self.share * (some.stop - some.start) / (self.points.stop - first)
        points = slice(first + some.start, first + some.stop)
        return Task(self.collector, points, self.first_query, self.threads, self.progress, share)

    def advance(self, n_queries: float) -> None:
        self.progress.advance(self.share * n_queries)


class Scanner(ABC):
    """One way to search the points."""

    batch_size: int  # queries that stay in cache together
    speed = 1  # in pairs, over that of evaluating each
    can_split_points = True  # False if `scan` must be given all of the points at once

    @abstractmethod
    def scan(self, queries: ndarray, span: slice, batch: Batch) -> None:
        """Offer the batch every point of the span that it may want."""

    def order(self, queries: ndarray, threads: int) -> ndarray | None:
        """In which the queries are best taken, or None if any will do."""
        return None

    def run(self, queries: Any, task: Task) -> None:
        """Search one chunk of the points."""
        n_queries = len(queries)
        collector = task.collector
        n_points = task.points.stop - task.points.start
        speed = min(self.speed, n_queries)  # a few queries wait for the memory
        differences = n_points * max(queries.shape[1], LEAST_WIDTH) // speed
        work = n_queries * (differences + _RESULT_WORK * collector.expected)
        threads = threads_for(work, task.threads)
        n_results = max(collector.expected, sizes.LEAST_RESULTS)
        affordable = sizes.RESULTS_IN_FLIGHT // (threads * n_results)
        size = max(1, min(self.batch_size, affordable))
        shares_points = self.can_split_points and n_queries <= min(size, _FEW_QUERIES * threads)
        n_spans = threads if shares_points else 1
        n_batches = round_up(ceil_div(n_queries, size), threads // n_spans)
        batches = blocks(n_queries, ceil_div(n_queries, n_batches))
        spans = blocks(n_points, round_up(ceil_div(n_points, n_spans), PANEL))
        order = self.order(queries, threads)

        def job(place: tuple[slice, slice]) -> None:
            rows, span = place
            collected: Queries
            if order is None:
                some = queries[rows]
                collected = slice(task.first_query + rows.start, task.first_query + rows.stop)
            else:
                some = queries.take(order[rows], axis=0)
                collected = task.first_query + order[rows]
            batch = collector.open_batch(collected)
            self.scan(some, span, batch)
            task.finish(batch, collected)
            task.advance((rows.stop - rows.start) / len(spans))

        parallel_map(job, [(rows, span) for rows in batches for span in spans], threads)


def segments(span: slice, shape: tuple[int, ...], work: int = sizes.TILE_WORK) -> Iterator[slice]:
    """Parts of a span for queries of this shape, with a chance to stop between them."""
    size = round_up(1 + work // (shape[0] * max(shape[1], sizes.HEAP_WIDTH)), PANEL)
    for start in range(span.start, span.stop, size):
        checkpoint()
        yield slice(start, min(start + size, span.stop))
