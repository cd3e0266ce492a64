"""One batch of queries on its way through the cells."""

import numpy as np
from numpy import ndarray

from fastcls._runtime.pool import checkpoint
from fastcls._search import sizes
from fastcls._search.cells.centres import Centres
from fastcls._search.cells.space import Space
from fastcls._search.collectors.base import Batch
from fastcls._search.filters import codes
from fastcls._search.filters.candidates import Candidates
from fastcls._search.kernels.cells.planes import GUEST, Guests, Planes, invite_abroad, invite_home
from fastcls._search.kernels.cells.visit import WARD, Cells, Visitors, visit
from fastcls._search.kernels.shortlist import make_room
from fastcls._search.rows import EXACT_COST
from fastcls._simd.codes import STEP
from fastcls._simd.storage import CACHE_LINE

_ONE_LINE = CACHE_LINE // GUEST.itemsize  # of guests
_PATIENCE = 1 / 4  # of the time of a float filter, that a query may waste on evaluations


class Tour:
    def __init__(
        self,
        space: Space,
        centres: Centres,
        cells: Cells,
        planes: Planes,
        queries: ndarray,
        batch: Batch,
    ) -> None:
        self.space = space
        self.centres = centres
        self.cells = cells
        self.planes = planes
        self.candidates = Candidates(queries, space.points, batch, batch.limits(), WARD)
        self.limits = self.candidates.lists.limits[: len(queries)]  # NaN for one that has left
        self.n_doubtful = np.zeros(len(queries), np.int64)
        self.places, self.whole = space.of_queries(self.candidates.queries)
        self.products, self.homes = centres.products(self.places.values)
        self.visitors = Visitors(
            places=self.places.values,
            slacks=self.places.slacks,
            homes=self.homes,
            code_range=codes.COARSE_IN_ROWS,
            codes=codes.blank_codes(len(queries), self.places.values.shape[1], STEP.a_dtype),
            needs=np.empty(len(queries)),
            present=np.empty(len(queries), np.uint64),
            wanted=np.empty(len(queries), np.int64),
            queue=np.zeros(len(queries) + STEP.rows, np.uint64),
        )
        # An odd number of lines keeps the clusters' lists out of each other's way in the cache.
        entries = np.empty((len(centres), len(queries) | _ONE_LINE), GUEST)
        self.guests = Guests(np.zeros(len(centres), np.int64), entries)

    def go(self) -> ndarray:
        """Returns the queries that left on the way, since eight bits ruled out too little."""
        guests = self.guests
        invite_home(self.homes, guests)
        self._visit(self._wanted_wards())

        nearness = self.planes.gaps[guests.counts > 0].min(axis=0)
        guests.counts[:] = 0
        with np.errstate(over="ignore"):
            reaches = self.limits / self.space.unit + self.places.slacks
        doubts = self.centres.doubt * self.places.squares
        invite_abroad(self.planes, self.products, self.homes, doubts, reaches, guests)
        wanted = self._wanted_wards()
        near_to_far = np.argsort(nearness[self.cells.clusters[wanted]], kind="stable")
        self._visit(wanted[near_to_far])

        self.candidates.settle()
        return np.flatnonzero(np.isnan(self.limits))

    def _wanted_wards(self) -> ndarray:
        return np.flatnonzero(self.guests.counts[self.cells.clusters])

    def _visit(self, wards: ndarray) -> None:
        candidates = self.candidates
        most_pairs = sizes.INT8_WORK // max(self.space.points.width, sizes.HEAP_WIDTH)
        while len(wards):
            checkpoint()
            arguments = wards, self.guests, self.visitors, self.whole, most_pairs, candidates.lists
            n_done, n_pairs = visit(self.cells, self.planes, *arguments)
            wards = wards[n_done:]
            candidates.batch.visited += n_pairs
            if not make_room(candidates.lists, WARD):
                self._dismiss_the_hopeless()
                candidates.make_room(WARD)

    def _dismiss_the_hopeless(self) -> None:
        """Those whose crowded lists have held too many points that may be beyond their limits."""
        lists = self.candidates.lists
        capacity = self.candidates.capacity
        crowded = np.flatnonzero(lists.counts > capacity // 2)
        is_listed = np.arange(capacity) < lists.counts[crowded, None]
        is_doubtful = lists.entries["upper"][crowded] > self.limits[crowded, None]
        self.n_doubtful[crowded] += np.count_nonzero(is_listed & is_doubtful, axis=1)
        bearable = capacity + _PATIENCE * len(self.space.points) / EXACT_COST
        self.limits[self.n_doubtful > bearable] = np.nan
