"""Takes a batch of queries from bounds on their distances to their exact neighbours."""

import numpy as np
from numpy import ndarray

from fastcls._kernels.shortlist import Shortlists, make_room, settle_kernel
from fastcls._ops.arrays import round_up
from fastcls._ops.rows import Rows, widened
from fastcls._ops.search.driver import Neighbors
from fastcls._runtime.pool import checkpoint
from fastcls._simd.cpu import PANEL

ROOM = 256  # the most points that a kernel may list for a query between two calls of make_room


class Candidates:
    """The lists have a fixed size: where too many points survive, they are evaluated early."""

    def __init__(self, queries: ndarray, points: Rows, heaps: Neighbors) -> None:
        self.queries, self.points, self.heaps = widened(queries, points.metric), points, heaps
        n, k = heaps[0].shape
        self.capacity, self.evaluated = 4 * k + 2 * ROOM, 0
        limits = np.full(round_up(n, PANEL), np.nan)  # padding admits nothing
        limits[:n] = np.inf
        lowers, uppers = np.empty((2, n, self.capacity))
        (counts, prune_at), listed = np.zeros((2, n), np.int64), np.empty(lowers.shape, np.int64)
        self.lists = Shortlists(k, limits, counts, prune_at, lowers, uppers, listed)

    def make_room(self, room: int) -> None:
        checkpoint()
        if not make_room(self.lists, room):
            self.settle(longer_than=self.capacity // 2)

    def settle(self, longer_than: int = 0) -> None:
        """Evaluate the listed points in float64, and offer them to the heaps."""
        settle = settle_kernel(self.points.metric)
        sides = self.queries.operand, self.points.operand
        self.evaluated += settle(self.lists, longer_than, *sides, *self.heaps)
