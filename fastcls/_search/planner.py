"""Chooses how to search. Every plan gives the same answer, so only time is at stake.

Times are estimates, in nanoseconds on one core with AVX2.
"""

import math
from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._search.kernels.metric import Metric
from fastcls._simd.cpu import STEPS

FEWEST_QUERIES = 8  # in fewer, a tile is nearly all padding, and packing costs more than it saves
_LEAST_WORK = 2**23  # differences, about a millisecond's: below it, preparing takes longer
LEAST_WIDTH = 16  # a shorter row takes as long as this one
_POINTS_PER_RESULT = 4  # with fewer, a filter has too little to rule out
_PASSES_PER_SEARCH = 16  # brute force takes a few queries as long as this many

TREE_FEATURES = 16  # the widest, which alone the tree knows
_LEAF = 24  # points in a typical one
_RANGE = 3.5  # of a feature, in standard deviations
_SPLIT_TIME = 12  # to move a point down one level
_LEAF_TIME = 3  # for each point of a leaf that is visited, with the way there
_UNDERCOUNT = 4  # by how much equal cells understate the points that are visited
_ROUNDNESS = 0.3  # in d dimensions a ball meets as many cells as a cube d ** 0.3 times narrower
_EXACT_TIME = 0.25  # for each feature of an exact distance
_KEEPING_TIME = 45  # of a point that enters a heap

SPECTRUM_ROWS = 3072  # that are sampled: many more than the directions to be found
_PROJECTED_WIDTHS = 16, 32, 48, 64, 96, 128, 160, 192  # whole vectors
_USUALLY_ENOUGH = 128  # directions, but for very wide rows
_SPECTRUM_PASSES = 5  # two for each power iteration, and one to judge the directions
_SPECTRUM_TIME = 2e6  # beside its products
_SPECTRUM_SHARE = 1 / 5  # of the time of a plain search, that may go to looking for a better one
_FLOAT_RATE = 40  # products in a nanosecond
_CODE_RATE = 140 * STEPS["code_dot"].lanes / 8  # on wider registers it is faster, as are floats
_TEST_TIME = 0.25  # the tile's test of one pair
_REFINE_TIME = 15  # for each survivor of the tile
_REFINE_RATE = 28  # its products in a nanosecond
_TINY = 1e-30  # which keeps a logarithm or a quotient finite

COMMON_SHARE = 1 / 16  # of the points. A column that more of them store is quicker added as vectors
_LIST_TIME = 0.5  # to add one cell of a posting list
_SCAN_TIME = 0.15  # to test one total
_MERGE_TIME = 300  # of one exact distance between short sparse rows
_LISTING_TIME = 20  # to prepare one stored cell
_DENSE_TIME = 2.5  # to make one value dense, and to pack it
_BIT_RATE = 350  # of the tile that counts them


class Plan(Enum):
    DIRECT = "every pair in float64"
    TREE = "a k-d tree, then float64"
    BYTES = "the byte tiles, which are exact"
    INT8_FILTER = "the 8-bit filter, then float64"
    PROJECTION_FILTER = "the 8-bit filter on a projection, then on whole rows, then float64"
    MANHATTAN_FILTER = "the byte tile on rounded rows, then float64"
    BITS = "the tile that counts bits, which is exact"
    POSTINGS = "posting lists, then float64"


class History(NamedTuple):
    """The searches of these points, up to and including this one."""

    n_queries: int = 0
    n_passes: int = 0

    def after(self, n_queries: int) -> "History":
        passes = max(n_queries, _PASSES_PER_SEARCH)
        return History(self.n_queries + n_queries, self.n_passes + passes)


class Trial(NamedTuple):
    """The points that the mean query met in a tree, and those of them that it evaluated."""

    visited: float
    evaluated: float


class Facts(NamedTuple):
    metric: Metric
    n_points: int
    width: int
    n_results: int  # for each query
    history: History
    algorithm: str = "auto"
    are_bytes: bool = False  # whether the queries and the points fit one 8-bit type
    spreads: ndarray | None = None  # the features' standard deviations
    exponents: Mapping[int, float] | None = None  # see Spectrum
    trial: Trial | None = None


