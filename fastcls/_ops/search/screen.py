"""The search of floats at the speed of bytes: screen in 8 bits, then decide in float64."""

import numpy as np
from numpy import ndarray

from fastcls._kernels.screen import Rounding, quantize, screen
from fastcls._ops.arrays import aligned_zeros, empty_panels, interleave, round_up
from fastcls._ops.rows import EXACT_COST, Rows
from fastcls._ops.search.candidates import Candidates
from fastcls._ops.search.driver import Neighbors, Scanner, segments
from fastcls._ops.search.sieve import SieveScanner
from fastcls._runtime.pool import blocks, parallel_map
from fastcls._simd.cpu import STEPS

_STEP = STEPS["byte_dot"]


class ScreenScanner(Scanner):
    def __init__(self, points: Rows, fallback: SieveScanner) -> None:
        self.points, self.fallback, self.centre = points, fallback, points.centre
        self.panels = empty_panels(points.values, _STEP)
        self.rounding = Rounding(*np.full((4, len(self.panels) * _STEP.columns), np.nan))
        row_size = points.width * np.dtype(_STEP.a_dtype).itemsize
        self.batch_size = min(max(2**18 // row_size, 6), 512)

        def pack(span: slice) -> None:
            part = slice(span.start * _STEP.columns, span.stop * _STEP.columns)
            codes = self._codes(part.stop - part.start, _STEP.b_dtype)
            rounding = Rounding(*(numbers[part] for numbers in self.rounding))
            self._quantize(points, part, _STEP.biases[1], codes, rounding)
            interleave(codes, _STEP, self.panels[span])

        parallel_map(pack, blocks(len(self.panels), 2**19 // self.panels[0].nbytes), points.threads)

    def _codes(self, length: int, dtype: type) -> ndarray:
        return np.zeros((length, round_up(self.points.width, _STEP.group)), dtype)

    def _quantize(self, rows: Rows, part: slice, bias: int, codes: ndarray, out: Rounding) -> None:
        factors = rows.factors(part)
        quantize(rows.readable[part], factors, self.centre, bias, codes, out)
        out.slacks[: len(factors)] += rows.slacks(part)

    def scan(self, queries: ndarray, shard: slice, heaps: Neighbors) -> None:
        found, n = Candidates(queries, self.points, heaps), len(queries)
        codes, rounding = self._codes(n, _STEP.a_dtype), Rounding(*np.empty((4, n)))
        self._quantize(found.queries, slice(None), 0, codes, rounding)
        sides = codes, rounding, self.panels, self.rounding
        sums = aligned_zeros((_STEP.rows, _STEP.columns), np.float64)
        for part in segments(shard, queries):
            at = part.start
            while at < part.stop:
                excess = found.evaluated / n - found.capacity - (at - shard.start) / EXACT_COST
                if excess > 0 and n >= self.fallback.fewest_queries:  # the screen prunes too little
                    return self.fallback.finish(queries, slice(at, shard.stop), found)
                at = screen(*sides, at, part.stop, sums, found.lists)
                found.make_room(_STEP.columns)
        found.settle()
