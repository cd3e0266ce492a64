"""Bounds on euclidean lengths or inner products, from 8-bit codes. docs/exactness.md has the proof.

A tile of coarse codes, which may be of a projection, rules out most pairs. For each that is left,
one product of fine codes gives the length of the rounded rows, and so a lower and an upper bound.
"""

from typing import Any

from numpy import float32, float64, int32, int64, ndarray, uint64

from fastcls._runtime.jit import inline, jit
from fastcls._search.kernels.filters.coarse import FAR, MARGIN, CoarsePoints, CoarseQueries
from fastcls._search.kernels.filters.codes import Codes
from fastcls._search.kernels.filters.fine import FineQueries, refine
from fastcls._search.kernels.shortlist import ROOM, Shortlists
from fastcls._simd.codes import STEP, code_tile
from fastcls._simd.memory import load, prefetch, stack_array, store
from fastcls._simd.storage import CACHE_LINE
from fastcls._simd.vector import multiply_add, pop_lane, true_lanes, zeros

_ROWS = STEP.rows
_COLUMNS = STEP.columns
# The points that each panel meets in turn. Their fine codes stay in cache, and all may be listed.
BLOCK = min(32, ROOM // _ROWS) * _ROWS
_FIRST_BLOCK = 2 * _ROWS  # the limits are renewed between blocks, and at first they fall fast
_PANELS_TO_PREFETCH = 8  # with fewer, most of the fine codes are never read
_THREE_COLUMNS = 3 * _COLUMNS
_TILE_SIZE = _ROWS * _COLUMNS


@inline
def _query_terms(queries: CoarseQueries, first: int, limits: ndarray) -> tuple[Any, Any, Any]:
    """For a panel: the factors of scale_p·dot and of slack_p in the tile's test, and the rest.

    With R = limit + slack_q, a pair may be wanted if its rounded length is within R + slack_p:

        square_p − slack_p² ≤ 2·scale_q·scale_p·dot + 2·R·slack_p + (R² − square_q)

    An inner product may be wanted if 0 ≤ scale_q·scale_p·dot + slack_p + limit / slack_q.
    """
    limit = load(limits, first, _COLUMNS, float64)  # NaN pads it, and stays
    scales = load(queries.scales, first, _COLUMNS, float64)
    slacks = load(queries.slacks, first, _COLUMNS, float64)
    if queries.is_signed:
        rest = max(-FAR / 2, limit / (slacks * queries.unit))
        return scales, zeros(_COLUMNS, float64) + 1.0, rest
    reach = min(FAR, limit * (1 / queries.unit) + slacks) * (1 + MARGIN)
    return 2 * scales, 2 * reach, reach * reach - load(queries.squares, first, _COLUMNS, float64)


@inline
def _find_hits(
    queries: CoarseQueries,
    p: int,
    limits: ndarray,
    points: CoarsePoints,
    start: int,
    stop: int,
    hit_points: ndarray,
    hit_queries: ndarray,
) -> int:
    """Note each point that a query of panel p may want, with the set of them. Returns how many."""
    narrowed = stack_array(_THREE_COLUMNS, float32)
    sums = stack_array(_TILE_SIZE, int32)
    dot_factors, slack_factors, rests = _query_terms(queries, p * _COLUMNS, limits)
    store(narrowed, 0, dot_factors)
    store(narrowed, _COLUMNS, slack_factors)
    store(narrowed, 2 * _COLUMNS, rests)

    count = uint64(0)  # an unsigned index is not checked for counting from the end
    for top in range(start, stop, _ROWS):
        code_tile(points.values, top, queries.panels[p], queries.offsets[p], sums)
        per_dot = load(narrowed, 0, _COLUMNS, float32)
        per_slack = load(narrowed, _COLUMNS, _COLUMNS, float32)
        rest = load(narrowed, 2 * _COLUMNS, _COLUMNS, float32)
        for i in range(_ROWS):
            j = uint64(top + i)
            dots = points.scales[j] * load(sums, i * _COLUMNS, _COLUMNS, float32)
            allowed = multiply_add(points.slacks[j], per_slack, rest)
            wanted = true_lanes(points.floors[j] <= multiply_add(dots, per_dot, allowed))
            hit_points[count] = j
            hit_queries[count] = wanted
            count += uint64(wanted != 0)  # a branch here would be mispredicted too often
    return int(count)


@inline
def _refine(
    fine: FineQueries, i: Any, points: Codes, j: Any, ids: ndarray, lists: Shortlists
) -> bool:
    """Returns whether the query's list is now short of room."""
    refine(fine, i, points, j, ids[j], lists)
    return lists.counts[i] > lists.entries.shape[1] - BLOCK


@jit
def list_points(
    coarse_queries: CoarseQueries,
    coarse_points: CoarsePoints,
    queries: FineQueries,
    points: Codes,
    ids: ndarray,
    origin: int,
    start: int,
    stop: int,
    lists: Shortlists,
) -> tuple[int, int]:
    """List the points within each query's limit. Each list has room for a block of them.

    `ids` are the points' numbers, in their packed order. The search began at `origin`.
    Returns where it ended, which is early if a list fills, and how many pairs passed the tile.
    """
    hit_points = stack_array(BLOCK, uint64)
    hit_queries = stack_array(BLOCK, int64)
    n_panels = len(coarse_queries.panels)
    n_refined = 0
    is_full = False
    while start < stop and not is_full:
        half_of_those_met = (start - origin) // 2 // _ROWS * _ROWS  # in whole tiles
        height = min(max(half_of_those_met, _FIRST_BLOCK), BLOCK)
        end = min(start + height, stop)
        for p in range(n_panels):
            if n_panels >= _PANELS_TO_PREFETCH:
                _fetch_share(points.values[end : end + height], p, n_panels)
            n_hits = _find_hits(
                coarse_queries, p, lists.limits, coarse_points, start, end, hit_points, hit_queries
            )
            for at in range(n_hits):
                j = hit_points[at]
                wanted = hit_queries[at]
                while wanted and j < uint64(end):  # the last tile may have read on
                    lane, wanted = pop_lane(wanted)
                    i = uint64(p * _COLUMNS + lane)
                    is_full |= _refine(queries, i, points, j, ids, lists)
                    n_refined += 1
        start = end
    return start, n_refined


@jit
def list_without_tile(
    queries: FineQueries, points: Codes, ids: ndarray, start: int, stop: int, lists: Shortlists
) -> tuple[int, int]:
    """The same, by the second stage alone."""
    for j in range(start, stop):
        is_full = False
        for i in range(len(queries.offsets)):
            is_full |= _refine(queries, i, points, j, ids, lists)
        if is_full:
            stop = j + 1
            break
    return stop, (stop - start) * len(queries.offsets)


@inline
def _fetch_share(rows: ndarray, share: int, n_shares: int) -> None:
    size = rows.nbytes // n_shares
    for offset in range(share * size, (share + 1) * size, CACHE_LINE):
        prefetch(rows.ctypes.data + offset)
