"""The search of the points among themselves, which meets each pair once.

The rows are scattered over some blocks. First each block searches itself, as a sample from which
its rows guess their limits. Then it meets the half of the others that follow it in a ring, and both
keep what is found. Last, a row whose guess was too short searches again.
"""

import threading

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import ceil_div
from fastcls._runtime.log import log
from fastcls._runtime.pool import blocks, checkpoint, parallel_map
from fastcls._search import costs
from fastcls._search.collectors.base import Batch
from fastcls._search.collectors.nearest import lone_batch
from fastcls._search.driver import Task
from fastcls._search.filters import codes
from fastcls._search.filters.candidates import Candidates
from fastcls._search.filters.chain import FilterChain
from fastcls._search.filters.floats import FloatFilter
from fastcls._search.filters.int8 import Int8Filter
from fastcls._search.filters.projection import Projection
from fastcls._search.kernels.filters.coarse import CoarseQueries
from fastcls._search.kernels.filters.int8 import BLOCK
from fastcls._search.kernels.filters.pairs import Sides, deliver_kernel, evaluate_kernel, find_pairs
from fastcls._search.rows import EXACT_COST, Rows
from fastcls._search.sample import draw
from fastcls._simd.cpu import PANEL

_USUAL_EVALUATIONS = 2  # for each result, where the bounds are tight


class _Block:
    """Some rows, and what they have found so far. Any thread may add to that."""

    panels: CoarseQueries  # which are kept, since projecting the rows again would be slow

    def __init__(self, span: slice, ids: ndarray, batch: Batch) -> None:
        self.span = span  # in the scattered order
        self.ids = ids
        self.batch = batch
        self.guesses = np.full(len(ids), np.inf)
        self._lock = threading.Lock()

    def limits(self) -> ndarray:
        with self._lock:
            return np.minimum(self.batch.limits(), self.guesses)

    def deliver(self, owners: ndarray, points: ndarray, distances: ndarray) -> None:
        """The owners are numbered within the block."""
        with self._lock:
            self.batch.fill(deliver_kernel(self.batch.sink_type), owners, points, distances)


class PairScanner(FilterChain):
    """Only `run` needs its queries to be the points. Otherwise it is a chain like any other."""

    first: Int8Filter

    def __init__(self, points: Rows, projection: Projection | None) -> None:
        order = draw(len(points), len(points))
        super().__init__(points, Int8Filter(points, projection, order), FloatFilter(points, order))

    def run(self, queries: ndarray, task: Task) -> None:
        size = ceil_div(len(queries), costs.block_count(*queries.shape))
        ring = []
        for span in blocks(len(queries), size):
            ids = self.first.ids[span]
            ring.append(_Block(span, ids, task.collector.open_batch(task.first_query + ids)))

        def meet_following(at: int) -> None:
            n_following = (len(ring) - (2 * at >= len(ring))) // 2  # opposite blocks meet once
            self._meet(ring[at], (ring[at + 1 :] + ring[:at])[:n_following])
            task.advance(len(ring[at].ids))

        def finish(block: _Block) -> None:
            # Of the points just at its guess, a row's own block may have held more.
            too_short = np.isfinite(block.guesses) & (block.batch.limits() >= block.guesses)
            self.rescan(queries[block.ids], np.flatnonzero(too_short), block.batch)
            task.finish(block.batch, task.first_query + block.ids)

        wasted = sum(parallel_map(self._meet_itself, ring, task.threads)) / len(queries)
        if wasted * EXACT_COST > size:
            log.debug("search: too little is ruled out → each row searches for itself")
            while ring:
                ring.pop().batch.drain()
            super().run(queries, task)
            return
        parallel_map(meet_following, range(len(ring)), task.threads)
        parallel_map(finish, ring, task.threads)

    def _meet_itself(self, block: _Block) -> int:
        """Returns how many evaluations were wasted."""
        k = block.batch.k or 0
        rank = costs.guess_rank(k, len(block.ids) / len(self.points))
        within = lone_batch(len(block.ids), rank) if rank < k else block.batch.blank()
        candidates = Candidates(self.points.values[block.ids], self.points, within, within.limits())
        fine = codes.fine_queries(candidates.queries, self.first.centre)
        block.panels = self.first.panels(candidates.queries)
        self.first.run_encoded(fine, block.panels, block.span, candidates, may_give_up=False)
        candidates.settle()
        if rank < k:
            block.guesses = within.limits()
        owners, points, distances = within.drain()
        block.deliver(owners, points, distances)
        block.batch.count_also(within)
        return within.evaluated - _USUAL_EVALUATIONS * len(owners)

    def _meet(self, block: _Block, others: list[_Block]) -> None:
        metric = self.points.metric
        evaluate = evaluate_kernel(metric)
        queries = Rows(self.points.values[block.ids], metric)
        fine = codes.fine_queries(queries, self.first.centre)
        sides = Sides(block.panels, self.first.coarse, fine, self.first.fine)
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
