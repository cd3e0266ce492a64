"""Chooses how to search. Every plan gives the same answer, so only time is at stake."""

from enum import Enum
from typing import NamedTuple

from fastcls._kernels.metric import Metric

FEWEST_QUERIES = 8  # in fewer, a tile is nearly all padding, and packing costs more than it saves
_LEAST_WORK = 2**22  # differences, about a millisecond's: below it, preparing takes longer
_LEAST_WIDTH = 16  # a shorter row takes as long as this one
_POINTS_PER_RESULT = 4  # with fewer, a filter has too little to rule out

_WIDEST_TREE = 8  # beyond that, a query visits most leaves
_TREE_POINTS = 256  # in each of the 2 ** width orthants, for a tree to beat the tiles
_TREE_POINTS_PER_RESULT = 64
_TREE_PASSES = 512  # queries by brute force that cost as much as building the tree
_PASSES_PER_SEARCH = 16  # brute force takes a few queries as long as this many


class Plan(Enum):
    DIRECT = "every distance in float64"
    TREE = "a k-d tree, then float64"
    BYTES = "the byte tiles, which are exact"
    FLOAT_FILTER = "the float filter, then float64"
    INT8_FILTER = "the 8-bit filter, which may hand over to the float filter, then float64"


class History(NamedTuple):
    """The searches of these points, up to and including this one."""

    n_queries: int = 0
    n_passes: int = 0

    def after(self, n_queries: int) -> "History":
        passes = max(n_queries, _PASSES_PER_SEARCH)
        return History(self.n_queries + n_queries, self.n_passes + passes)


class Facts(NamedTuple):
    metric: Metric
    n_points: int
    width: int
    n_queries: int
    n_results: int  # for each query
    history: History
    algorithm: str = "auto"
    are_bytes: bool = False  # whether the queries and the points fit one 8-bit type


def plan(facts: Facts) -> Plan:
    """Nothing is prepared until the queries so far would have paid for it."""
    if _suits_a_tree(facts):
        return Plan.TREE
    if is_little(facts):
        return Plan.DIRECT
    if facts.are_bytes and not facts.metric.is_angular:
        return Plan.BYTES
    if facts.n_points < _POINTS_PER_RESULT * facts.n_results:
        return Plan.DIRECT
    if facts.metric.power == 2:
        return Plan.INT8_FILTER
    if facts.n_queries >= FEWEST_QUERIES:
        return Plan.FLOAT_FILTER
    return Plan.DIRECT


def is_little(facts: Facts) -> bool:
    work = facts.history.n_queries * facts.n_points * max(facts.width, _LEAST_WIDTH)
    return facts.history.n_queries < FEWEST_QUERIES or work < _LEAST_WORK


def _suits_a_tree(facts: Facts) -> bool:
    if facts.metric.is_angular or facts.algorithm == "brute":
        return False
    if facts.algorithm != "auto":
        return True
    if facts.width > _WIDEST_TREE or facts.history.n_passes < _TREE_PASSES:
        return False
    fewest_points = max(_TREE_POINTS * 2**facts.width, _TREE_POINTS_PER_RESULT * facts.n_results)
    return facts.n_points >= fewest_points
