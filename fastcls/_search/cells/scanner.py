"""The search by cells: a query meets its own cluster, and then the cells that are within reach."""

from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._runtime.pool import blocks, parallel_map
from fastcls._search import sizes
from fastcls._search.cells.centres import k_means, sort_points
from fastcls._search.cells.layout import lay_out
from fastcls._search.cells.space import Places, Space
from fastcls._search.collectors.base import Batch
from fastcls._search.costs import cluster_count
from fastcls._search.driver import Scanner
from fastcls._search.filters import codes
from fastcls._search.filters.candidates import Candidates
from fastcls._search.kernels.cells.planes import GUEST, Guests, invite_abroad, invite_home
from fastcls._search.kernels.cells.rounding import MOST_FEATURES
from fastcls._search.kernels.cells.visit import CELL, Visitors, visit
from fastcls._search.rows import Rows
from fastcls._simd.codes import STEP
from fastcls._simd.storage import CACHE_LINE

_ONE_LINE = CACHE_LINE // GUEST.itemsize  # of guests


class CellScanner(Scanner):
    speed = 64
    can_split_points = False

    def __init__(self, space: Space) -> None:
        assert space.n_features <= MOST_FEATURES
        self.points = space.points
        self.space = space
        self.centres = k_means(space, cluster_count(len(self.points)))
        self.own_order, counts = sort_points(space, self.centres)
        self.cells, self.planes = lay_out(space, self.centres, self.own_order, counts)
        self.batch_size = sizes.cell_batch(self.points.width)

    def order(self, queries: ndarray, threads: int) -> ndarray | None:
        """By their homes, so that a batch visits few cells, and many of its queries each."""
        if len(queries) <= self.batch_size:
            return None
        if self.points.are(queries):
            return self.own_order

        def homes(span: slice) -> ndarray:
            places, _ = self.space.of_queries(Rows(queries[span], self.points.metric))
            return self.centres.homes(places.values)

        found = parallel_map(homes, blocks(len(queries), self.batch_size), threads)
        return np.argsort(np.concatenate(found), kind="stable")

    def scan(self, queries: ndarray, span: slice, batch: Batch) -> None:
        candidates = Candidates(queries, self.points, batch, batch.limits(), CELL)
        places, whole = self.space.of_queries(candidates.queries)
        products, homes = self.centres.products(places.values)
        visitors = _visitors(places, homes)
        clusters = self.cells.clusters
        # An odd number of lines keeps the clusters' lists out of each other's way in the cache.
        entries = np.empty((len(self.centres), len(queries) | _ONE_LINE), GUEST)
        guests = Guests(np.zeros(len(self.centres), np.int64), entries)

        invite_home(homes, guests)
        inside_out = np.flatnonzero(guests.counts[clusters])[::-1]
        self._visit(inside_out.copy(), guests, visitors, whole, candidates)

        nearness = self.planes.gaps[guests.counts > 0].min(axis=0)
        guests.counts[:] = 0
        with np.errstate(over="ignore"):
            reaches = candidates.lists.limits[: len(queries)] / self.space.unit + places.slacks
        doubts = self.centres.doubt * places.squares
        invite_abroad(self.planes, products, homes, doubts, reaches, guests)
        wanted = np.flatnonzero(guests.counts[clusters])
        near_to_far = wanted[np.argsort(nearness[clusters[wanted]], kind="stable")]
        self._visit(near_to_far, guests, visitors, whole, candidates)
        candidates.settle()

    def _visit(
        self, tour: ndarray, guests: Guests, visitors: Visitors, whole: Any, candidates: Candidates
    ) -> None:
        most_pairs = sizes.INT8_WORK // max(self.points.width, sizes.HEAP_WIDTH)
        while len(tour):
            arguments = self.cells, self.planes, tour, guests, visitors, whole, most_pairs
            n_done, n_pairs = visit(*arguments, candidates.lists)
            tour = tour[n_done:]
            candidates.batch.visited += n_pairs
            candidates.make_room(CELL)


def _visitors(places: Places, homes: ndarray) -> Visitors:
    return Visitors(
        places=places.values,
        slacks=places.slacks,
        homes=homes,
        code_range=codes.COARSE_IN_ROWS,
        codes=codes.blank_codes(len(homes), places.values.shape[1], STEP.a_dtype),
        needs=np.empty(len(homes)),
        chosen=np.zeros(len(homes) + STEP.rows, np.uint64),
    )