class Choice(NamedTuple):
    plan: Plan
    reason: str


def choose(facts: Facts) -> Choice:
    """Nothing is prepared until the queries so far would have paid for it."""
    if facts.metric.counts_bits:
        return Choice(Plan.BITS, "packing them takes no longer than one plain pass")
    if _suits_a_tree(facts):
        reason = "it should visit few points" if facts.algorithm == "auto" else "it was asked for"
        return Choice(Plan.TREE, reason)
    if is_small_job(facts):
        return Choice(Plan.DIRECT, "the queries so far are too little work to prepare for")
    if _suits_a_projection(facts):
        return Choice(Plan.PROJECTION_FILTER, "a few directions rule out most points")
    if facts.are_bytes:
        return Choice(Plan.BYTES, "the queries and the points fit one 8-bit type")
    if facts.n_points < _POINTS_PER_RESULT * facts.n_results:
        return Choice(Plan.DIRECT, "so many of the points are wanted that few could be ruled out")
    plan = Plan.INT8_FILTER if facts.metric.power == 2 else Plan.MANHATTAN_FILTER
    if not facts.metric.sums_differences:
        return Choice(plan, "this metric has neither a tree nor a byte tile")
    if facts.algorithm == "brute":
        return Choice(plan, "the rows are not bytes, and no tree was wanted")
    return Choice(plan, "the rows are not bytes, and neither a tree nor a projection would pay")


def is_small_job(facts: Facts) -> bool:
    work = facts.history.n_queries * facts.n_points * max(facts.width, LEAST_WIDTH)
    return facts.history.n_queries < FEWEST_QUERIES or work < _LEAST_WORK


def _tile_time(facts: Facts, width: int) -> float:
    """For all the queries so far."""
    return facts.history.n_passes * facts.n_points * (_TEST_TIME + width / _CODE_RATE)


# Posting lists


def suits_postings(facts: Facts, query_share: float, point_share: float, excess: float = 0) -> bool:
    """If a side is sparse. A share is that of a side's cells which are not 0.

    `excess` is the evaluations that a query wastes, if the lists have been tried.
    """
    n_pairs = facts.history.n_queries * facts.n_points
    if facts.width <= TREE_FEATURES or n_pairs * facts.width < _LEAST_WORK:
        return False
    n_values = facts.n_points * facts.width
    n_added = facts.width * query_share * min(point_share, 2 * COMMON_SHARE)
    by_lists = _listing_time(facts, point_share) + n_pairs * (_SCAN_TIME + n_added * _LIST_TIME)
    by_lists += _wasted_time(facts, excess)
    rate = _BIT_RATE if facts.metric.counts_bits else _CODE_RATE
    widening = (n_values + facts.history.n_queries * facts.width) * _DENSE_TIME
    by_tiles = widening + n_pairs * (_TEST_TIME + facts.width / rate)
    return by_lists < by_tiles


def is_worth_listing_again(facts: Facts, point_share: float, excess: float) -> bool:
    """Whether the queries so far have wasted more time on evaluations than that would take."""
    return _wasted_time(facts, excess) > _listing_time(facts, point_share)


def _listing_time(facts: Facts, point_share: float) -> float:
    return facts.n_points * facts.width * point_share * _LISTING_TIME


def _wasted_time(facts: Facts, excess: float) -> float:
    return facts.history.n_queries * excess * _MERGE_TIME


# The tree


def is_worth_a_trial(facts: Facts) -> bool:
    """Spreads can flatter a tree: a feature of two values, say, can only be cut once."""
    return facts.algorithm == "auto" and _suits_a_tree(facts)


