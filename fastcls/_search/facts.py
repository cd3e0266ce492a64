"""What the planner is told, and what it answers."""

import math
from collections.abc import Mapping
from enum import Enum
from types import MappingProxyType
from typing import NamedTuple

from fastcls._search.kernels.metric import Metric

_PASSES_PER_SEARCH = 16  # brute force takes a few queries as long as this many


class Plan(Enum):
    DIRECT = "every pair in float64"
    TREE = "a k-d tree, then float64"
    BYTES = "the byte tiles, which are exact"
    INT8_FILTER = "the 8-bit filter, then float64"
    PAIRS = "the 8-bit filter on each pair once, then float64"
    CELLS = "the cells within reach, then float64"
    MANHATTAN_FILTER = "the byte tile on rounded rows, then float64"
    BITS = "the tile that counts bits, which is exact"
    POSTINGS = "posting lists, then float64"


class Route(NamedTuple):
    plan: Plan
    projected: int = 0  # the width of the short rows, if a projection comes first

    def __str__(self) -> str:
        before = f"a projection to {self.projected} features and " if self.projected else ""
        return before + self.plan.value


class History(NamedTuple):
    """The searches of these points, up to and including this one."""

    n_queries: int = 0
    n_passes: int = 0  # the same, in what they cost. An engine counts from its last preparation

    def after(self, n_queries: int) -> "History":
        passes = max(n_queries, _PASSES_PER_SEARCH)
        return History(self.n_queries + n_queries, self.n_passes + passes)

    def restarted(self) -> "History":
        return self._replace(n_passes=0)


class Trial(NamedTuple):
    """The points that the mean query met in a tree or in cells, and those that it evaluated."""

    visited: float
    evaluated: float


class Prospects(NamedTuple):
    """What an outline of the points says of a search. Shares are of the points, for one query."""

    n_sampled: int
    n_dimensions: float  # that the rows fill
    toured: float  # the share that cells would not rule out
    blurred: float  # the share that 8-bit codes cannot tell from the results
    blurred_in_cells: float  # the same, of codes about the clusters' own centres


class Facts(NamedTuple):
    metric: Metric
    n_points: int
    width: int
    n_results: int  # for each query
    history: History
    algorithm: str = "auto"
    is_counted: bool = True  # or else the results are those within a radius
    are_bytes: bool = False  # whether the queries and the points fit one 8-bit type
    is_self: bool = False  # whether the queries are the points
    ready: Route | None = None  # for which the points have been prepared
    drift: float = 0  # see Sample
    n_boxed: float = math.inf  # the points near a query in a tree, if one may be built
    prospects: Prospects | None = None
    exponents: Mapping[int, float] = MappingProxyType({})  # see Spectrum
    trials: Mapping[Plan, Trial] = MappingProxyType({})
