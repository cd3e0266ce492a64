"""The plain search: every distance in float64. Fastest when there is too little work to prepare."""

from numpy import arange, ndarray

from fastcls._search import sizes
from fastcls._search.collectors.base import Batch
from fastcls._search.driver import Scanner, segments
from fastcls._search.kernels import narrow
from fastcls._search.kernels.exact import search_kernel
from fastcls._search.rows import Rows, widened


class DirectScanner(Scanner):
    def __init__(self, points: Rows) -> None:
        self.points = points.operand
        self.metric = points.metric
        self.batch_size = sizes.direct_batch(points.width)

    def scan(self, queries: ndarray, span: slice, batch: Batch) -> None:
        self.scan_some(widened(queries, self.metric), arange(len(queries)), span, batch)

    def scan_some(self, queries: Rows, which: ndarray, span: slice, batch: Batch) -> None:
        fills_lanes = queries.width <= narrow.WIDEST and 2 * len(which) > narrow.QUERIES
        kernel = narrow.narrow_kernel if fills_lanes else search_kernel
        search = kernel(self.metric, batch.sink_type)
        for part in segments(span, (len(which), queries.width), sizes.DIRECT_WORK):
            batch.fill(search, queries.operand, which, self.points, part.start, part.stop)
            batch.evaluated += len(which) * (part.stop - part.start)
