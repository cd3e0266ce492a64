"""The search of the points among themselves, which meets each pair once.

The rows are cut into blocks. First each searches itself, which gives every row a limit. Then each
meets the half of the others that follow it in a ring, and both sides keep what is found.
"""

import threading

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import ceil_div
from fastcls._runtime.log import log
from fastcls._runtime.pool import blocks, checkpoint, parallel_map
from fastcls._search import costs
from fastcls._search.collectors.base import Batch
from fastcls._search.driver import Task
from fastcls._search.filters import codes
from fastcls._search.filters.chain import Filter, FilterChain
from fastcls._search.filters.int8 import Int8Filter
from fastcls._search.kernels.filters.int8 import BLOCK
from fastcls._search.kernels.filters.pairs import Sides, deliver_kernel, evaluate_kernel, find_pairs
from fastcls._search.rows import EXACT_COST, Rows
from fastcls._simd.cpu import PANEL

_USUAL_EVALUATIONS = 2  # for each result, where the bounds are tight


class _Block:
    """Some rows, and what they have found so far. Any thread may add to that."""

    def __init__(self, rows: slice, batch: Batch) -> None:
        self.rows = rows
        self.size = rows.stop - rows.start
        self.batch = batch
        self._lock = threading.Lock()

    def limits(self) -> ndarray:
        with self._lock:
            return self.batch.limits()

    def deliver(self, owners: ndarray, points: ndarray, distances: ndarray) -> None:
        """Both are numbered among all rows."""
        deliver = deliver_kernel(self.batch.sink_type)
        with self._lock:
            self.batch.fill(deliver, owners - self.rows.start, points, distances)


class PairScanner(FilterChain):
    """Its queries must be the points."""

    first: Int8Filter

    def __init__(self, points: Rows, first: Int8Filter, fallback: Filter) -> None:
        super().__init__(points, first, fallback)

    def run(self, queries: ndarray, task: Task) -> None:
        count = costs.block_count(len(queries), queries.shape[1])
        ring = [
            _Block(rows, task.collector.open_batch(rows.stop - rows.start))
            for rows in blocks(len(queries), ceil_div(len(queries), count))
        ]

        def meet_itself(block: _Block) -> None:
            self.scan(queries[block.rows], block.rows, block.batch)

        def meet_following(at: int) -> None:
            # Of two opposite blocks, the first meets the second.
            n_following = (len(ring) - (2 * at >= len(ring))) // 2
            self._meet(ring[at], (ring[at + 1 :] + ring[:at])[:n_following])
            task.advance(ring[at].size)

        def meet_all(block: _Block) -> None:
            for span in slice(0, block.rows.start), slice(block.rows.stop, len(queries)):
                self.scan(queries[block.rows], span, block.batch)
            task.advance(block.size)

        def finish(block: _Block) -> None:
            first = task.first_query + block.rows.start
            task.finish(block.batch, slice(first, first + block.size))

        parallel_map(meet_itself, ring, task.threads)
        evaluated = sum(block.batch.evaluated for block in ring) / len(queries)
        if (evaluated - _USUAL_EVALUATIONS * task.collector.expected) * EXACT_COST > ring[0].size:
            log.debug("search: too little is ruled out → each row searches for itself")
            parallel_map(meet_all, ring, task.threads)
        else:
            parallel_map(meet_following, range(len(ring)), task.threads)
        parallel_map(finish, ring, task.threads)

    def _meet(self, block: _Block, others: list[_Block]) -> None:
        metric = self.points.metric
        queries = Rows(self.points.values[block.rows], metric)
        fine = codes.fine_queries(queries, self.first.centre)
        sides = Sides(
            self.first.panels(queries, fine.codes), self.first.coarse, fine, self.first.fine
        )
        room = np.empty((2 * BLOCK * block.size, 2), np.int64)
        own_limits = np.full(block.size + -block.size % PANEL, np.nan)
        for other in others:
            at = 0
            while at < other.size:
                checkpoint()
                own_limits[: block.size] = metric.lengths(block.limits())
                limits = metric.lengths(other.limits()[at:])
                first = other.rows.start + at
                n_met, n_refined, n_noted = find_pairs(sides, own_limits, limits, first, room)
                distances = np.empty(n_noted)
                pairs = room[:n_noted]
                evaluate_kernel(metric)(queries.operand, self.points.operand, pairs, distances)
                own = pairs[:, 0] + block.rows.start
                theirs = pairs[:, 1].copy()
                block.deliver(own, theirs, distances)
                other.deliver(theirs, own, distances)
                block.batch.refined += n_refined
                block.batch.evaluated += n_noted
                at += n_met
