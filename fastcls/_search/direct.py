"""The plain search: every distance in float64. Fastest when there is too little work to prepare."""

from numpy import arange, ndarray

from fastcls._kernels.exact import search_kernel
from fastcls._search.batches import Batch
from fastcls._search.driver import Scanner, segments
from fastcls._search.rows import Rows, widened

_BATCH_VALUES, _MOST_QUERIES = 2**15, 256  # in float64 they stay in the second-level cache
_WORK = 2**26  # differences that take some milliseconds


class DirectScanner(Scanner):
    def __init__(self, points: Rows) -> None:
        self.points = points.operand
        self.metric = points.metric
        self.batch_size = min(_MOST_QUERIES, _BATCH_VALUES // points.width)

    def scan(self, queries: ndarray, shard: slice, batch: Batch) -> None:
        self.scan_some(widened(queries, self.metric), arange(len(queries)), shard, batch)

    def scan_some(self, queries: Rows, which: ndarray, shard: slice, batch: Batch) -> None:
        search = search_kernel(self.metric, batch.sink_type)
        for part in segments(shard, (len(which), queries.width), _WORK):
            batch.fill(search, queries.operand, which, self.points, part.start, part.stop)
            batch.evaluated += len(which) * (part.stop - part.start)
