"""A search of the points among themselves, in which each product serves both of its rows."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from numpy import float32, float64, int32, int64, ndarray, uint64

from fastcls._runtime.jit import inline, jit
from fastcls._search.kernels.exact import distance_function, fetch
from fastcls._search.kernels.filters.coarse import FAR, MARGIN, CoarsePoints, CoarseQueries
from fastcls._search.kernels.filters.codes import Codes
from fastcls._search.kernels.filters.fine import FineQueries, square_and_slack
from fastcls._search.kernels.filters.int8 import BLOCK
from fastcls._search.kernels.metric import Metric
from fastcls._search.kernels.sinks import SINKS
from fastcls._simd.codes import STEP, code_tile
from fastcls._simd.memory import load, stack_array, store
from fastcls._simd.vector import multiply_add, pop_lane, true_lanes

_ROWS = STEP.rows
_COLUMNS = STEP.columns
_FOUR_COLUMNS = 4 * _COLUMNS
_TILE_SIZE = _ROWS * _COLUMNS


class Sides(NamedTuple):
    """Some of the rows as queries, and all of them as points."""

    coarse_queries: CoarseQueries
    coarse_points: CoarsePoints
    queries: FineQueries
    points: Codes


@inline
def _find_hits(
    sides: Sides,
    p: int,
    query_limits: ndarray,
    point_reaches: ndarray,
    start: int,
    stop: int,
    hit_points: ndarray,
    hit_queries: ndarray,
) -> int:
    """The test of int8.py, with the greater of the two rows' limits."""
    queries = sides.coarse_queries
    points = sides.coarse_points
    terms = stack_array(_FOUR_COLUMNS, float32)
    sums = stack_array(_TILE_SIZE, int32)
    first = p * _COLUMNS
    limits = load(query_limits, first, _COLUMNS, float64)  # NaN pads it, and stays
    store(terms, 0, min(FAR, limits * (1 / queries.unit)) * (1 + MARGIN))
    store(terms, _COLUMNS, load(queries.slacks, first, _COLUMNS, float64) * (1 + MARGIN))
    store(terms, 2 * _COLUMNS, 2 * load(queries.scales, first, _COLUMNS, float64))
    store(terms, 3 * _COLUMNS, 0.0 - load(queries.squares, first, _COLUMNS, float64))

    count = uint64(0)
    for top in range(start, stop, _ROWS):
        code_tile(points.values, top, queries.panels[p], queries.offsets[p], sums)
        for i in range(_ROWS):
            j = uint64(top + i)
            reach = max(point_reaches[uint64(top + i - start)], load(terms, 0, _COLUMNS, float32))
            reach += load(terms, _COLUMNS, _COLUMNS, float32)
            both = reach + (points.slacks[j] + points.slacks[j])
            allowed = multiply_add(reach, both, load(terms, 3 * _COLUMNS, _COLUMNS, float32))
            dots = points.scales[j] * load(sums, i * _COLUMNS, _COLUMNS, float32)
            allowed = multiply_add(dots, load(terms, 2 * _COLUMNS, _COLUMNS, float32), allowed)
            wanted = true_lanes(points.floors[j] <= allowed)
            hit_points[count] = j
            hit_queries[count] = wanted
            count += uint64(wanted != 0)
    return int(count)


@jit
def find_pairs(
    sides: Sides, query_limits: ndarray, point_limits: ndarray, first: int, out: ndarray
) -> tuple[int, int, int]:
    """Note each pair that either of its rows may want, for the points from `first` on.

    out: (2, pairs), with room for all pairs of a block of points. It ends early if that runs short.
    Returns how many points it met, how many pairs passed the tile, and how many are noted.
    """
    hit_points = stack_array(BLOCK, uint64)
    hit_queries = stack_array(BLOCK, int64)
    point_reaches = stack_array(BLOCK, float32)
    n_met = n_refined = n_noted = 0
    while n_met < len(point_limits) and out.shape[1] - n_noted >= BLOCK * len(
        sides.queries.offsets
    ):
        limits = point_limits[n_met : n_met + BLOCK]
        for at in range(BLOCK):
            limit = limits[at] if at < len(limits) else 0.0
            point_reaches[at] = min(FAR, limit / sides.coarse_queries.unit) * (1 + MARGIN)
        start = first + n_met
        stop = start + len(limits)
        for p in range(len(sides.coarse_queries.panels)):
            n_hits = _find_hits(
                sides, p, query_limits, point_reaches, start, stop, hit_points, hit_queries
            )
            for at in range(n_hits):
                j = hit_points[at]
                wanted = hit_queries[at]
                while wanted and j < uint64(stop):  # the last tile may have read on
                    lane, wanted = pop_lane(wanted)
                    i = uint64(p * _COLUMNS + lane)
                    square, slack = square_and_slack(sides.queries, i, sides.points, j)
                    reach = max(query_limits[i], limits[j - uint64(start)]) + slack
                    if square <= reach * reach:
                        out[0, n_noted] = i
                        out[1, n_noted] = j
                        n_noted += 1
                    n_refined += 1
        n_met += len(limits)
    return n_met, n_refined, n_noted


@cache
def evaluate_kernel(metric: Metric) -> Callable[..., None]:
    distance = distance_function(metric)

    @jit
    def evaluate(queries: Any, own: ndarray, points: Any, theirs: ndarray, out: ndarray) -> None:
        for at in range(len(out)):
            following = min(at + 1, len(out) - 1)
            fetch(queries[0][own[following]])
            fetch(points[0][theirs[following]])
            out[at] = distance(queries, own[at], points, theirs[at])

    return evaluate


@cache
def deliver_kernel(sink_type: type) -> Callable[..., None]:
    put = SINKS[sink_type].put

    @jit
    def deliver(owners: ndarray, points: ndarray, distances: ndarray, sink: Any) -> None:
        for at in range(len(owners)):
            put(sink, owners[at], distances[at], points[at])

    return deliver
