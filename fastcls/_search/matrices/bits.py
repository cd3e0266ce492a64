"""Distances between rows of 0 and 1, all of which are exact."""

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, ceil_div
from fastcls._input.sparse import Matrix
from fastcls._runtime.pool import blocks, parallel_map
from fastcls._search import sizes
from fastcls._search.driver import segments
from fastcls._search.kernels.bits import STEP, matrix_kernel
from fastcls._search.kernels.metric import Metric
from fastcls._search.packed.bits import packed_points, packed_queries


def fill(xs: Matrix, ys: Matrix, metric: Metric, out: ndarray, threads: int) -> None:
    points = packed_points(ys, threads)
    kernel = matrix_kernel(metric)

    def fill_rows(rows: slice) -> None:
        queries = packed_queries(xs[rows])
        sums = aligned_zeros((STEP.rows, STEP.columns), np.int32)
        for part in segments(slice(0, len(ys)), (len(queries.digits), queries.width)):
            kernel(queries, points, part.start, part.stop, sums, out[rows])

    height = min(ceil_div(len(xs), threads), sizes.bit_batch(xs.shape[1]))
    parallel_map(fill_rows, blocks(len(xs), height), threads)
