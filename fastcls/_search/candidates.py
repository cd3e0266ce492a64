"""Between the filters and the collector: each query's limit, and the points that may lie within."""

import numpy as np
from numpy import ndarray

from fastcls._kernels.shortlist import Shortlists, make_room, settle_kernel
from fastcls._ops.arrays import round_up
from fastcls._runtime.pool import checkpoint
from fastcls._search.collectors import Batch
from fastcls._search.rows import Rows, widened
from fastcls._simd.cpu import PANEL

ROOM = 256  # the most points that a kernel may list for a query between two calls of make_room
_LISTED_PER_RESULT = 4
_NEVER_ENOUGH = 2**40  # a k that no list reaches, so that its limit stays as it is


class Candidates:
    """The lists have a fixed size: where too many points survive, they are evaluated early."""

    def __init__(self, queries: ndarray, points: Rows, batch: Batch) -> None:
        self.queries, self.points, self.batch = widened(queries, points.metric), points, batch
        self.capacity = _LISTED_PER_RESULT * batch.expected + 2 * ROOM
        shape = len(queries), self.capacity
        limits = np.full(round_up(len(queries), PANEL), np.nan)  # padding admits nothing
        limits[: len(queries)] = points.metric.length(batch.limit)
        self.lists = Shortlists(
            k=batch.k or _NEVER_ENOUGH,
            limits=limits,
            counts=np.zeros(len(queries), np.int64),
            prune_at=np.zeros(len(queries), np.int64),
            lowers=np.empty(shape),
            uppers=np.empty(shape),
            points=np.empty(shape, np.int64),
        )

    @property
    def excess(self) -> float:
        """The points evaluated for the mean query, beyond one list's worth."""
        return self.batch.evaluated / len(self.queries) - self.capacity

    def make_room(self, room: int) -> None:
        checkpoint()
        if not make_room(self.lists, room):
            self.settle(longer_than=self.capacity // 2)

    def settle(self, longer_than: int = 0) -> None:
        """Evaluate the points of the long lists in float64, and offer them to the collector."""
        batch, lists = self.batch, self.lists
        which = np.flatnonzero(lists.counts > longer_than)
        settle = settle_kernel(self.points.metric, batch.sink_type)
        evaluated = batch.fill(settle, lists, self.queries.operand, which, self.points.operand)
        batch.evaluated += evaluated
        lists.counts[which] = lists.prune_at[which] = 0
