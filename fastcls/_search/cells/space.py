"""Rows as *places*: in float32, about the points' centre, in a unit near a typical row's length."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import frozen, round_up
from fastcls._runtime.pool import blocks, parallel_map
from fastcls._search import sizes
from fastcls._search.filters import codes
from fastcls._search.filters.projection import Projection
from fastcls._search.kernels.filters.codes import LANES, LEAST_SCALE
from fastcls._search.kernels.filters.projection import FARTHEST, UNDERFLOW
from fastcls._search.kernels.metric import EUCLIDEAN
from fastcls._search.rows import Rows
from fastcls._simd.codes import STEP

_ROUNDING = 2.0**-23  # of a row's norm: twice what float32 moves it by


class Places(NamedTuple):
    """Each row lies within its slack of its values."""

    values: ndarray  # padded to whole vectors
    squares: ndarray
    slacks: ndarray

    def take(self, part: slice | ndarray) -> "Places":
        return Places(frozen(self.values[part]), self.squares[part], self.slacks[part])


class Space:
    def __init__(self, points: Rows) -> None:
        self.points = points
        self.n_features = points.width
        self.unit = 2.0 ** round(math.log2(points.sample.norm))

    def of_points(self, part: slice | ndarray) -> Places:
        return self._places(self.points, part, self.points.centre, self.points.slacks(part))

    def of_queries(self, queries: Rows) -> tuple[Places, Any]:
        """Their places, and what the kernel needs to bound whole rows, if places cannot."""
        every = slice(None)
        return self._places(queries, every, self.points.centre, queries.slacks(every)), None

    def _places(
        self, rows: Rows, part: slice | ndarray, centre: ndarray, slacks: ndarray
    ) -> Places:
        values = np.empty((len(slacks), round_up(self.n_features, LANES)), np.float32)
        squares = rows.shifted(part, centre, values, self.unit)
        is_far = ~((squares <= FARTHEST**2) & (slacks <= FARTHEST * self.unit))  # or NaN
        values[is_far] = 0
        squares[is_far] = 0
        slacks = (np.where(is_far, np.inf, slacks) + LEAST_SCALE) / self.unit + UNDERFLOW
        return Places(frozen(values), squares, slacks + _ROUNDING * np.sqrt(squares))


class ProjectedSpace(Space):
    """Its lengths are only lower bounds, so it also keeps fine codes of the whole points."""

    def __init__(self, points: Rows, projection: Projection) -> None:
        super().__init__(points)
        self.projection = projection
        self.n_features = projection.width
        self.fine = codes.blank_codes(len(points), points.width, STEP.a_dtype)
        values = np.empty((len(points), projection.width), np.float32)
        self._kept = Places(values, *np.empty((2, len(points))))

        def encode(span: slice) -> None:
            codes.encode_fine(points, span, codes.part_of(self.fine, span))
            for kept, new in zip(self._kept, self._projected(points, span)):
                kept[span] = new

        parallel_map(encode, blocks(len(points), sizes.encoded_rows(points.width)), points.threads)

    def of_points(self, part: slice | ndarray) -> Places:
        return self._kept.take(part)

    def of_queries(self, queries: Rows) -> tuple[Places, Any]:
        fine = codes.fine_queries(queries, codes.fine_centre(self.points))
        return self._projected(queries, slice(None)), (fine, self.fine)

    def _projected(self, rows: Rows, part: slice) -> Places:
        short, slacks = self.projection.shorten(rows, part)
        centre = self.projection.short_centre
        return self._places(Rows(short, EUCLIDEAN), slice(None), centre, slacks)
