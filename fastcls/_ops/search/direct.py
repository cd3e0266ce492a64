"""The plain search: every distance in float64. Fastest when there is too little work to prepare."""

import numpy as np
from numpy import ndarray

from fastcls._kernels import exact
from fastcls._ops.arrays import frozen, readable
from fastcls._ops.search.driver import Neighbors, segments
from fastcls._runtime.pool import blocks, parallel_map

Operand = tuple[ndarray, ndarray]  # rows and, for cosine, their squared norms


def operand(rows: ndarray, metric: str, threads: int = 1) -> Operand:
    rows, squares = readable(rows), np.empty(len(rows) if metric == "cosine" else 0)
    spans = blocks(len(squares), 2**21 // rows.shape[1])
    parallel_map(lambda span: exact.square_norms(rows[span], squares[span]), spans, threads)
    return rows, squares


def query_operand(queries: ndarray, metric: str) -> Operand:
    """Queries are widened, so that kernels compile once for each type of the points alone."""
    return operand(frozen(queries, np.float64), metric)


class DirectScanner:
    def __init__(self, points: Operand, metric: str) -> None:
        self.points, self.metric = points, metric
        self.batch_size = min(256, 2**15 // points[0].shape[1])

    def scan(self, queries: ndarray, shard: slice, heaps: Neighbors) -> None:
        widened, search = query_operand(queries, self.metric), exact.search_kernel(self.metric)
        for part in segments(shard, queries, 2**26):
            search(widened, self.points, part.start, part.stop, *heaps)
