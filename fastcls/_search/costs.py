"""Estimates of the time that each route would have taken for the queries of the history.

They are in nanoseconds on one core with AVX2. `benchmarks/planner.py` holds them to the clock.
"""

import math

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import ceil_div
from fastcls._search import sizes
from fastcls._search.facts import Facts, Plan, Route
from fastcls._simd.cpu import STEPS

LEAST_WIDTH = 16  # a shorter row takes as long as this one
_TINY = 1e-30  # which keeps a logarithm or a quotient finite

# Rates, in features a nanosecond. On wider registers the tiles are faster.
_FLOAT_RATE = 35 * STEPS["float32_dot"].lanes / 8
_CODE_RATE = 140 * STEPS["code_dot"].lanes / 8
_BYTE_RATE = 120 * STEPS["byte_dot"].lanes / 8 * STEPS["byte_dot"].group / 4
_BIT_RATE = 350
_REFINE_RATE = 28  # of one product of fine codes
_EXACT_RATE = 3  # of one exact distance, whose point comes from memory
_ENCODE_RATE = 0.7
_PACK_RATE = 3  # of bytes

_TEST_TIME = 0.25  # the tile's test of one pair
_REFINE_TIME = 15  # for each survivor of the tile
_KEEPING_TIME = 45  # of a point that enters a list, or a heap that is in cache
_HEAP_TIME = 80  # of one that enters one of a whole batch's heaps

_GUESS_STRIDE = 16  # points for each one that is sampled
_GUESS_DEVIATIONS = 2.3  # by which about one guess in a hundred is too short
_GUESS_TIME = 1e6  # of a search on the side, beside its work

_PAIR_COST = 1.1  # of a pair that is tested for both its rows, over that on a plain tile
_WANTED_BY_EITHER = 0.6  # of the pairs that rows want, when one that both want counts once
_CALL_TIME = 1e5  # in Python, for each two blocks
_CALLS_PER_BLOCK = 10  # as many again for a block's own preparation
_FEWEST_BLOCKS = 16  # which leaves a sixteenth of the pairs to be met twice
_LEAST_BLOCK = 768  # rows. Two smaller blocks meet in less time than their calls take

TREE_FEATURES = 16  # the widest, which alone the tree knows
_LEAF = 24  # points in a typical one
_RANGE = 3.5  # of a feature, in standard deviations
_SPLIT_TIME = 7  # to move a point down one level
_LEAF_TIME = 3  # for each point of a leaf that is visited, with the way there
_UNDERCOUNT = 4  # by how much equal boxes understate the points that are visited
_ROUNDNESS = 0.3  # in d dimensions a ball meets as many boxes as a cube d ** 0.3 times narrower

SAMPLED_PER_CLUSTER = 32  # rows, from which k-means finds the centres
K_MEANS_ROUNDS = 4  # twice as many, on twice the rows, would save a thirtieth of the pairs
_CLUSTERS_PER_ROOT = 0.7  # of the points' number. More cost products, and fewer cost pairs
_MOST_CLUSTERS = 1024  # which keeps the table of heights to 4 KB for each cell
_LAYOUT_TIME = 5e6  # beside the work on each point
_SORTING_TIME = 600  # to put one point into its cell
_PACKING_PASSES = 4  # over its features
_VISIT_COST = 1.4  # of a pair in a cell, over that on a plain tile
_CELL_HIT_TIME = 20  # to list a point by the tile's own bounds
_COLD_REFINING = 2  # times as long, where few queries share a cell's scattered whole rows
_FIRST_HITS = 120  # points that pass at home before the limit has fallen

_OUTLINE_TIME = 3e5  # beside the work on its rows
_OUTLINE_ROW_TIME = 600  # beside the work on its features
SPECTRUM_ROWS = 3072  # at most
_ROWS_PER_DIRECTION = 24  # with fewer, the directions fit the sample better than the points
_SPECTRUM_PASSES = 5  # two for each power iteration, and one to judge the directions
_EIGEN_TIME = 2  # over the cube of the directions
_SPECTRUM_TIME = 2e6  # beside its products

