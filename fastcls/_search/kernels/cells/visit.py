"""Takes a batch of queries on a tour of the cells. docs/exactness.md has the proof.

In each cell, those queries that its plane cannot rule out meet its points on the 8-bit tile. Both
sides are rounded about the cell's own centre, so the tile's bounds are tight.
"""

import math
from typing import Any, NamedTuple

from numpy import float32, int32, ndarray, uint64

from fastcls._runtime.jit import inline, jit
from fastcls._search.kernels.cells.planes import MARGIN, Guests, Planes
from fastcls._search.kernels.cells.rounding import find_scale, round_row
from fastcls._search.kernels.filters.codes import CodeRange, Codes
from fastcls._search.kernels.filters.fine import refine
from fastcls._search.kernels.shortlist import Shortlists, admit, has_room
from fastcls._simd.codes import STEP, code_tile
from fastcls._simd.cpu import PANEL
from fastcls._simd.memory import load, stack_array, store
from fastcls._simd.vector import first_lanes, multiply_add, pop_lane, true_lanes, zeros

CELL = 2 * PANEL  # points
_ROWS = STEP.rows
_COLUMNS = STEP.columns
_LANES = STEP.lanes
_LEAST_SIZE = _ROWS * _LANES
_SET_SIZE = 63
_TILE_SUMS = _ROWS * CELL


class Cells(NamedTuple):
    """A cluster's cells follow each other, from the outermost in. Lengths are in `unit`."""

    unit: float
    centres: ndarray  # of the clusters
    clusters: ndarray  # of the cells
    sizes: ndarray
    ids: ndarray  # (cells, CELL), like the next three
    scales: ndarray
    squares: ndarray  # NaN where there is no point
    slacks: ndarray
    greatest_slacks: ndarray
    panels: ndarray  # (cells, panels, steps, columns × group)
    offsets: ndarray


class Visitors(NamedTuple):
    """The queries, and the room that their visits take."""

    places: ndarray
    slacks: ndarray
    homes: ndarray
    code_range: CodeRange
    codes: Codes  # about the centre that is being visited
    needs: ndarray  # the least height at which a point of that cluster may be within reach
    chosen: ndarray  # the numbers of those that visit it, with a tile's rows to spare


@inline
def _call(
    guests: Guests, cluster: int, gaps: ndarray, visitors: Visitors, limits: ndarray, unit: float
) -> int:
    """Choose all of a cluster's guests, and note the height that each needs. Returns how many."""
    entries = guests.entries[cluster, : guests.counts[cluster]]
    for at in range(len(entries)):
        i = entries[at].query
        reach = (limits[i] * (1 / unit) + visitors.slacks[i]) * (1 + MARGIN)
        visitors.needs[i] = entries[at].advance - reach * gaps[visitors.homes[i]]
        visitors.chosen[at] = i
    return len(entries)


@inline
def _narrow(visitors: Visitors, n_chosen: int, heights: ndarray) -> int:
    """Keep those that may want a point below these heights. Returns how many."""
    chosen = visitors.chosen
    n_kept = 0
    for first in range(0, n_chosen, _SET_SIZE):
        kept = 0
        for at in range(min(_SET_SIZE, n_chosen - first)):
            i = chosen[uint64(first + at)]
            kept |= int(visitors.needs[i] <= heights[visitors.homes[i]]) << at
        while kept:
            at, kept = pop_lane(kept)
            chosen[uint64(n_kept)] = chosen[uint64(first + at)]
            n_kept += 1
    return n_kept


@inline
def _round(visitors: Visitors, n_chosen: int, centre: ndarray) -> None:
    """In two loops, so that the processor works on several rows at once."""
    codes = visitors.codes
    limits = visitors.code_range
    for i in visitors.chosen[:n_chosen]:
        codes.scales[i] = find_scale(visitors.places[i], centre, limits)
    for i in visitors.chosen[:n_chosen]:
        round_row(visitors.places[i], visitors.slacks[i], centre, limits.bias, codes, i)


