"""The search of few features: SciPy's k-d tree proposes, and the exact distance decides."""

import numpy as np
from numpy import ndarray

from fastcls._kernels.exact import listed_search_kernel
from fastcls._runtime import forks
from fastcls._runtime.pool import blocks, checkpoint
from fastcls._search.collectors import Batch
from fastcls._search.direct import DirectScanner
from fastcls._search.driver import Scanner
from fastcls._search.rows import Rows, widened

_BATCH_VALUES, _MOST_QUERIES = 2**15, 4096
_LISTED_AT_ONCE = 2**17
_GROWTH = 4  # of the number of points that are asked for, up to this share of them all
_RELATIVE_SLACK, _UNDERFLOW = 1e-9, 1e-150  # the tree's lengths are far nearer than that to ours


class TreeScanner(Scanner):
    takes_shards = False

    def __init__(self, points: Rows, leaf_size: int) -> None:
        with forks.importing:
            from scipy.spatial import KDTree  # slow to import, and seldom needed

        self.points = points
        self.batch_size = min(_MOST_QUERIES, _BATCH_VALUES // points.width)
        self.tree = KDTree(points.values, leaf_size, balanced_tree=False)

    def scan(self, queries: ndarray, shard: slice, batch: Batch) -> None:
        wide = widened(queries, self.points.metric)
        unsure, asked = np.arange(len(queries)), batch.expected + 1
        while len(unsure) and _GROWTH * asked <= len(self.points):
            parts = [unsure[span] for span in blocks(len(unsure), _LISTED_AT_ONCE // asked)]
            unsure = np.concatenate([self._try(wide, part, asked, batch) for part in parts])
            asked *= _GROWTH
        if len(unsure):
            DirectScanner(self.points).scan_some(wide, unsure, shard, batch)

    def _try(self, queries: Rows, which: ndarray, asked: int, batch: Batch) -> ndarray:
        """Evaluate each list that reaches beyond its query's limit. Returns the other queries."""
        checkpoint()
        metric = self.points.metric
        reach = _with_slack(metric.length(batch.limit))
        lengths, listed = self.tree.query(queries.values[which], asked, 0, metric.power, reach)
        if batch.k is not None:
            reach = _with_slack(lengths[:, batch.k - 1])
        is_sure = lengths[:, -1] > reach
        search, listed = listed_search_kernel(metric, batch.sink_type), listed[is_sure]
        batch.fill(search, queries.operand, which[is_sure], self.points.operand, listed)
        batch.evaluated += int(np.count_nonzero(listed < len(self.points)))
        return which[~is_sure]


def _with_slack(length: ndarray | float) -> ndarray | float:
    return length * (1 + _RELATIVE_SLACK) + _UNDERFLOW
