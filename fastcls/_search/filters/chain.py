"""A filter lists the points whose lower bound is within a query's limit, and rules out the rest."""

from abc import ABC, abstractmethod
from functools import partial

from numpy import ndarray

from fastcls._runtime.log import log
from fastcls._search.collectors.base import Batch
from fastcls._search.driver import Scanner
from fastcls._search.filters.candidates import Candidates
from fastcls._search.planner import FEWEST_QUERIES
from fastcls._search.rows import Rows


class Filter(ABC):
    batch_size: int  # queries that stay in cache together

    @abstractmethod
    def run(self, queries: ndarray, span: slice, candidates: Candidates, may_give_up: bool) -> int:
        """List points from the start of the span on. Returns where it stopped."""


class FilterChain(Scanner):
    """A cheap filter. If it rules out too little, it hands its candidates to a dearer one."""

    speed = 16

    def __init__(self, points: Rows, first: Filter, fallback: Filter) -> None:
        self.points = points
        self.first = first
        self.fallback = fallback
        self.batch_size = first.batch_size

    def scan(self, queries: ndarray, span: slice, batch: Batch) -> None:
        self.scan_within(batch.limits(), queries, span, batch)

    def rescan(self, queries: ndarray, which: ndarray, batch: Batch) -> None:
        """Search again for some of a batch's queries, among all the points."""
        if len(which):
            batch.redo(which, partial(self.scan, queries[which], slice(0, len(self.points))))

    def scan_within(self, limits: ndarray, queries: ndarray, span: slice, batch: Batch) -> None:
        """Offer each query at least the points that it may want within its limit."""
        candidates = Candidates(queries, self.points, batch, limits)
        may_give_up = len(queries) >= FEWEST_QUERIES
        end = self.first.run(queries, span, candidates, may_give_up)
        if end < span.stop:
            log.debug("search: too little is ruled out → the float filter from point %d", end)
            self.fallback.run(queries, slice(end, span.stop), candidates, may_give_up=False)
        candidates.settle()