@inline
def _within_reach(
    cells: Cells, cell: Any, dots: ndarray, codes: Codes, some: ndarray, limits: ndarray
) -> int:
    """The set of a tile's rows that may want a point: a quicker form of the test in `_list`."""
    least = stack_array(_LEAST_SIZE, float32)
    factors = stack_array(_ROWS, float32)
    for row in range(_ROWS):
        factors[row] = -2 * codes.scales[some[row]]
        store(least, row * _LANES, zeros(_LANES, float32) + math.inf)
    for first in range(0, cells.sizes[cell], _LANES):
        scales = load(cells.scales[cell], first, _LANES, float32)
        squares = load(cells.squares[cell], first, _LANES, float32)
        for row in range(_ROWS):
            products = scales * load(dots, row * CELL + first, _LANES, float32)
            partial = multiply_add(products, factors[row], squares)
            so_far = load(least, row * _LANES, _LANES, float32)
            store(least, row * _LANES, min(partial, so_far))  # which passes over NaN
    rows = 0
    for row in range(_ROWS):
        i = some[row]
        reach = limits[i] * (1 / cells.unit) + codes.slacks[i] + cells.greatest_slacks[cell]
        most = reach * reach - codes.squares[i]
        rows |= int(true_lanes(load(least, row * _LANES, _LANES, float32) <= most) != 0) << row
    return rows


@inline
def _list(
    cells: Cells, cell: Any, dots: ndarray, codes: Codes, i: Any, whole: Any, lists: Shortlists
) -> None:
    """The points of a cell that query i may want, given the products of their codes."""
    rounded_squares = stack_array(PANEL, float32)
    for first in range(0, cells.sizes[cell], PANEL):
        reach = load(cells.slacks[cell], first, PANEL, float32)
        reach += lists.limits[i] * (1 / cells.unit) + codes.slacks[i]
        products = load(cells.scales[cell], first, PANEL, float32) * load(
            dots, first, PANEL, float32
        )
        both = load(cells.squares[cell], first, PANEL, float32) + codes.squares[i]
        squares = multiply_add(products, -2 * codes.scales[i], both)
        store(rounded_squares, 0, squares)
        wanted = true_lanes(squares <= reach * reach)
        while wanted:
            lane, wanted = pop_lane(wanted)
            at = uint64(first + lane)
            point = uint64(cells.ids[cell, at])
            if whole is None:
                length = math.sqrt(max(rounded_squares[uint64(lane)], float32(0)))
                slack = codes.slacks[i] + cells.slacks[cell, at]
                admit(lists, i, point, (length - slack) * cells.unit, (length + slack) * cells.unit)
            else:
                refine(whole[0], i, whole[1], point, point, lists)


@inline
def _meet(
    cells: Cells, cell: Any, visitors: Visitors, n_chosen: int, whole: Any, lists: Shortlists
) -> bool:
    """Returns whether each of the chosen still has room for another cell."""
    dots = stack_array(_TILE_SUMS, int32)
    all_have_room = True
    for top in range(0, n_chosen, _ROWS):
        some = visitors.chosen[top:]
        for p in range((cells.sizes[cell] + _COLUMNS - 1) // _COLUMNS):
            panel = cells.panels[cell, p]
            offsets = cells.offsets[cell, p]
            code_tile(visitors.codes.values, some, panel, offsets, dots[p * _COLUMNS :], CELL)
        rows = _within_reach(cells, cell, dots, visitors.codes, some, lists.limits)
        rows &= first_lanes(min(_ROWS, n_chosen - top))
        while rows:
            row, rows = pop_lane(rows)
            _list(cells, cell, dots[row * CELL :], visitors.codes, some[row], whole, lists)
            all_have_room &= has_room(lists, some[row], CELL)
    return all_have_room


@jit
def visit(
    cells: Cells,
    planes: Planes,
    tour: ndarray,
    guests: Guests,
    visitors: Visitors,
    whole: Any,
    most_pairs: int,
    lists: Shortlists,
) -> tuple[int, int]:
    """List the points of these cells for their clusters' guests.

    `whole` is None or, if the places are of a projection, the fine queries and points.
    Ends early if a list is crowded, or after so many pairs. Returns the cells done, and the pairs.
    """
    n_pairs = 0
    n_chosen = 0
    for at in range(len(tour)):
        cell = uint64(tour[at])
        cluster = cells.clusters[cell]
        is_new = at == 0 or cluster != cells.clusters[tour[at - 1]]
        if is_new:
            gaps = planes.gaps[cluster]
            n_chosen = _call(guests, cluster, gaps, visitors, lists.limits, cells.unit)
        n_chosen = _narrow(visitors, n_chosen, planes.heights[cell])
        if is_new:
            _round(visitors, n_chosen, cells.centres[cluster])
        n_pairs += n_chosen * cells.sizes[cell]
        if not _meet(cells, cell, visitors, n_chosen, whole, lists) or n_pairs > most_pairs:
            return at + 1, n_pairs
    return len(tour), n_pairs
