"""Rows laid out for the float tiles, with what it takes to trust a distance from them."""

from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import round_up
from fastcls._search.kernels.screen import TINY_SQUARE
from fastcls._search.packed.panels import pack
from fastcls._search.rows import Rows
from fastcls._simd.cpu import STEPS

_ALLOWED_ERRORS = {np.float32: 0.99e-4, np.float64: 0.99e-10}  # just within what is promised


class PackedFloats:
    """Points as the panels of a tile, and each one's term of the distance.

    With `expand`, the square is Σx² + Σy² − 2 Σx·y on centred rows: fast, but it may cancel.
    Without, the tile sums differences.
    """

    def __init__(self, points: Rows, part: slice, dtype: Any, expand: bool) -> None:
        form = "dot" if expand else f"l{points.metric.power}"
        self.step_name = f"{dtype.__name__}_{form}"
        self.metric = points.metric
        self.step = STEPS[self.step_name]
        self.may_cancel = expand
        self.centre = points.centre if expand else points.padded(0)

        # Rounding moves a square by less than error × (Σx² + Σy²): see docs/exactness.md.
        tile_error = (self.step.most_steps + 8) * np.finfo(dtype).eps / 2
        float64_error = points.width * 2.0**-56
        error = tile_error + float64_error
        self.tolerance = float(error / _ALLOWED_ERRORS[dtype])
        self.floor = -1.0 if form == "l1" else points.width * float(np.finfo(dtype).tiny)

        shape = points.values[part].shape
        self.terms = np.zeros(round_up(shape[0], self.step.columns))

        def encode(rows: slice, out: ndarray) -> None:
            among_all = slice(part.start + rows.start, part.start + rows.stop)
            self.terms[rows] = self._shift(points, among_all, out)

        self.panels = pack(self.step, shape, encode, points.threads)

    def encode_queries(self, queries: ndarray) -> tuple[ndarray, ndarray]:
        staged: ndarray = np.empty(queries.shape, self.step.a_dtype)
        return staged, self._shift(Rows(queries, self.metric), slice(None), staged)

    def _shift(self, rows: Rows, part: slice, out: ndarray) -> ndarray:
        squares = rows.shifted(part, self.centre, out)
        if self.metric.is_signed:
            return np.sqrt(squares + TINY_SQUARE)
        terms = squares if self.may_cancel else 0.0
        has_direction = rows.factors(part) > 0
        return np.where(has_direction, terms, np.nan)  # a distance from NaN is never trusted
