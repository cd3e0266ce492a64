"""Bounds the distances between float rows at the speed of bytes, from 8-bit copies of them."""

import numpy as np
from numpy import ndarray

from fastcls._kernels.int8_filter import Rounding, list_points, quantize
from fastcls._ops.arrays import aligned_zeros, round_up
from fastcls._search.candidates import Candidates
from fastcls._search.driver import segments
from fastcls._search.filters import Filter
from fastcls._search.packing import pack
from fastcls._search.rows import EXACT_COST, Rows
from fastcls._simd.cpu import STEPS

_STEP = STEPS["byte_dot"]
_BATCH_BYTES = 2**18  # of the queries, which stay in the second-level cache while the panels pass
_FEWEST_QUERIES, _MOST_QUERIES = 6, 512


class Int8Filter(Filter):
    def __init__(self, points: Rows) -> None:
        self.centre = points.centre
        self.rounding = Rounding(*np.full((4, round_up(len(points), _STEP.columns)), np.nan))
        row_size = points.width * np.dtype(_STEP.a_dtype).itemsize
        self.batch_size = min(max(_BATCH_BYTES // row_size, _FEWEST_QUERIES), _MOST_QUERIES)

        def encode(rows: slice, codes: ndarray) -> None:
            rounding = Rounding(*(numbers[rows] for numbers in self.rounding))
            self._quantize(points, rows, _STEP.biases[1], codes, rounding)

        self.panels = pack(_STEP, points.values.shape, encode, points.threads)

    def _quantize(self, rows: Rows, part: slice, bias: int, codes: ndarray, out: Rounding) -> None:
        quantize(rows.readable[part], rows.factors(part), self.centre, bias, codes, out)
        out.slacks[:] += rows.slacks(part)

    def run(self, queries: ndarray, span: slice, found: Candidates, may_give_up: bool) -> int:
        n_queries, width = queries.shape
        codes: ndarray = np.zeros((n_queries, round_up(width, _STEP.group)), _STEP.a_dtype)
        rounding = Rounding(*np.empty((4, n_queries)))
        self._quantize(found.queries, slice(None), 0, codes, rounding)
        sides = codes, rounding, self.panels, self.rounding
        sums = aligned_zeros((_STEP.rows, _STEP.columns), np.float64)
        for part in segments(span, queries.shape):
            at = part.start
            while at < part.stop:
                if may_give_up and found.excess * EXACT_COST > at - span.start:
                    return at  # a float tile would have been cheaper than those evaluations
                at = list_points(*sides, at, part.stop, sums, found.lists)
                found.make_room(_STEP.columns)
        return span.stop