COMMON_SHARE = 1 / 16  # of the points. A column that more of them store is quicker added as vectors
_LIST_TIME = 0.5  # to add one cell of a posting list
_SCAN_TIME = 0.15  # to test one total
_MERGE_TIME = 300  # of one exact distance between short sparse rows
_LISTING_TIME = 20  # to prepare one stored cell
_DENSE_TIME = 2.5  # to make one value dense, and to pack it


def total(facts: Facts, route: Route) -> float:
    preparing = 0.0 if route == facts.ready else preparation(facts, route)
    return preparing + facts.history.n_passes * _query_time(facts, route)


def preparation(facts: Facts, route: Route) -> float:
    if route.plan is Plan.TREE:
        return facts.n_points * _SPLIT_TIME * math.log2(1 + facts.n_points / _LEAF)
    if route.plan is Plan.BYTES:
        return facts.n_points * facts.width / _PACK_RATE
    encoding = facts.n_points * _encoding_time(facts, route)
    return encoding + (_clustering_time(facts, route) if route.plan is Plan.CELLS else 0)


def _query_time(facts: Facts, route: Route) -> float:
    match route.plan:
        case Plan.TREE:
            return _walk_time(facts)
        case Plan.BYTES:
            tiles = facts.n_points * (_TEST_TIME + facts.width / _BYTE_RATE)
            return tiles + (_n_kept(facts) + _n_drifting(facts)) * _HEAP_TIME
        case Plan.PAIRS:
            return _pairs_time(facts, route)
        case Plan.CELLS:
            return _tour_time(facts, route)
    return _filter_time(facts, route) - max(_saved_by_a_guess(facts, route), 0)


def _encoding_time(facts: Facts, route: Route) -> float:
    """Of one row."""
    projecting = facts.width * route.projected / _FLOAT_RATE
    return projecting + (facts.width + route.projected) / _ENCODE_RATE


def _query_encoding_time(facts: Facts, route: Route) -> float:
    """A query has fine codes beside its coarse ones."""
    return _encoding_time(facts, route) + facts.width / _ENCODE_RATE


def _refine_time(facts: Facts) -> float:
    return _REFINE_TIME + facts.width / _REFINE_RATE


def _exact_time(facts: Facts) -> float:
    return _KEEPING_TIME + facts.width / _EXACT_RATE


def _n_kept(facts: Facts) -> float:
    """A scan meets the near points late, and keeps many others meanwhile."""
    if not facts.is_counted:
        return facts.n_results
    return facts.n_results * (1 + math.log(max(facts.n_points / facts.n_results, 1)))


def _n_drifting(facts: Facts) -> float:
    """In sorted rows, each point on the way to a query is nearer than all before it."""
    return facts.drift**2 * facts.n_points / 2 if facts.is_counted else 0


# The filters


def _tile_time(facts: Facts, route: Route) -> float:
    """For all the points."""
    return facts.n_points * (_TEST_TIME + (route.projected or facts.width) / _CODE_RATE)


def _n_survivors(facts: Facts, route: Route, n_kept: float) -> float:
    """Of the tile, if the limit lets so many points in as it falls."""
    exponent = facts.exponents[route.projected] if route.projected else 1.0
    share = min(facts.n_results / facts.n_points, 1)
    # The limit starts loose. Through a projection, that lets fewer more pass than are kept.
    early = min(1 / max(1 - exponent, _TINY), (n_kept / facts.n_results) ** exponent)
    return facts.n_points * min(early * share**exponent, 1)


def _hits_time(facts: Facts, route: Route, n_kept: float) -> float:
    return _n_survivors(facts, route, n_kept) * _refine_time(facts) + n_kept * _KEEPING_TIME


def _n_blurred(facts: Facts) -> float:
    return facts.n_points * facts.prospects.blurred if facts.prospects else 0


def _settling_time(facts: Facts) -> float:
    by_floats = facts.n_points * 2 * facts.width / _FLOAT_RATE
    blurred = min(_n_blurred(facts) * _exact_time(facts), by_floats)
    return facts.n_results * _exact_time(facts) + blurred


def _filter_time(facts: Facts, route: Route) -> float:
    bounding = _tile_time(facts, route) + _hits_time(facts, route, _n_kept(facts))
    bounding += _n_drifting(facts) * (_refine_time(facts) + _KEEPING_TIME)
    return _query_encoding_time(facts, route) + bounding + _settling_time(facts)


