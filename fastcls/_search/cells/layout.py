"""Cuts the clusters into cells, and packs and measures each cell.

A cell's points lie on one side of their cluster, and so well below most of its planes.
"""

from itertools import pairwise

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, ceil_div, frozen
from fastcls._runtime.pool import blocks, parallel_map
from fastcls._search.cells.centres import Centres
from fastcls._search.cells.space import Places, Space
from fastcls._search.filters import codes
from fastcls._search.kernels.cells.planes import Planes, measure
from fastcls._search.kernels.cells.rounding import round_rows
from fastcls._search.kernels.cells.visit import CELL, WARD_CELLS, Cells
from fastcls._search.kernels.filters.coarse import interleave
from fastcls._search.kernels.tree_growth import CUT, split
from fastcls._search.sample import draw

_NEIGHBORS = 32  # the nearest centres, along the directions to which a cluster is cut
_MOST_TASKS = 4  # times a usual task's rows, in one that keeps a cluster whole
_UNDERFLOW = 1e-30  # far more than float32 can lose in a product


def lay_out(
    space: Space, centres: Centres, order: ndarray, counts: ndarray
) -> tuple[Cells, Planes]:
    """`order` has the points by cluster, and `counts` how many each cluster has."""
    clusters, sizes = _cut(counts, CELL)
    starts = _starts(sizes)
    cells = _blank_cells(space, centres, np.bincount(clusters, minlength=len(counts)))
    gaps = centres.gaps()
    heights = np.zeros((len(centres), len(clusters) + WARD_CELLS), np.float32)

    def fill(span: slice) -> None:
        ids = order[starts[span.start] : starts[span.stop]]
        places = space.of_points(ids)
        products, _ = centres.products(places.values)
        members = _share_out(products, clusters[span], sizes[span], gaps)
        cells.ids[span] = ids[members]
        places = places.take(members.ravel())
        heights[:, span] = _heights(places, products, members, clusters[span], centres, gaps).T
        _pack(places, clusters[span], sizes[span], cells, span)

    parallel_map(fill, _tasks(clusters, centres.task_rows), space.points.threads)
    cells.greatest_slacks[:] = np.maximum.reduceat(cells.slacks.ravel(), CELL * cells.starts[:-1])
    highest = np.full_like(gaps, np.nan)
    filled, firsts = np.unique(clusters, return_index=True)
    highest[:, filled] = np.maximum.reduceat(heights[:, : len(clusters)], firsts, axis=1)
    return cells, Planes(gaps, heights, highest)


def _tasks(clusters: ndarray, task_rows: int) -> list[slice]:
    """Spans of the cells, which part a cluster only if it is vast."""
    size = ceil_div(task_rows, CELL)
    firsts = np.unique(np.searchsorted(clusters, clusters[::size]))
    return [
        slice(start + part.start, start + part.stop)
        for start, stop in pairwise([*firsts, len(clusters)])
        for part in blocks(stop - start, _MOST_TASKS * size)
    ]


def _cut(counts: ndarray, most: int) -> tuple[ndarray, ndarray]:
    """Cut some groups into parts, of which a group's last may be short: their groups and sizes."""
    n_parts = (counts + most - 1) // most
    groups = np.repeat(np.arange(len(counts)), n_parts)
    ranks = np.arange(len(groups)) - _starts(n_parts)[groups]
    return groups, np.minimum(counts[groups] - most * ranks, most)


def _starts(sizes: ndarray) -> ndarray:
    return np.concatenate([[0], np.cumsum(sizes)])


def _blank_cells(space: Space, centres: Centres, counts: ndarray) -> Cells:
    """So many for each cluster."""
    clusters, sizes = _cut(counts, WARD_CELLS)
    n_cells = int(counts.sum())
    scales, squares, slacks = aligned_zeros((3, n_cells, CELL), np.float32)
    panels, offsets = codes.blank_panels(n_cells, space.n_features)
    return Cells(
        unit=space.unit,
        centres=centres.values,
        clusters=clusters,
        starts=_starts(sizes),
        greatest_slacks=np.empty(len(clusters), np.float32),
        ids=np.empty((n_cells, CELL), np.int64),
        scales=scales,
        squares=squares,
        slacks=slacks,
        panels=panels,
        offsets=offsets,
    )


def _share_out(products: ndarray, clusters: ndarray, sizes: ndarray, gaps: ndarray) -> ndarray:
    """The members of some cells, among their points. A cell that is not full repeats its last."""
    starts = _starts(sizes)
    order = np.empty(len(products), np.int64)
    present, firsts = np.unique(clusters, return_index=True)
    for cluster, start, stop in zip(present, starts[firsts], [*starts[firsts[1:]], len(order)]):
        order[start:stop] = start + _as_in_a_tree(products[start:stop], cluster, gaps[cluster])
    return order[np.minimum(starts[:-1, None] + np.arange(CELL), starts[1:, None] - 1)]


def _as_in_a_tree(products: ndarray, cluster: int, gaps: ndarray) -> ndarray:
    """The order of a k-d tree whose features are how far the points go towards other centres."""
    near = np.argsort(gaps)[: min(_NEIGHBORS, np.count_nonzero(gaps > 0))]
    towards = (products.take(near, axis=1) - products[:, [cluster]]) / gaps[near]
    order = np.arange(len(products))
    depth = (ceil_div(len(order), CELL) - 1).bit_length()
    split(frozen(towards), order, np.empty(len(order)), CELL, 0, 1, depth, np.empty(2**depth, CUT))

    # Within a ward they are scattered, or a query would meet nearer and nearer cells.
    full = order[: len(order) // CELL * CELL].reshape(-1, CELL)
    for ward in blocks(len(full), WARD_CELLS):
        count = ward.stop - ward.start
        full[ward] = full[ward][draw(count, count)]
    return order


def _heights(
    places: Places,
    products: ndarray,
    members: ndarray,
    clusters: ndarray,
    centres: Centres,
    gaps: ndarray,
) -> ndarray:
    """(cells, centres), with all that may have been rounded away. The places are the members'."""
    squares = places.squares.reshape(-1, CELL).max(axis=1) + centres.squares[clusters]
    slacks = places.slacks.reshape(-1, CELL).max(axis=1)
    doubts = centres.doubt * squares + _UNDERFLOW, 2 * centres.doubt * centres.half_squares
    heights = np.empty((len(members), products.shape[1]), np.float32)
    measure(products, members, clusters, *doubts, slacks, gaps, heights)
    return heights[:, : len(centres)]


def _pack(places: Places, clusters: ndarray, sizes: ndarray, cells: Cells, span: slice) -> None:
    rounded = codes.blank_codes(len(places.values), places.values.shape[1], np.int16)
    homes = np.repeat(clusters, CELL)
    round_rows(places.values, places.slacks, cells.centres, homes, codes.COARSE_IN_PANELS, rounded)
    interleave(rounded.values, cells.panels[span], cells.offsets[span])
    is_point = np.arange(CELL) < sizes[:, None]
    cells.scales[span] = rounded.scales.reshape(-1, CELL)
    cells.squares[span] = np.where(is_point, rounded.squares.reshape(-1, CELL), np.nan)
    cells.slacks[span] = rounded.slacks.reshape(-1, CELL)
