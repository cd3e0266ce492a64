"""The search by cells: a query meets its own cluster, and then the cells that are within reach."""

import numpy as np
from numpy import ndarray

from fastcls._runtime.log import log
from fastcls._runtime.pool import blocks, parallel_map
from fastcls._search import sizes
from fastcls._search.cells.centres import k_means, sort_points
from fastcls._search.cells.layout import lay_out
from fastcls._search.cells.space import Space
from fastcls._search.cells.tour import Tour
from fastcls._search.collectors.base import Batch
from fastcls._search.costs import cluster_count
from fastcls._search.driver import Scanner
from fastcls._search.filters.chain import Filter, FilterChain
from fastcls._search.kernels.cells.rounding import MOST_FEATURES
from fastcls._search.rows import widened


class CellScanner(Scanner):
    speed = 64  # a rough figure, which only decides whether threads are woken
    can_split_points = False

    def __init__(self, space: Space, fallback: Filter) -> None:
        assert space.n_features <= MOST_FEATURES
        self.points = space.points
        self.space = space
        self.fallback = FilterChain(self.points, fallback, fallback)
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
            places, _ = self.space.of_queries(widened(queries[span], self.points.metric))
            return self.centres.homes(places.values)

        found = parallel_map(homes, blocks(len(queries), self.batch_size), threads)
        return np.argsort(np.concatenate(found), kind="stable")

    def scan(self, queries: ndarray, span: slice, batch: Batch) -> None:
        left = Tour(self.space, self.centres, self.cells, self.planes, queries, batch).go()
        if len(left):
            log.debug("search: too little is ruled out → floats for %d queries", len(left))
            self.fallback.rescan(queries, left, batch)
            batch.visited += len(left) * len(self.points)
