"""The search of sparse rows, which meets only the cells in a query's own columns."""

from typing import Any

import numpy as np

from fastcls._input.sparse import Matrix
from fastcls._runtime.pool import checkpoint
from fastcls._search import sizes
from fastcls._search.collectors.base import Batch
from fastcls._search.driver import Scanner
from fastcls._search.kernels.metric import Metric
from fastcls._search.kernels.shortlist import blank_lists
from fastcls._search.kernels.sparse.postings import GROUP
from fastcls._search.kernels.sparse.search import Job, search_kernel
from fastcls._search.packed.sparse import PackedPoints, PackedQueries


class PostingScanner(Scanner):
    batch_size = sizes.POSTING_BATCH
    speed = 1000  # a rough figure, which only decides whether threads are woken
    can_split_points = False

    def __init__(self, points: Matrix, metric: Metric, dtype: Any, threads: int) -> None:
        self.metric = metric
        self.points = PackedPoints(points, metric, threads, dtype)

    def scan(self, queries: Any, span: slice, batch: Batch) -> None:
        points = self.points
        packed = PackedQueries(queries, self.metric)
        lists = blank_lists(batch.limits(), batch.k or 0, batch.expected, GROUP)
        room = points.room(packed)
        for segment in points.segments:
            real: Any = segment.table.dtype.type if packed.values.fit_float32 else np.float64
            search = search_kernel(self.metric, real, batch.sink_type)
            totals = points.totals(packed, real)
            is_exact = packed.are_exact_with(segment)
            is_last = segment is points.segments[-1]
            job = Job(packed.operand, points.operand, segment, is_exact, is_last, sizes.LIST_WORK)
            at = 0
            while at < len(queries):
                checkpoint()
                at, n_evaluated = batch.fill(search, job, at, totals, lists, room)
                batch.evaluated += n_evaluated
