"""Rows of 8-bit integers, laid out for the byte tiles."""

import numpy as np
from numpy import ndarray

from fastcls._kernels.bytes import encode
from fastcls._ops.arrays import empty_panels, frozen, interleave, round_up
from fastcls._runtime.pool import blocks, parallel_map
from fastcls._simd.cpu import STEPS


class PackedBytes:
    """Points as the panels of a tile, and each one's term of the distance."""

    may_cancel, tolerance, floor = False, 0.0, -1.0  # every distance is exact

    def __init__(self, points: ndarray, metric: str, dtype: type, threads: int) -> None:
        self.step_name = "byte_l1" if metric == "manhattan" else "byte_dot"
        self.step, self.dtype = STEPS[self.step_name], dtype
        columns = self.step.columns
        self.panels = empty_panels(points, self.step)
        self.terms = np.empty(len(self.panels) * columns)

        def pack(span: slice) -> None:
            rows = slice(span.start * columns, span.stop * columns)
            codes, self.terms[rows] = self._encode(points[rows], columns, side=1)
            interleave(codes, self.step, self.panels[span])

        parallel_map(pack, blocks(len(self.panels), 2**19 // self.panels[0].nbytes), threads)

    def encode_queries(self, queries: ndarray) -> tuple[ndarray, ndarray]:
        return self._encode(queries, 1, side=0)

    def _encode(self, rows: ndarray, multiple: int, side: int) -> tuple[ndarray, ndarray]:
        bias, other_bias = self.step.biases[side], self.step.biases[1 - side]
        shape = round_up(len(rows), multiple), round_up(rows.shape[1], self.step.group)
        codes: ndarray = np.full(shape, bias, (self.step.a_dtype, self.step.b_dtype)[side])
        terms, centre = np.zeros(len(codes)), 128 * (self.dtype is np.uint8)
        encode(frozen(rows, self.dtype).view(np.uint8), centre, bias, other_bias, codes, terms)
        return codes, terms * (self.step_name == "byte_dot")
