"""A collector holds the result of a whole search, and a batch that of one job."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from numpy import ndarray

Queries = slice | ndarray  # some of the collector's, by their numbers


class Work:
    """Counts of it, which steer a search and which tests hold to ceilings."""

    visited = 0  # pairs that a tree or the cells could not skip
    refined = 0  # pairs that passed the 8-bit filter's tile
    evaluated = 0  # distances that were taken in float64

    def count_also(self, other: "Work") -> None:
        self.visited += other.visited
        self.refined += other.refined
        self.evaluated += other.evaluated


class Batch(Work, ABC):
    """The results of some queries so far. Kernels put them in its sink."""

    sink: Any
    k: int | None  # so many points are enough for a query
    expected: int  # results for each query

    @property
    def sink_type(self) -> type:
        """By which a kernel's variant is chosen."""
        return type(self.sink)

    @abstractmethod
    def limits(self) -> ndarray:
        """For each query, the distance beyond which it wants no more points."""

    @abstractmethod
    def fill(self, kernel: Callable[..., Any], *args: Any) -> Any:
        """kernel(*args, sink). It may be called again, so it must change nothing else."""

    @abstractmethod
    def blank(self) -> "Batch":
        """Another batch for the same queries, which the collector will not see."""

    @abstractmethod
    def redo(self, which: ndarray, scan: Callable[["Batch"], None]) -> None:
        """Replace some queries' results by those that `scan` puts in a batch of them alone."""

    @abstractmethod
    def drain(self) -> tuple[ndarray, ndarray, ndarray]:
        """Give up the results: the query, the point and the distance of each."""

    @abstractmethod
    def hand_in(self, queries: Queries, offset: int) -> None:
        """Give the results to the collector, in which the points' indices count from `offset`."""


class Collector(Work, ABC):
    """Serves one search. It takes results for some queries and points at a time, in any order."""

    expected: int  # results for each query
    is_counted: bool  # whether each gets just so many

    def __init__(self) -> None:
        self._lock = threading.Lock()

    @abstractmethod
    def open_batch(self, queries: Queries) -> Batch:
        """For one job, which fills it on its own thread and then hands it in."""

    def tally(self, batch: Batch) -> None:
        with self._lock:
            self.count_also(batch)