def guess_sample(n_points: int) -> int:
    return ceil_div(n_points, _GUESS_STRIDE)


def guess_rank(k: int, share: float = 1 / _GUESS_STRIDE) -> int:
    """In this share of the points: of a distance that nearly surely holds k of them all."""
    expected = k * share
    return math.ceil(expected + _GUESS_DEVIATIONS * math.sqrt(expected) + 1)


def is_worth_guessing(facts: Facts, route: Route, n_queries: int) -> bool:
    return n_queries * _saved_by_a_guess(facts, route) > _GUESS_TIME


def _saved_by_a_guess(facts: Facts, route: Route) -> float:
    """For one query. It may be negative."""
    rank = guess_rank(facts.n_results)
    n_sampled = guess_sample(facts.n_points)
    if not facts.is_counted or rank >= min(n_sampled, facts.n_results):
        return 0
    n_kept = _n_kept(facts._replace(n_points=_GUESS_STRIDE * rank))
    saving = _hits_time(facts, route, _n_kept(facts)) - _hits_time(facts, route, n_kept)
    in_sample = Facts(facts.metric, n_sampled, facts.width, rank, facts.history)
    return saving - _filter_time(in_sample, Route(Plan.INT8_FILTER))


def block_count(n_points: int, width: int) -> int:
    """Of a search that meets each pair once."""
    wanted = min(_FEWEST_BLOCKS, ceil_div(n_points, _LEAST_BLOCK))
    return max(wanted, ceil_div(n_points, sizes.int8_batch(width)))


def _pairs_time(facts: Facts, route: Route) -> float:
    n_blocks = block_count(facts.n_points, facts.width)
    tiles = _PAIR_COST * _tile_time(facts, route) * (1 + 1 / n_blocks) / 2
    rank = min(guess_rank(facts.n_results, 1 / n_blocks), facts.n_results)
    in_block = facts._replace(n_points=ceil_div(facts.n_points, n_blocks), n_results=rank)
    n_kept = _n_kept(facts._replace(n_points=n_blocks * rank))
    hits = _hits_time(in_block, route, _n_kept(in_block))
    hits += _hits_time(facts, route, n_kept) * _WANTED_BY_EITHER
    # Each is evaluated at once, and so are the points that the codes cannot tell from it.
    settling = _settling_time(facts) * n_kept / facts.n_results * _WANTED_BY_EITHER
    calls = n_blocks * (n_blocks + _CALLS_PER_BLOCK) * _CALL_TIME / facts.n_points
    return _query_encoding_time(facts, route) + tiles + hits + settling + calls


# The cells


def cluster_count(n_points: int) -> int:
    return min(math.ceil(_CLUSTERS_PER_ROOT * math.sqrt(n_points)), _MOST_CLUSTERS)


def _centres_time(facts: Facts, route: Route) -> float:
    """For one row's products with them."""
    width = max(route.projected or facts.width, LEAST_WIDTH)
    return cluster_count(facts.n_points) * width / _FLOAT_RATE


def _clustering_time(facts: Facts, route: Route) -> float:
    n_sampled = K_MEANS_ROUNDS * SAMPLED_PER_CLUSTER * cluster_count(facts.n_points)
    products = (2 * facts.n_points + n_sampled) * _centres_time(facts, route)
    packing = _SORTING_TIME + _PACKING_PASSES * (route.projected or facts.width) / _ENCODE_RATE
    return _LAYOUT_TIME + products + facts.n_points * packing


