"""The plain search: every distance in float64. Fastest when there is too little work to prepare."""

from numpy import ndarray

from fastcls._kernels import exact
from fastcls._ops.rows import Rows, widened
from fastcls._ops.search.driver import Neighbors, Scanner, segments


class DirectScanner(Scanner):
    def __init__(self, points: Rows) -> None:
        self.points, self.metric = points.operand, points.metric
        self.batch_size = min(256, 2**15 // points.width)

    def scan(self, queries: ndarray, shard: slice, heaps: Neighbors) -> None:
        operand, search = widened(queries, self.metric).operand, exact.search_kernel(self.metric)
        for part in segments(shard, queries, 2**26):
            search(operand, self.points, part.start, part.stop, *heaps)
