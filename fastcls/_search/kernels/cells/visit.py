"""Takes a batch of queries on a tour of the cells. docs/exactness.md has the proof.

Queries that want much the same cells meet their points together, on the 8-bit tile. Both sides are
rounded about the cluster's own centre, so the tile's bounds are tight.
"""

import math
from typing import Any, NamedTuple

from numpy import float32, int32, int64, ndarray, uint64

from fastcls._runtime.jit import inline, jit
from fastcls._search.kernels.cells.planes import MARGIN, Guests, Planes
from fastcls._search.kernels.cells.rounding import find_scale, round_row
from fastcls._search.kernels.filters.codes import CodeRange, Codes
from fastcls._search.kernels.filters.fine import refine
from fastcls._search.kernels.shortlist import Shortlists, admit, has_room
from fastcls._simd.codes import STEP, code_tile
from fastcls._simd.memory import load, stack_array, store
from fastcls._simd.vector import count_lanes, first_lanes, multiply_add, pop_lane, true_lanes, zeros

CELL = STEP.columns  # points, which are one panel
WARD_CELLS = min(32, 512 // CELL)  # so many make a set of lanes, and their points fit a list's room
WARD = WARD_CELLS * CELL
_ROWS = STEP.rows
_LANES = STEP.lanes
_ROW_LANES = _ROWS * _LANES
_WARD_DOTS = _ROWS * WARD
_SET_SIZES = WARD_CELLS + 1


class Cells(NamedTuple):
    """A cluster is some wards, and a ward is the cells that are visited in one go."""

    unit: float  # of all lengths
    centres: ndarray  # of the clusters
    clusters: ndarray  # of the wards
    starts: ndarray  # each ward's first cell, and the end of the last
    greatest_slacks: ndarray  # of the wards
    ids: ndarray  # (cells, CELL), like the next three
    scales: ndarray
    squares: ndarray  # NaN where there is no point
    slacks: ndarray
    panels: ndarray
    offsets: ndarray


class Visitors(NamedTuple):
    """The queries, and the room that their visits take."""

    places: ndarray
    slacks: ndarray
    homes: ndarray
    code_range: CodeRange
    present: ndarray  # the numbers of those that visit a cluster
    codes: Codes  # about its centre
    needs: ndarray  # the least height at which one of its points may be within reach
    wanted: ndarray  # the set of a ward's cells that are so high
    queue: ndarray  # the numbers again, by the sizes of those sets, with a tile's rows to spare


@inline
def _receive(
    cells: Cells, planes: Planes, cluster: int, guests: Guests, visitors: Visitors, limits: ndarray
) -> int:
    """Those guests that still want the cluster, now that limits have fallen. Returns how many."""
    count = 0
    for guest in guests.entries[cluster, : guests.counts[cluster]]:
        i = guest.query
        home = visitors.homes[i]
        reach = (limits[i] * (1 / cells.unit) + visitors.slacks[i]) * (1 + MARGIN)
        visitors.needs[i] = guest.advance - reach * planes.gaps[home, cluster]
        if visitors.needs[i] <= planes.highest[home, cluster]:
            visitors.present[count] = i
            count += 1

    # In two loops, so that the processor works on several rows at once.
    centre = cells.centres[cluster]
    codes = visitors.codes
    code_range = visitors.code_range
    for i in visitors.present[:count]:
        codes.scales[i] = find_scale(visitors.places[i], centre, code_range)
    for i in visitors.present[:count]:
        round_row(visitors.places[i], visitors.slacks[i], centre, code_range.bias, codes, i)
    return count


@inline
def _line_up(visitors: Visitors, n_present: int, heights: ndarray, start: int, stop: int) -> int:
    """Sort by counting those that want any of these cells. Returns how many do.

    Two from one home that want equally many cells want the same ones.
    """
    places = stack_array(_SET_SIZES, int64)
    for size in range(_SET_SIZES):
        places[size] = 0
    for i in visitors.present[:n_present]:
        high = visitors.needs[i] <= load(heights[visitors.homes[i]], start, WARD_CELLS, float32)
        visitors.wanted[i] = true_lanes(high) & first_lanes(stop - start)
        places[uint64(count_lanes(visitors.wanted[i]))] += 1
    n_before = 0
    for size in range(WARD_CELLS, -1, -1):
        places[size], n_before = n_before, n_before + places[size]
    n_wanting = places[0]
    for i in visitors.present[:n_present]:
        own_size = uint64(count_lanes(visitors.wanted[i]))
        visitors.queue[uint64(places[own_size])] = i
        places[own_size] += 1
    return n_wanting


@inline
def _partial_squares(cells: Cells, cell: Any, dots: ndarray, at: int, factor: float) -> Any:
    """Of the rounded lengths from a query to a cell's points, but for the query's own square."""
    first = int64(cell) * CELL
    products = load(cells.scales, first, CELL, float32) * load(dots, at * CELL, CELL, float32)
    return multiply_add(products, factor, load(cells.squares, first, CELL, float32))


@inline
def _greatest_partial(cells: Cells, ward: Any, codes: Codes, i: Any, limits: ndarray) -> float:
    """That a point of the ward may have, if query i is to want it."""
    reach = limits[i] * (1 / cells.unit) + codes.slacks[i] + cells.greatest_slacks[ward]
    return reach * reach - codes.squares[i]


@inline
def _within_reach(
    cells: Cells,
    ward: Any,
    met: ndarray,
    dots: ndarray,
    codes: Codes,
    some: ndarray,
    limits: ndarray,
) -> int:
    """The set of a tile's rows that may want a point. Most want none, so all are tested at once."""
    least = stack_array(_ROW_LANES, float32)
    factors = stack_array(_ROWS, float32)
    for row in range(_ROWS):
        factors[row] = -2 * codes.scales[some[row]]
        store(least, row * _LANES, zeros(_LANES, float32) + math.inf)
    for at in range(len(met)):
        for first in range(0, CELL, _LANES):
            scales = load(cells.scales, int64(met[at]) * CELL + first, _LANES, float32)
            squares = load(cells.squares, int64(met[at]) * CELL + first, _LANES, float32)
            for row in range(_ROWS):
                products = scales * load(dots, (at * _ROWS + row) * CELL + first, _LANES, float32)
                partial = multiply_add(products, factors[row], squares)
                so_far = load(least, row * _LANES, _LANES, float32)
                store(least, row * _LANES, min(partial, so_far))  # which passes over NaN
    rows = 0
    for row in range(_ROWS):
        most = _greatest_partial(cells, ward, codes, some[row], limits)
        rows |= int(true_lanes(load(least, row * _LANES, _LANES, float32) <= most) != 0) << row
    return rows


@inline
def _list(
    cells: Cells, cell: Any, partials: Any, codes: Codes, i: Any, whole: Any, lists: Shortlists
) -> None:
    """The points of a cell that query i may want."""
    reach = load(cells.slacks, int64(cell) * CELL, CELL, float32)
    reach += lists.limits[i] * (1 / cells.unit) + codes.slacks[i]
    squares = partials + codes.squares[i]
    wanted = true_lanes(squares <= reach * reach)
    lengths = stack_array(CELL, float32)
    store(lengths, 0, math.sqrt(max(squares, 0.0)))
    while wanted:
        lane, wanted = pop_lane(wanted)
        at = uint64(lane)
        point = cells.ids[cell, at]
        if whole is None:
            slack = codes.slacks[i] + cells.slacks[cell, at]
            lower = (lengths[at] - slack) * cells.unit
            admit(lists, i, point, lower, (lengths[at] + slack) * cells.unit)
        else:
            refine(whole[0], i, whole[1], point, point, lists)


@inline
def _meet(
    cells: Cells, ward: Any, visitors: Visitors, some: ndarray, whole: Any, lists: Shortlists
) -> tuple[int, bool]:
    """Up to a tile's rows of the queue meet every cell of a ward that one of them wants.

    Returns how many cells that is, and whether each of them has room for another ward.
    """
    codes = visitors.codes
    dots = stack_array(_WARD_DOTS, int32)
    met = stack_array(WARD_CELLS, uint64)
    wanted = 0
    for i in some:
        wanted |= visitors.wanted[i]
    n_met = 0
    while wanted:
        lane, wanted = pop_lane(wanted)
        cell = uint64(cells.starts[ward] + lane)
        out = dots[uint64(n_met * _ROWS * CELL) :]
        code_tile(codes.values, some, cells.panels[cell], cells.offsets[cell], out)
        met[uint64(n_met)] = cell
        n_met += 1

    all_have_room = True
    rows = _within_reach(cells, ward, met[:n_met], dots, codes, some, lists.limits)
    rows &= first_lanes(len(some))
    while rows:
        row, rows = pop_lane(rows)
        i = some[row]
        factor = -2 * codes.scales[i]
        most = _greatest_partial(cells, ward, codes, i, lists.limits)
        near = 0
        for at in range(n_met):
            partials = _partial_squares(cells, met[at], dots, at * _ROWS + row, factor)
            near |= int(true_lanes(partials <= most) != 0) << at
        while near:
            at, near = pop_lane(near)
            partials = _partial_squares(cells, met[at], dots, at * _ROWS + row, factor)
            _list(cells, met[at], partials, codes, i, whole, lists)
        all_have_room &= has_room(lists, i, WARD)
    return n_met, all_have_room


@jit
def visit(
    cells: Cells,
    planes: Planes,
    wards: ndarray,
    guests: Guests,
    visitors: Visitors,
    whole: Any,
    most_pairs: int,
    lists: Shortlists,
) -> tuple[int, int]:
    """List the points of these wards for their clusters' guests.

    `whole` is None or, if the places are of a projection, the fine queries and points.
    Ends early if a list is crowded, or after so many pairs. Returns the wards done, and the pairs.
    """
    n_pairs = 0
    n_present = 0
    for at in range(len(wards)):
        ward = wards[at]
        cluster = cells.clusters[ward]
        if at == 0 or cluster != cells.clusters[wards[at - 1]]:
            n_present = _receive(cells, planes, cluster, guests, visitors, lists.limits)
        start, stop = cells.starts[ward], cells.starts[ward + 1]
        n_wanting = _line_up(visitors, n_present, planes.heights, start, stop)
        all_have_room = True
        for top in range(0, n_wanting, _ROWS):
            some = visitors.queue[top : min(top + _ROWS, n_wanting)]  # the tile reads on
            n_met, have_room = _meet(cells, ward, visitors, some, whole, lists)
            n_pairs += len(some) * n_met * CELL
            all_have_room &= have_room
        if not all_have_room or n_pairs > most_pairs:
            return at + 1, n_pairs
    return len(wards), n_pairs
