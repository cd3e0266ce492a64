"""Bounds euclidean lengths or inner products at the speed of bytes, from 8-bit codes."""

from functools import partial

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros
from fastcls._runtime.pool import blocks, parallel_map
from fastcls._search import sizes
from fastcls._search.filters import codes
from fastcls._search.filters.candidates import Candidates
from fastcls._search.filters.chain import Filter
from fastcls._search.filters.projection import Projection
from fastcls._search.kernels.filters.coarse import (
    CoarsePoints,
    CoarseQueries,
    write_points,
)
from fastcls._search.kernels.filters.fine import FineQueries
from fastcls._search.kernels.filters.int8 import list_points, list_without_tile
from fastcls._search.rows import Rows
from fastcls._simd.codes import STEP

# For so few queries on rows so wide, a whole panel's products cost more than they save.
_FEW_QUERIES = 2
_WIDE = 128


class Int8Filter(Filter):
    """With a projection, the tile takes the short rows, and the whole ones judge its survivors."""

    def __init__(
        self, points: Rows, projection: Projection | None, order: ndarray | None = None
    ) -> None:
        """Spans are of the points in this order."""
        self.ids = np.arange(len(points)) if order is None else order
        self.centre = codes.fine_centre(points) if projection else points.centre  # of fine codes
        self.unit = points.sample.norm
        self.projection = projection
        self.batch_size = sizes.int8_batch(points.width)
        self.tile_width = projection.width if projection else points.width

        n_rows = len(points) + STEP.rows  # the last tile reads on
        self.fine = codes.blank_codes(n_rows, points.width, STEP.a_dtype)
        values = self.fine.values
        if projection:
            values = aligned_zeros((n_rows, projection.width), STEP.a_dtype)
        self.coarse = CoarsePoints(values, *np.zeros((3, n_rows), np.float32))
        spans = blocks(len(points), sizes.encoded_rows(points.width))

        def encode(span: slice) -> None:
            self._encode(points, span if order is None else order[span], span)

        parallel_map(encode, spans, points.threads)

    def _encode(self, points: Rows, part: slice | ndarray, span: slice) -> None:
        coarse = fine = codes.part_of(self.fine, span)
        if self.projection:
            codes.encode_fine(points, part, fine)
            coarse = self.projection.encode(points, part, codes.COARSE_IN_ROWS, STEP.a_dtype)
            self.coarse.values[span] = coarse.values
        else:
            codes.encode(points, part, self.centre, codes.COARSE_IN_ROWS, coarse)
        write_points(coarse, self.unit, points.metric.is_signed, span.start, self.coarse)

    def run(self, queries: ndarray, span: slice, candidates: Candidates, may_give_up: bool) -> int:
        fine = codes.fine_queries(candidates.queries, self.centre)
        panels = None
        if self.projection or len(queries) > _FEW_QUERIES or self.tile_width < _WIDE:
            panels = self.panels(candidates.queries)
        return self.run_encoded(fine, panels, span, candidates, may_give_up)

    def run_encoded(
        self,
        fine: FineQueries,
        panels: CoarseQueries | None,
        span: slice,
        candidates: Candidates,
        may_give_up: bool,
    ) -> int:
        fine_sides = fine, self.fine, self.ids
        if panels:
            kernel = partial(list_points, panels, self.coarse, *fine_sides, span.start)
        else:
            kernel = partial(list_without_tile, *fine_sides)

        def list_some(start: int, stop: int) -> int:
            end, n_refined = kernel(start, stop, candidates.lists)
            candidates.batch.refined += n_refined
            return end

        return candidates.gather(list_some, span, sizes.INT8_WORK, may_give_up)

    def panels(self, queries: Rows) -> CoarseQueries:
        every = slice(0, len(queries))
        if self.projection:
            coarse = self.projection.encode(queries, every, codes.COARSE_IN_PANELS, np.int16)
        else:
            coarse = codes.blank_codes(len(queries), queries.width, np.int16)
            codes.encode(queries, every, self.centre, codes.COARSE_IN_PANELS, coarse)
        return codes.as_panels(coarse, self.tile_width, self.unit, queries.metric.is_signed)
