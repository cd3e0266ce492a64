"""Cuts a search into jobs, each a batch of queries against a span of points, for the threads."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from numpy import ndarray

from fastcls._input.arrays import ceil_div, round_up
from fastcls._runtime.pool import blocks, checkpoint, parallel_map, threads_for
from fastcls._runtime.progress import QUIET, Progress
from fastcls._search import sizes
from fastcls._search.collectors.base import Batch, Collector, Queries
from fastcls._search.planner import LEAST_WIDTH
from fastcls._simd.cpu import PANEL

_FEW_QUERIES = 32  # for each thread. So few cannot keep it busy, and the points are shared instead
_RESULT_WORK = 400  # differences that take as long as keeping one result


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


def segments(span: slice, shape: tuple[int, ...], work: int = sizes.TILE_WORK) -> Iterator[slice]:
    """Parts of a span for queries of this shape, with a chance to stop between them."""
    size = round_up(1 + work // (shape[0] * max(shape[1], sizes.HEAP_WIDTH)), PANEL)
    for start in range(span.start, span.stop, size):
        checkpoint()
        yield slice(start, min(start + size, span.stop))


def run(
    scanner: Scanner,
    queries: Any,
    points: slice,
    collector: Collector,
    threads: int = 1,
    progress: Progress = QUIET,
    share: float = 1.0,
    first_query: int = 0,
) -> None:
    """Scan one chunk. `points` is its slice of all points, and `share` its part of the progress.

    The queries are the collector's from `first_query` on.
    """
    n_queries = len(queries)
    n_points = points.stop - points.start
    speed = min(scanner.speed, n_queries)  # a few queries wait for the memory
    differences = n_points * max(queries.shape[1], LEAST_WIDTH) // speed
    threads = threads_for(n_queries * (differences + _RESULT_WORK * collector.expected), threads)
    affordable = sizes.RESULTS_IN_FLIGHT // (threads * max(collector.expected, sizes.LEAST_RESULTS))
    size = max(1, min(scanner.batch_size, affordable))
    shares_points = scanner.can_split_points and n_queries <= min(size, _FEW_QUERIES * threads)
    n_spans = threads if shares_points else 1
    n_batches = round_up(ceil_div(n_queries, size), threads // n_spans)
    batches = blocks(n_queries, ceil_div(n_queries, n_batches))
    spans = blocks(n_points, round_up(ceil_div(n_points, n_spans), PANEL))
    order = scanner.order(queries, threads)

    def job(place: tuple[slice, slice]) -> None:
        rows, span = place
        batch = collector.open_batch(rows.stop - rows.start)
        collected: Queries
        if order is None:
            scanner.scan(queries[rows], span, batch)
            collected = slice(first_query + rows.start, first_query + rows.stop)
        else:
            scanner.scan(queries.take(order[rows], axis=0), span, batch)
            collected = first_query + order[rows]
        batch.hand_in(collected, points.start)
        collector.tally(batch.evaluated, batch.refined)
        progress.advance(share * (rows.stop - rows.start) / len(spans))

    parallel_map(job, [(rows, span) for rows in batches for span in spans], threads)
