"""The search of few features: SciPy's k-d tree proposes, and the exact distance decides."""

import numpy as np
from numpy import ndarray

from fastcls._kernels.exact import listed_search_kernel
from fastcls._ops.rows import Rows, widened
from fastcls._ops.search.direct import DirectScanner
from fastcls._ops.search.driver import Neighbors, Scanner, empty_heaps
from fastcls._runtime import forks
from fastcls._runtime.pool import blocks, checkpoint


class TreeScanner(Scanner):
    takes_shards = False

    def __init__(self, points: Rows, leaf_size: int) -> None:
        with forks.importing:
            from scipy.spatial import KDTree  # slow to import, and seldom needed

        self.points, self.batch_size = points, min(4096, 2**15 // points.width)
        self.tree = KDTree(points.values, leaf_size, balanced_tree=False)

    def scan(self, queries: ndarray, shard: slice, heaps: Neighbors) -> None:
        k = heaps[0].shape[1]
        unsure, asked = np.arange(len(queries)), k + 1
        while len(unsure) and asked <= len(self.points) // 4:
            parts = [unsure[span] for span in blocks(len(unsure), 2**17 // asked)]
            unsure = np.concatenate([self._try(queries, part, asked, heaps) for part in parts])
            asked *= 4
        if len(unsure):
            found = empty_heaps(len(unsure), k)
            DirectScanner(self.points).scan(queries[unsure], shard, found)
            heaps[0][unsure], heaps[1][unsure] = found

    def _try(self, queries: ndarray, part: ndarray, asked: int, heaps: Neighbors) -> ndarray:
        """Fill the heaps from the tree's nearest. Returns the queries that may lack a tie."""
        checkpoint()
        metric = self.points.metric
        wide, found = widened(queries[part], metric), empty_heaps(len(part), heaps[0].shape[1])
        radii, listed = self.tree.query(wide.values, asked, p=1 if metric == "manhattan" else 2)
        listed_search_kernel(metric)(wide.operand, self.points.operand, listed, *found)
        heaps[0][part], heaps[1][part] = found
        limits = np.sqrt(found[0][:, 0]) if metric == "sqeuclidean" else found[0][:, 0]
        return part[radii[:, -1] <= limits * (1 + 1e-9) + 1e-150]
