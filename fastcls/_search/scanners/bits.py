"""The search of rows of 0 and 1, whose tile gives the exact distances."""

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, frozen
from fastcls._search import sizes
from fastcls._search.collectors.base import Batch
from fastcls._search.driver import Scanner, segments
from fastcls._search.kernels.bits import STEP, search_kernel
from fastcls._search.packed.bits import packed_points, packed_queries
from fastcls._search.rows import Rows


class BitScanner(Scanner):
    speed = 32

    def __init__(self, points: Rows) -> None:
        self.metric = points.metric
        self.points = packed_points(points.values, points.threads)
        self.batch_size = sizes.bit_batch(points.width)

    def scan(self, queries: ndarray, span: slice, batch: Batch) -> None:
        search = search_kernel(self.metric, batch.sink_type)
        packed = packed_queries(frozen(queries, np.uint8))  # so that no other type compiles
        bars = np.empty((len(queries), 2), np.float32)
        sums = aligned_zeros((STEP.rows, STEP.columns), np.int32)
        for part in segments(span, queries.shape):
            batch.fill(search, packed, self.points, part.start, part.stop, bars, sums)