def _suits_a_tree(facts: Facts) -> bool:
    if not facts.metric.sums_differences or facts.algorithm == "brute":
        return False
    if facts.algorithm != "auto":
        return True
    if facts.spreads is None:
        return False
    if facts.trial:
        building = 0.0
        visited, evaluated = facts.trial
    else:
        building = _SPLIT_TIME * facts.n_points * math.log2(1 + facts.n_points / _LEAF)
        near = _points_visited(facts, facts.spreads)
        visited = _UNDERCOUNT * near
        evaluated = near if facts.width > TREE_FEATURES else 0
    query_time = _LEAF_TIME * visited + _EXACT_TIME * facts.width * evaluated
    walking = facts.history.n_passes * query_time
    # A scan meets the near points late, and keeps many others meanwhile.
    n_kept = facts.n_results * math.log(1 + facts.n_points / facts.n_results)
    scanning = _tile_time(facts, facts.width) + facts.history.n_passes * n_kept * _KEEPING_TIME
    return building + walking < scanning


def _points_visited(facts: Facts, spreads: ndarray) -> float:
    """The tree cuts the widest features into equal cells. A query visits those that its ball meets.

    The features that are never cut make the ball larger: they are why width can defeat a tree.
    """
    ranges = _RANGE * np.sort(spreads[spreads > 0])[::-1]
    if not len(ranges):
        return facts.n_points
    ranges /= ranges[0]
    n_cells = max(facts.n_points / max(_LEAF, facts.n_results), 1)
    logs = np.log(np.maximum(ranges[:TREE_FEATURES], _TINY))
    sides = np.exp((np.cumsum(logs) - math.log(n_cells)) / np.arange(1, len(logs) + 1))
    n_cut = max(int(np.count_nonzero(ranges[:TREE_FEATURES] > sides)), 1)
    side = sides[n_cut - 1]
    uncut = ranges[n_cut:] / _RANGE
    fullness = min(facts.n_results / _LEAF, 1) ** (1 / n_cut)
    radius = math.sqrt(n_cut * (fullness * side / 4) ** 2 + 2 * float(uncut @ uncut))
    if facts.metric.power == 1:
        radius = max(radius, float(uncut.sum()))
    reach = side + 2 * radius / n_cut**_ROUNDNESS
    return facts.n_points * float(np.prod(np.minimum(reach / ranges[:n_cut], 1)))


# The projection


def projected_widths(width: int) -> list[int]:
    most = min(width // 2, max(_USUALLY_ENOUGH, width // 16))
    return [short for short in _PROJECTED_WIDTHS if short <= most]


def is_worth_a_spectrum(facts: Facts) -> bool:
    widths = projected_widths(facts.width)
    if not facts.metric.is_euclidean or not widths or facts.n_points < SPECTRUM_ROWS:
        return False
    n_products = _SPECTRUM_PASSES * SPECTRUM_ROWS * facts.width * max(widths)
    finding = _SPECTRUM_TIME + n_products / _FLOAT_RATE
    projecting = facts.n_points * facts.width * min(widths) / _FLOAT_RATE
    is_affordable = finding + projecting < _SPECTRUM_SHARE * _tile_time(facts, facts.width)
    return is_affordable and not _suits_a_tree(facts)


def projected_width(facts: Facts) -> int:
    return min(facts.exponents or (), key=lambda width: _projection_time(facts, width))


def _suits_a_projection(facts: Facts) -> bool:
    if not facts.exponents:
        return False
    return _projection_time(facts, projected_width(facts)) < _tile_time(facts, facts.width)


def _projection_time(facts: Facts, width: int) -> float:
    assert facts.exponents
    exponent = facts.exponents[width]
    share = min(facts.n_results / facts.n_points, 1)
    # Early on, when few points have been seen, the limit is loose and more of them pass.
    early = min(1 / max(1 - exponent, _TINY), 1 - math.log(share))
    survivors = facts.n_points * min(early * share**exponent, 1)
    refining = facts.history.n_passes * survivors * (_REFINE_TIME + facts.width / _REFINE_RATE)
    projecting = facts.n_points * facts.width * width / _FLOAT_RATE
    return projecting + _tile_time(facts, width) + refining
