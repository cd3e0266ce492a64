"""Distances between sparse rows, from posting lists in float64."""

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import ceil_div
from fastcls._input.sparse import Matrix, SparseRows
from fastcls._runtime.pool import blocks, checkpoint, parallel_map
from fastcls._search import sizes
from fastcls._search.kernels.metric import Metric
from fastcls._search.kernels.sparse.matrix import matrix_kernel
from fastcls._search.packed.sparse import PackedPoints, PackedQueries


def fill(xs: Matrix, ys: Matrix, metric: Metric, out: ndarray, threads: int) -> float:
    """Returns the least magnitude of an entry that is not 0."""
    length = len(ys) if isinstance(ys, SparseRows) else sizes.SPARSE_COPY_VALUES // ys.shape[1]
    least = np.inf
    for span in blocks(len(ys), length):
        points = PackedPoints(ys if length == len(ys) else ys[span], metric, threads, np.float64)
        least = min(least, _fill_columns(xs, points, span.start, metric, out, threads))
    return least


def _fill_columns(
    xs: Matrix, points: PackedPoints, first: int, metric: Metric, out: ndarray, threads: int
) -> float:
    kernel = matrix_kernel(metric)

    def fill_rows(rows: slice) -> float:
        queries = PackedQueries(xs[rows], metric)
        scratch = points.totals(queries, np.float64), points.room(queries)
        least = np.inf
        for segment in points.segments:
            checkpoint()
            sides = queries.operand, points.operand, segment, queries.are_exact_with(segment)
            least = min(least, kernel(*sides, *scratch, first, out[rows]))
        return least

    height = min(
        ceil_div(len(xs), threads),
        sizes.sparse_queries(len(xs), xs.size) // threads,
        sizes.SPARSE_MATRIX_ENTRIES // points.segments[0].n_points,
    )
    return min(parallel_map(fill_rows, blocks(len(xs), height), threads))
