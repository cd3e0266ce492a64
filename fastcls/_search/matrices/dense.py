"""Distances between dense rows: take the fast form, and evaluate again the entries in doubt."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, ceil_div, round_up
from fastcls._runtime.once import lazy
from fastcls._runtime.pool import blocks, checkpoint, parallel_map
from fastcls._search import sizes
from fastcls._search.costs import LEAST_WIDTH
from fastcls._search.kernels.exact import repair_kernel
from fastcls._search.kernels.matrix import Formula, matrix_kernel
from fastcls._search.packed.bytes import PackedBytes
from fastcls._search.packed.floats import PackedFloats
from fastcls._search.rows import EXACT_COST, Rows, tile_type, widened

_WHOLE_TILES = 192  # a multiple of every tile's columns, and of most tiles' rows
_FEWEST_ROWS = 6  # on either side. With fewer, packing does not pay
_LEAST_WORK = 2**20  # nor with fewer differences


def fill(xs: Rows, ys: Rows, out: ndarray, threads: int) -> float:
    """If `xs` is `ys`, only the upper triangle. Returns the least evaluated entry above 0."""
    height = min(
        _WHOLE_TILES, ceil_div(len(xs), threads), 1 + sizes.MATRIX_BLOCK_VALUES // xs.width
    )
    length = round_up(
        1 + sizes.STRIP_VALUES // max(xs.width, sizes.LEAST_PACKED_WIDTH), _WHOLE_TILES
    )
    least = np.inf
    for columns in blocks(len(ys), length):
        strip = _Strip(xs, ys, columns, out)
        least = min(least, *parallel_map(strip.fill, blocks(len(xs), height), threads))
    return least


class _Strip:
    """Some columns of the matrix, whose rows of Y are packed once for all rows of X."""

    def __init__(self, xs: Rows, ys: Rows, columns: slice, out: ndarray) -> None:
        self.xs = xs
        self.ys = ys
        self.columns = columns
        self.out = out
        self.dtype = tile_type(xs, ys) if out.dtype == np.float32 else np.float64
        self.forms: list[Callable[[], PackedBytes | PackedFloats]] = []
        work = out.size * max(xs.width, LEAST_WIDTH)
        is_small_job = min(out.shape) < _FEWEST_ROWS or work < _LEAST_WORK
        if not is_small_job:  # fastest first; a later form is packed only if it is needed
            first = self._fastest()
            self.forms.append(lambda: first)
            if first.may_cancel and not xs.metric.is_signed:
                self.forms.append(lambda: self._differences)

    def _fastest(self) -> PackedBytes | PackedFloats:
        xs = self.xs
        ys = self.ys
        if xs.metric.is_signed:
            return PackedFloats(ys, self.columns, self.dtype, expand=True)
        if xs.values.itemsize == ys.values.itemsize == 1 and not xs.metric.is_angular:
            if xs.values.dtype != ys.values.dtype:
                return self._differences  # which, unlike the centred form, are exact on integers
            return PackedBytes(ys.values[self.columns], ys.metric, ys.values.dtype.type, ys.threads)
        if xs.metric.power == 1 or xs.width < LEAST_WIDTH:
            return self._differences
        return PackedFloats(ys, self.columns, self.dtype, expand=True)

    @lazy
    def _differences(self) -> PackedFloats:
        return PackedFloats(self.ys, self.columns, self.dtype, expand=False)

    def fill(self, rows: slice) -> float:
        metric = self.xs.metric
        block = self.out[rows]
        skipped = rows.start // _WHOLE_TILES * _WHOLE_TILES if self.xs is self.ys else 0
        size = round_up(
            1 + sizes.MATRIX_CALL_VALUES // max(self.xs.width, sizes.MATRIX_CALL_WIDTH),
            _WHOLE_TILES,
        )
        encoded: dict[Any, tuple[ndarray, ndarray]] = {}
        least = np.inf
        for start in range(max(self.columns.start, skipped), self.columns.stop, size):
            checkpoint()
            stop = min(start + size, self.columns.stop)
            doubts = 1
            if not self.forms:
                block[:, start:stop] = np.nan
            for form in self.forms:
                packed = form()
                if packed not in encoded:
                    encoded[packed] = packed.encode_queries(self.xs.values[rows])
                doubts = self._compute(packed, encoded[packed], start, stop, block)
                if doubts * EXACT_COST < len(block) * (stop - start):
                    break
            if doubts:
                wide = widened(self.xs.values[rows], metric)
                sides = wide.operand, self.ys.operand
                least = min(least, repair_kernel(metric)(*sides, start, stop, block))
        return least

    def _compute(self, packed: Any, encoded: tuple, start: int, stop: int, block: ndarray) -> int:
        step = packed.step
        metric = self.xs.metric
        first = start - self.columns.start
        panels = packed.panels[first // step.columns :][: ceil_div(stop - start, step.columns)]
        weight = -2.0 if packed.step_name.endswith("dot") else 1.0
        if metric.is_signed:
            weight = -1.0
        scale = 1 / (metric.square_scale or 1)
        formula = Formula(weight, scale, metric.takes_root, packed.tolerance, packed.floor)
        sums = aligned_zeros((step.rows, step.columns), np.float64)
        kernel = matrix_kernel(packed.step_name, metric.is_signed)
        return kernel(*encoded, panels, packed.terms[first:], start, formula, sums, block)
