"""The search of 8-bit integers, whose tiles give the exact distances."""

import numpy as np
from numpy import ndarray

from fastcls._kernels.bytes import search_kernel
from fastcls._ops.arrays import aligned_zeros
from fastcls._ops.packed_bytes import PackedBytes
from fastcls._ops.search.driver import Neighbors, Scanner, segments


class ByteScanner(Scanner):
    def __init__(self, points: ndarray, metric: str, dtype: type, threads: int) -> None:
        self.packed, self.metric = PackedBytes(points, metric, dtype, threads), metric
        self.packed.terms[len(points) :] = np.inf  # padding is never anyone's neighbour
        row_size = points.shape[1] * np.dtype(self.packed.step.a_dtype).itemsize
        self.batch_size = min(max(2**18 // row_size, 24), 1024)

    def scan(self, queries: ndarray, shard: slice, heaps: Neighbors) -> None:
        packed, step = self.packed, self.packed.step
        search, encoded = search_kernel(packed.step_name), packed.encode_queries(queries)
        sums = aligned_zeros((step.rows, step.columns), np.float64)
        for part in segments(shard, queries):
            panels = packed.panels[part.start // step.columns : -(-part.stop // step.columns)]
            search(*encoded, panels, packed.terms[part.start :], part.start, sums, *heaps)
        if self.metric == "euclidean":  # distinct integers have distinct roots, so the order holds
            np.sqrt(heaps[0], out=heaps[0])