def _tour_time(facts: Facts, route: Route) -> float:
    if trial := facts.trials.get(Plan.CELLS):
        visited, evaluated = trial
    else:
        assert facts.prospects
        toured = min(facts.prospects.toured + 1 / cluster_count(facts.n_points), 1)
        visited = facts.n_points * toured
        evaluated = facts.n_results + facts.n_points * facts.prospects.blurred_in_cells
    placing = _encoding_time(facts, route) + _centres_time(facts, route)
    share = visited / facts.n_points
    tiles = _VISIT_COST * share * _tile_time(facts, route)
    # The nearest come first, and the more surely the fewer are visited.
    n_early = max(facts.n_points // cluster_count(facts.n_points), int(share * visited))
    n_kept = _n_kept(facts._replace(n_points=n_early)) + _FIRST_HITS
    hits = n_kept * (1 + share) * _CELL_HIT_TIME
    if route.projected:
        n_refined = _n_survivors(facts, route, facts.n_results) + n_kept
        hits += n_refined * _refine_time(facts) * (1 if facts.is_self else _COLD_REFINING)
        evaluated = max(evaluated, _n_blurred(facts))
    return (1 if facts.is_self else 2) * placing + tiles + hits + evaluated * _exact_time(facts)


# The tree


def _walk_time(facts: Facts) -> float:
    if trial := facts.trials.get(Plan.TREE):
        visited, evaluated = trial
    else:
        visited = _UNDERCOUNT * facts.n_boxed
        evaluated = facts.n_boxed if facts.width > TREE_FEATURES else 0
    evaluating = evaluated * (_REFINE_TIME + facts.width / _EXACT_RATE)
    return _LEAF_TIME * visited + evaluating + 2 * facts.n_results * _KEEPING_TIME


def points_boxed(facts: Facts, spreads: ndarray) -> float:
    """The tree cuts the widest features into equal boxes. A query visits those that its ball meets.

    The features that are never cut make the ball larger: they are why width can defeat a tree.
    """
    ranges = _RANGE * np.sort(spreads[spreads > 0])[::-1]
    if not len(ranges):
        return facts.n_points
    ranges /= ranges[0]
    n_boxes = max(facts.n_points / max(_LEAF, facts.n_results), 1)
    logs = np.log(np.maximum(ranges[:TREE_FEATURES], _TINY))
    sides = np.exp((np.cumsum(logs) - math.log(n_boxes)) / np.arange(1, len(logs) + 1))
    n_cut = max(int(np.count_nonzero(ranges[:TREE_FEATURES] > sides)), 1)
    side = sides[n_cut - 1]
    uncut = ranges[n_cut:] / _RANGE
    fullness = min(facts.n_results / _LEAF, 1) ** (1 / n_cut)
    radius = math.sqrt(n_cut * (fullness * side / 4) ** 2 + 2 * float(uncut @ uncut))
    if facts.metric.power == 1:
        radius = max(radius, float(uncut.sum()))
    reach = side + 2 * radius / n_cut**_ROUNDNESS
    return facts.n_points * float(np.prod(np.minimum(reach / ranges[:n_cut], 1)))


# Finding out


def rows_outlined(width: int, time: float) -> int:
    """So many can be sampled for an outline in this time."""
    if not time > _OUTLINE_TIME:
        return 0
    return int((time - _OUTLINE_TIME) / (_OUTLINE_ROW_TIME + 3 * width / _ENCODE_RATE))


def spectrum_rows(n_points: int, n_directions: int) -> int:
    """That are sampled: many more than the directions, yet a small part of the work on all."""
    return min(max(_ROWS_PER_DIRECTION * n_directions, n_points // 8), SPECTRUM_ROWS)


def spectrum_time(facts: Facts, n_directions: int) -> float:
    n_rows = spectrum_rows(facts.n_points, n_directions)
    n_products = _SPECTRUM_PASSES * n_rows * facts.width * n_directions
    return _SPECTRUM_TIME + n_products / _FLOAT_RATE + _EIGEN_TIME * n_directions**3


# Sparse rows. A share is that of a side's cells which are not 0.


def postings_time(facts: Facts, query_share: float, point_share: float) -> float:
    n_added = facts.width * query_share * min(point_share, 2 * COMMON_SHARE)
    adding = facts.history.n_queries * facts.n_points * (_SCAN_TIME + n_added * _LIST_TIME)
    return listing_time(facts, point_share) + adding


def listing_time(facts: Facts, point_share: float) -> float:
    return facts.n_points * facts.width * point_share * _LISTING_TIME


def wasted_time(facts: Facts, excess: float) -> float:
    """On so many needless evaluations for each query."""
    return facts.history.n_queries * excess * _MERGE_TIME


def widening_time(facts: Facts) -> float:
    """To make both sides dense, and to search them on tiles."""
    n_queries = facts.history.n_queries
    rate = _BIT_RATE if facts.metric.counts_bits else _CODE_RATE
    tiles = n_queries * facts.n_points * (_TEST_TIME + facts.width / rate)
    return (facts.n_points + n_queries) * facts.width * _DENSE_TIME + tiles
