"""The search of 8-bit integers, whose tiles give the exact distances."""

import numpy as np
from numpy import ndarray

from fastcls._kernels.bytes import search_kernel
from fastcls._kernels.metric import Metric
from fastcls._ops.arrays import aligned_zeros, ceil_div
from fastcls._search.batches import Batch
from fastcls._search.driver import Scanner, segments
from fastcls._search.packed_bytes import PackedBytes

_BATCH_BYTES = 2**18  # of the queries, which stay in the second-level cache while the panels pass
_FEWEST_QUERIES = 24
_MOST_QUERIES = 1024


class ByteScanner(Scanner):
    speed = 8

    def __init__(self, points: ndarray, metric: Metric, dtype: type, threads: int) -> None:
        self.packed = PackedBytes(points, metric, dtype, threads)
        self.packed.terms[len(points) :] = np.inf  # padding is never anyone's neighbour
        row_size = points.shape[1] * np.dtype(self.packed.step.a_dtype).itemsize
        self.batch_size = min(max(_BATCH_BYTES // row_size, _FEWEST_QUERIES), _MOST_QUERIES)

    def scan(self, queries: ndarray, shard: slice, batch: Batch) -> None:
        packed = self.packed
        step = self.packed.step
        search = search_kernel(packed.metric, batch.sink_type)
        encoded = packed.encode_queries(queries)
        sums = aligned_zeros((step.rows, step.columns), np.float64)
        for part in segments(shard, queries.shape):
            panels = packed.panels[part.start // step.columns : ceil_div(part.stop, step.columns)]
            batch.fill(search, *encoded, panels, packed.terms[part.start :], part.start, sums)
