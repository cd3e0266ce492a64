"""A filter lists the points whose lower bound is within a query's limit, and rules out the rest."""

from abc import ABC, abstractmethod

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
    def run(self, queries: ndarray, span: slice, found: Candidates, may_give_up: bool) -> int:
        """List points from the start of the span on. Returns where it stopped."""


class FilterChain(Scanner):
    """A cheap filter. If it rules out too little, it hands its lists and limits to a finer one."""

    speed = 16

    def __init__(self, points: Rows, first: Filter, finer: Filter) -> None:
        self.points = points
        self.first = first
        self.finer = finer
        self.batch_size = first.batch_size

    def scan(self, queries: ndarray, span: slice, batch: Batch) -> None:
        found = Candidates(queries, self.points, batch)
        end = self.first.run(queries, span, found, may_give_up=len(queries) >= FEWEST_QUERIES)
        if end < span.stop:
            log.debug("search: too little is ruled out → the float filter from point %d", end)
            self.finer.run(queries, slice(end, span.stop), found, may_give_up=False)
        found.settle()
