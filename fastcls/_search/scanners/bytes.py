"""The search of 8-bit integers, whose tiles give the exact distances."""

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, ceil_div
from fastcls._search import sizes
from fastcls._search.collectors.base import Batch
from fastcls._search.driver import Scanner, segments
from fastcls._search.kernels.bytes import search_kernel
from fastcls._search.kernels.metric import Metric
from fastcls._search.packed.bytes import PackedBytes


class ByteScanner(Scanner):
    speed = 8

    def __init__(self, points: ndarray, metric: Metric, dtype: type, threads: int) -> None:
        self.packed = PackedBytes(points, metric, dtype, threads)
        self.packed.terms[len(points) :] = np.inf  # padding is never anyone's neighbour
        row_size = points.shape[1] * np.dtype(self.packed.step.a_dtype).itemsize
        self.batch_size = sizes.byte_batch(row_size)

    def scan(self, queries: ndarray, span: slice, batch: Batch) -> None:
        packed = self.packed
        step = packed.step
        search = search_kernel(packed.metric, batch.sink_type)
        encoded = packed.encode_queries(queries)
        sums = aligned_zeros((step.rows, step.columns), np.float64)
        for part in segments(span, queries.shape):
            panels = packed.panels[part.start // step.columns : ceil_div(part.stop, step.columns)]
            batch.fill(search, *encoded, panels, packed.terms[part.start :], part.start, sums)
