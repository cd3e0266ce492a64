"""The search of the points among themselves, which meets each pair once.

The rows are sorted by cluster, and cut into blocks. First each block searches itself, which gives
its rows tight limits. Then it meets the half of the others that follow it in a ring, and both keep
what is found.
"""

import threading

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import ceil_div
from fastcls._runtime.log import log
from fastcls._runtime.pool import blocks, checkpoint, parallel_map
from fastcls._search import costs
from fastcls._search.cells.centres import k_means, sort_points
from fastcls._search.cells.space import Space
from fastcls._search.collectors.base import Batch
from fastcls._search.driver import Task
from fastcls._search.filters import codes
from fastcls._search.filters.candidates import Candidates
from fastcls._search.filters.chain import Filter, FilterChain
from fastcls._search.filters.int8 import Int8Filter
from fastcls._search.filters.projection import Projection
from fastcls._search.kernels.filters.int8 import BLOCK
from fastcls._search.kernels.filters.pairs import Sides, deliver_kernel, evaluate_kernel, find_pairs
from fastcls._search.rows import EXACT_COST, Rows
from fastcls._simd.cpu import PANEL

_USUAL_EVALUATIONS = 2  # for each result, where the bounds are tight


class _Block:
    """Some rows, and what they have found so far. Any thread may add to that."""

    def __init__(self, span: slice, ids: ndarray, batch: Batch) -> None:
        self.span = span  # in the sorted order
        self.ids = ids
        self.batch = batch
        self._lock = threading.Lock()

    def limits(self) -> ndarray:
        with self._lock:
            return self.batch.limits()

    def deliver(self, owners: ndarray, points: ndarray, distances: ndarray) -> None:
        """The owners are numbered within the block."""
        with self._lock:
            self.batch.fill(deliver_kernel(self.batch.sink_type), owners, points, distances)


class PairScanner(FilterChain):
    """Its queries must be the points. Should eight bits fail, it is a chain of the fallback."""

    def __init__(self, points: Rows, projection: Projection | None, fallback: Filter) -> None:
        super().__init__(points, fallback, fallback)
        n_blocks = costs.block_count(len(points), points.width)
        self.spans = blocks(len(points), ceil_div(len(points), n_blocks))
        space = Space(points)
        centres = k_means(space, min(n_blocks, costs.cluster_count(len(points))))
        outwards = sort_points(space, centres)[0][::-1]  # inner points are more rows' neighbours
        self.filter = Int8Filter(points, projection, outwards.copy())

    def run(self, queries: ndarray, task: Task) -> None:
        open_batch = task.collector.open_batch
        ring = [
            _Block(at, self.filter.ids[at], open_batch(at.stop - at.start)) for at in self.spans
        ]

        def meet_following(at: int) -> None:
            n_following = (len(ring) - (2 * at >= len(ring))) // 2  # opposite blocks meet once
            self._meet(ring[at], (ring[at + 1 :] + ring[:at])[:n_following])
            task.advance(len(ring[at].ids))

        def finish(block: _Block) -> None:
            task.finish(block.batch, task.first_query + block.ids)

        parallel_map(self._meet_itself, ring, task.threads)
        evaluated = sum(block.batch.evaluated for block in ring) / len(queries)
        excess = evaluated - _USUAL_EVALUATIONS * task.collector.expected
        if excess * EXACT_COST > len(ring[0].ids) and len(ring) > 1:
            log.debug("search: too little is ruled out → the float filter, for each row")
            while ring:
                ring.pop().batch.drain()
            super().run(queries, task)
            return
        parallel_map(meet_following, range(len(ring)), task.threads)
        parallel_map(finish, ring, task.threads)

    def _meet_itself(self, block: _Block) -> None:
        queries = self.points.values[block.ids]
        candidates = Candidates(queries, self.points, block.batch, block.limits())
        self.filter.run(queries, block.span, candidates, may_give_up=False)
        candidates.settle()

    def _meet(self, block: _Block, others: list[_Block]) -> None:
        metric = self.points.metric
        evaluate = evaluate_kernel(metric)
        queries = Rows(self.points.values[block.ids], metric)
        fine = codes.fine_queries(queries, self.filter.centre)
        panels = self.filter.panels(queries, fine.codes)
        sides = Sides(panels, self.filter.coarse, fine, self.filter.fine)
        room = np.empty((2, 2 * BLOCK * len(queries)), np.int64)
        own_limits = np.full(len(queries) + -len(queries) % PANEL, np.nan)
        for other in others:
            n_met = 0
            while n_met < len(other.ids):
                checkpoint()
                own_limits[: len(queries)] = metric.lengths(block.limits())
                limits = metric.lengths(other.limits()[n_met:])
                first = other.span.start + n_met
                n_points, n_refined, n_pairs = find_pairs(sides, own_limits, limits, first, room)
                own = room[0, :n_pairs]
                theirs = room[1, :n_pairs] - other.span.start
                distances = np.empty(n_pairs)
                evaluate(queries.operand, own, self.points.operand, other.ids[theirs], distances)
                block.deliver(own, other.ids[theirs], distances)
                other.deliver(theirs, block.ids[own], distances)
                block.batch.refined += n_refined
                block.batch.evaluated += n_pairs
                n_met += n_points
