"""Between the filters and the collector: each query's limit, and the points that may lie within."""

from collections.abc import Callable

import numpy as np
from numpy import ndarray

from fastcls._runtime.pool import checkpoint
from fastcls._search.collectors.base import Batch
from fastcls._search.driver import segments
from fastcls._search.kernels.shortlist import ROOM, blank_lists, make_room, settle_kernel
from fastcls._search.rows import EXACT_COST, Rows, widened


class Candidates:
    """The lists have a fixed size: where too many points survive, they are evaluated early."""

    def __init__(
        self, queries: ndarray, points: Rows, batch: Batch, limits: ndarray, room: int = ROOM
    ) -> None:
        self.queries = widened(queries, points.metric)
        self.points = points
        self.batch = batch
        self.lists = blank_lists(points.metric.lengths(limits), batch.k or 0, batch.expected, room)
        self.capacity = self.lists.entries.shape[1]

    @property
    def excess(self) -> float:
        """The points evaluated for the mean query, beyond one list's worth."""
        return self.batch.evaluated / len(self.queries) - self.capacity

    def gather(
        self, list_some: Callable[[int, int], int], span: slice, work: int, may_give_up: bool
    ) -> int:
        """Have a filter list the points of a span. Returns where it stopped.

        `list_some(start, stop)` returns where it ended, which is early if a list is short of room.
        """
        for part in segments(span, self.queries.values.shape, work):
            at = part.start
            while at < part.stop:
                if may_give_up and self.excess * EXACT_COST > at - span.start:
                    return at  # a float tile would have been cheaper than those evaluations
                at = list_some(at, part.stop)
                self.make_room(ROOM)
        return span.stop

    def make_room(self, room: int) -> None:
        checkpoint()
        if not make_room(self.lists, room):
            self.settle(longer_than=self.capacity // 2)

    def settle(self, longer_than: int = 0) -> None:
        """Evaluate the points of the long lists in float64, and offer them to the collector."""
        batch = self.batch
        lists = self.lists
        which = np.flatnonzero(lists.counts > longer_than)
        settle = settle_kernel(self.points.metric, batch.sink_type)
        evaluated = batch.fill(settle, lists, self.queries.operand, which, self.points.operand)
        batch.evaluated += evaluated
        lists.counts[which] = 0
