"""A filter lists the points whose lower bound is within a query's limit, and rules out the rest."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from numpy import ndarray

from fastcls._search.batches import Batch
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
    """Cheapest first. One that rules out too little hands its lists and limits to the next."""

    speed = 16

    def __init__(self, points: Rows, filters: Sequence[Filter]) -> None:
        self.points = points
        self.filters = filters
        self.batch_size = filters[0].batch_size

    def scan(self, queries: ndarray, shard: slice, batch: Batch) -> None:
        found = Candidates(queries, self.points, batch)
        start = shard.start
        for each in self.filters:
            may_give_up = each is not self.filters[-1] and len(queries) >= FEWEST_QUERIES
            if start < shard.stop:
                start = each.run(queries, slice(start, shard.stop), found, may_give_up)
        found.settle()
