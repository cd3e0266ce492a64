"""Bounds distances on a float tile: for data that defeats eight bits."""

import math

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, frozen
from fastcls._runtime.once import lazy
from fastcls._search import sizes
from fastcls._search.filters.candidates import Candidates
from fastcls._search.filters.chain import Filter
from fastcls._search.kernels.filters.floats import list_points_kernel, relative_error
from fastcls._search.kernels.shortlist import ROOM
from fastcls._search.packed.panels import pack
from fastcls._search.rows import Rows, tile_type
from fastcls._search.scanners.copies import Copies
from fastcls._simd.cpu import STEPS


class FloatFilter(Filter):
    def __init__(self, points: Rows, order: ndarray | None = None) -> None:
        """Spans are of the points in this order."""
        self.points = points
        self.order = order
        self.batch_size = sizes.float_batch(points.width)

    def run(self, queries: ndarray, span: slice, candidates: Candidates, may_give_up: bool) -> int:
        points = self.points
        k = candidates.batch.k
        dtype = tile_type(Rows(queries, points.metric), points)
        form = "dot" if points.metric.is_signed else f"l{points.metric.power}"
        name = f"{dtype.__name__}_{form}"
        step = STEPS[name]
        list_points = list_points_kernel(name)
        origin = points.padded(0)

        panels = pack(
            step, queries.shape, lambda at, out: candidates.queries.shifted(at, origin, out)
        )
        slacks = np.zeros(len(panels) * step.columns)
        slacks[: len(queries)] = _slacks(candidates.queries, slice(None), name)

        sums = aligned_zeros((step.rows, step.columns), np.float64)
        height = min(ROOM // step.rows, 1 + sizes.FLOAT_BLOCK_VALUES // points.width) * step.rows
        staged = np.empty((height, points.width), dtype)
        for start in range(span.start, span.stop, height):
            part: slice | ndarray = slice(start, min(start + height, span.stop))
            ids = np.arange(start, min(start + height, span.stop))
            if self.order is not None:
                part = ids = self.order[part]
            if k is not None and candidates.excess > 0:
                ids = ids[self._earlier_copies[part] < k]
                part = ids
            if points.values.dtype == dtype and not points.metric.is_angular:
                rows = points.values[part]
            else:
                points.shifted(part, origin, staged)
                rows = staged[: len(ids)]
            candidates.make_room(len(rows))
            point_slacks = _slacks(points, part, name)
            list_points(panels, slacks, frozen(rows), point_slacks, ids, sums, candidates.lists)
        return span.stop

    def warm_up(self) -> None:
        """Make the passes over the points that its first hard search would."""
        _ = self.points.operand, self.points.largest, self._earlier_copies

    @lazy
    def _earlier_copies(self) -> ndarray:
        """After k copies, a row is no one's neighbour."""
        return Copies(self.points.values).ranks()


def _slacks(rows: Rows, part: slice | ndarray, step: str) -> ndarray:
    """Two rows' slacks are added to bound a length, and multiplied to bound an inner product."""
    underflow = math.sqrt(rows.width * float(np.finfo(STEPS[step].total_dtype).tiny))
    if rows.metric.is_signed:
        return math.sqrt(relative_error(step)) * np.sqrt(rows.operand[1][part]) + underflow
    return rows.slacks(part) + underflow
