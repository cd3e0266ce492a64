"""The products of rows with the clusters' centres, and the bounds that they give.

The points p of a cell in the cluster about c lie below a plane that faces any other centre a:

    p·(a − c) ≤ height[a, cell],   and so   ‖q − p‖ ≥ (q·(a − c) − height[a, cell]) / ‖a − c‖

A query q takes for a its *home*, the nearest centre. Call q·(a − c) its *advance* from c.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32, ndarray, uint64

from fastcls._runtime.jit import inline, jit
from fastcls._simd.cpu import STEPS
from fastcls._simd.memory import load, store
from fastcls._simd.tile import tile
from fastcls._simd.vector import greatest, lane, pop_lane, true_lanes, where, zeros

STEP = STEPS["float32_dot"]
GUEST = np.dtype([("query", np.uint32), ("advance", np.float32)], align=True)
MARGIN = 1e-6  # of a reach, for the roundings of a test in float32
_ROWS = STEP.rows
_COLUMNS = STEP.columns
BLOCK = 4 * _ROWS  # rows that meet each panel while it is in cache


class Planes(NamedTuple):
    """NaN pads the rows of clusters to whole panels."""

    gaps: ndarray  # (clusters, clusters): no less than the distances between the centres
    heights: ndarray  # (homes, cells), with a ward's cells to spare
    highest: ndarray  # (homes, clusters): the greatest among each one's cells


class Guests(NamedTuple):
    """For each cluster, the queries that may want one of its points."""

    counts: ndarray
    entries: ndarray  # (clusters, queries) of GUEST


@inline
def _nearest(products: ndarray, half_squares: ndarray) -> int:
    best = zeros(_COLUMNS, float32) - math.inf
    firsts = zeros(_COLUMNS, float32)
    for first in range(0, len(products), _COLUMNS):
        scores = load(products, first, _COLUMNS, float32)
        scores -= load(half_squares, first, _COLUMNS, float32)
        firsts = where(scores <= best, firsts, float32(first))
        best = max(best, scores)
    column, _ = pop_lane(true_lanes(best == greatest(best)))
    return int(lane(firsts, column)) + column


@jit
def multiply(
    places: ndarray, panels: ndarray, half_squares: ndarray, products: ndarray, homes: ndarray
) -> None:
    """Take each row's product with each centre, and find its home.

    If the products are not wanted, a block's rows are room enough.
    """
    for start in range(0, len(places), BLOCK):
        some = places[start : start + BLOCK]
        out = products[start % len(products) :]
        for p in range(len(panels)):
            ahead = panels[min(p + 1, len(panels) - 1)].ctypes.data
            for top in range(0, len(some), _ROWS):
                rows = some[top : top + _ROWS]
                tile("float32_dot", rows, panels[p], out[top:, p * _COLUMNS :], False, ahead)
        for i in range(len(some)):
            homes[start + i] = _nearest(out[i], half_squares)


@jit
def measure(
    products: ndarray,
    members: ndarray,
    clusters: ndarray,
    cell_doubts: ndarray,
    centre_doubts: ndarray,
    slacks: ndarray,
    gaps: ndarray,
    heights: ndarray,
) -> None:
    """Those of some cells, raised by both doubts and by the slack times the gap."""
    for cell in range(len(members)):
        cluster = clusters[cell]
        for a in range(0, products.shape[1], _COLUMNS):
            height = zeros(_COLUMNS, float32) - math.inf
            for i in members[cell]:
                height = max(height, load(products[i], a, _COLUMNS, float32) - products[i, cluster])
            height += cell_doubts[cell] + load(centre_doubts, a, _COLUMNS, float32)
            height += slacks[cell] * load(gaps[cluster], a, _COLUMNS, float32)
            store(heights[cell], a, height)


@inline
def _add(guests: Guests, cluster: int, i: int, advance: float) -> None:
    guest = guests.entries[uint64(cluster), uint64(guests.counts[uint64(cluster)])]
    guest.query = i
    guest.advance = advance
    guests.counts[uint64(cluster)] += 1


@jit
def invite_home(homes: ndarray, guests: Guests) -> None:
    for i in range(len(homes)):
        _add(guests, homes[i], i, -math.inf)


@jit
def invite_abroad(
    planes: Planes,
    products: ndarray,
    homes: ndarray,
    doubts: ndarray,
    reaches: ndarray,
    guests: Guests,
) -> None:
    """To each other cluster that its highest plane does not put out of reach."""
    for i in range(len(homes)):
        home = homes[i]
        level = products[i, home] - doubts[i]
        reach = reaches[i] * (1 + MARGIN)
        for first in range(0, products.shape[1], _COLUMNS):
            advances = level - load(products[i], first, _COLUMNS, float32)
            above = advances - load(planes.highest[home], first, _COLUMNS, float32)
            gaps = load(planes.gaps[home], first, _COLUMNS, float32)
            within = true_lanes(above <= reach * gaps)
            while within:
                column, within = pop_lane(within)
                if first + column != home:
                    _add(guests, first + column, i, lane(advances, column))
