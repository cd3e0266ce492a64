"""Cuts the clusters into cells, and packs and measures each cell.

The cells of a cluster are shells about its centre. The inner ones lie well below every plane.
"""

from itertools import pairwise

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros
from fastcls._runtime.pool import blocks, parallel_map
from fastcls._search.cells.centres import Centres
from fastcls._search.cells.space import Places, Space
from fastcls._search.filters import codes
from fastcls._search.kernels.cells.planes import Planes, find_extents, measure
from fastcls._search.kernels.cells.rounding import round_rows
from fastcls._search.kernels.cells.visit import CELL, Cells
from fastcls._search.kernels.filters.coarse import interleave
from fastcls._simd.codes import STEP

_UNDERFLOW = 1e-30  # far more than float32 can lose in a product


def lay_out(
    space: Space, centres: Centres, order: ndarray, counts: ndarray
) -> tuple[Cells, Planes]:
    cells = _blank_cells(space, centres, counts)
    starts = np.concatenate([[0], np.cumsum(cells.sizes)])
    gaps = centres.gaps()
    heights = np.full((len(cells.ids), centres.padded_count), -np.inf, np.float32)

    def fill(span: slice) -> None:
        ids = order[starts[span.start] : starts[span.stop]]
        places = space.of_points(ids)
        products, _ = centres.products(places.values)
        clusters = cells.clusters[span]
        members = _share_out(products, clusters, cells.sizes[span], centres, gaps)
        cells.ids[span] = ids[members]
        measure(products, members, clusters, heights[span])
        places = places.take(members.ravel())
        _allow_for_rounding(places, centres, clusters, gaps, heights[span])
        _pack(places, cells, span)

    parallel_map(fill, blocks(len(cells.ids), centres.task_rows // CELL), space.points.threads)
    outermost = np.full_like(gaps, np.nan)
    firsts = np.searchsorted(cells.clusters, np.arange(len(centres) + 1))
    for cluster in np.flatnonzero(counts):
        outwards = heights[firsts[cluster] : firsts[cluster + 1]][::-1]
        for inner, outer in pairwise(outwards):
            np.maximum(inner, outer, out=outer)
        outermost[:, cluster] = outwards[-1, : len(centres)]
    return cells, Planes(gaps, heights, outermost)


def _blank_cells(space: Space, centres: Centres, counts: ndarray) -> Cells:
    n_cells = (counts + CELL - 1) // CELL
    clusters = np.repeat(np.arange(len(counts)), n_cells)
    ranks = np.arange(len(clusters)) - (np.cumsum(n_cells) - n_cells)[clusters]
    sizes = np.minimum(counts[clusters] - CELL * ranks, CELL)
    ids = np.empty((len(clusters), CELL), np.int64)
    scales, squares, slacks = aligned_zeros((3, *ids.shape), np.float32)
    panels, offsets = (
        part.reshape(len(ids), -1, *part.shape[1:])
        for part in codes.blank_panels(ids.size // STEP.columns, space.n_features)
    )
    return Cells(
        unit=space.unit,
        centres=centres.values,
        clusters=clusters,
        sizes=sizes,
        ids=ids,
        scales=scales,
        squares=squares,
        slacks=slacks,
        greatest_slacks=np.empty(len(ids), np.float32),
        panels=panels,
        offsets=offsets,
    )


def _share_out(
    products: ndarray, clusters: ndarray, sizes: ndarray, centres: Centres, gaps: ndarray
) -> ndarray:
    """The members of some cells, among their points. A cell that is not full repeats its last."""
    homes = np.repeat(clusters, sizes)
    extents = np.empty(len(homes), np.float32)
    find_extents(products, homes, centres.half_squares, gaps, extents)
    inwards = np.lexsort((-extents, homes))
    ends = np.cumsum(sizes)[:, None]
    return inwards[np.minimum(ends - sizes[:, None] + np.arange(CELL), ends - 1)]


def _allow_for_rounding(
    places: Places, centres: Centres, clusters: ndarray, gaps: ndarray, heights: ndarray
) -> None:
    squares = places.squares.reshape(-1, CELL).max(axis=1) + centres.squares[clusters]
    slacks = places.slacks.reshape(-1, CELL).max(axis=1)
    doubts = centres.doubt * (squares[:, None] + centres.squares) + _UNDERFLOW
    heights[:, : len(centres)] += doubts + slacks[:, None] * gaps[clusters, : len(centres)]


def _pack(places: Places, cells: Cells, span: slice) -> None:
    rounded = codes.blank_codes(len(places.values), places.values.shape[1], np.int16)
    homes = np.repeat(cells.clusters[span], CELL)
    round_rows(places.values, places.slacks, cells.centres, homes, codes.COARSE_IN_PANELS, rounded)
    panels, offsets = (
        part[span].reshape(-1, *part.shape[2:]) for part in (cells.panels, cells.offsets)
    )
    interleave(rounded.values, panels, offsets)
    is_point = np.arange(CELL) < cells.sizes[span, None]
    cells.scales[span] = rounded.scales.reshape(-1, CELL)
    cells.squares[span] = np.where(is_point, rounded.squares.reshape(-1, CELL), np.nan)
    cells.slacks[span] = rounded.slacks.reshape(-1, CELL)
    cells.greatest_slacks[span] = cells.slacks[span].max(axis=1)
