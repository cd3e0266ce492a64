"""The search of data with few effective dimensions: a k-d tree over its widest features."""

import math

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import ceil_div, frozen, readable, round_up
from fastcls._runtime.pool import blocks, checkpoint, parallel_map, threads_for
from fastcls._search import sizes
from fastcls._search.collectors.base import Batch
from fastcls._search.costs import TREE_FEATURES
from fastcls._search.driver import Scanner
from fastcls._search.kernels.tree import BOX_LANES, LEAF_LANES, Tree, walk_kernel
from fastcls._search.kernels.tree_growth import CUT, fill_leaves, locate, split
from fastcls._search.rows import Rows, widened

_FEWEST_TO_ORDER = 1000  # queries. Fewer seldom share a leaf
_SPLIT_WORK = 100  # of moving one point down one level, in multiply-adds


class TreeScanner(Scanner):
    speed = 16
    can_split_points = False

    def __init__(self, points: Rows, leaf_size: int) -> None:
        self.points = points
        self.batch_size = sizes.tree_batch(points.width)
        self.features = np.sort(np.argsort(-points.sample.spreads)[:TREE_FEATURES])
        places = points.values
        if points.width > TREE_FEATURES:
            places = places.take(self.features, axis=1)
        self.tree, self.cuts = _build(readable(places), max(leaf_size, LEAF_LANES), points.threads)

    def order(self, queries: ndarray, threads: int) -> ndarray | None:
        """By their leaves, so that each query walks much the same nodes as the last."""
        if self.tree.leaves.nbytes < sizes.CACHED_TREE_BYTES or len(queries) < _FEWEST_TO_ORDER:
            return None
        nodes = np.empty(len(queries), np.uint16)  # which NumPy sorts by radix
        depth = min(len(self.cuts).bit_length() - 1, 8 * nodes.itemsize)

        def locate_some(span: slice) -> None:
            places = frozen(queries[span].take(self.features, axis=1), np.float64)
            locate(self.cuts, depth, places, nodes[span])

        parallel_map(locate_some, blocks(len(queries), sizes.LOCATED_QUERIES), threads)
        return np.argsort(nodes, kind="stable")

    def scan(self, queries: ndarray, span: slice, batch: Batch) -> None:
        points = self.points
        walk = walk_kernel(points.metric, batch.sink_type)
        places = np.zeros((len(queries), self.tree.boxes.shape[2]))
        places[:, : len(self.features)] = queries[:, self.features]
        operand = widened(queries, points.metric).operand
        for some in blocks(len(queries), sizes.TREE_WORK // points.values.size):
            checkpoint()
            arguments = self.tree, places, operand, some.start, some.stop, points.operand
            visited, evaluated = batch.fill(walk, *arguments)
            batch.visited += visited
            batch.evaluated += evaluated


def _build(places: ndarray, leaf_size: int, threads: int) -> tuple[Tree, ndarray]:
    """Returns the tree, and the cut of each inner node."""
    n_points, width = places.shape
    depth = max(math.ceil(math.log2(n_points / leaf_size)), 0)
    n_leaves = 2**depth
    threads = threads_for(n_points * depth * _SPLIT_WORK, threads)
    ids = np.arange(n_points)
    keys = np.empty(n_points)
    cuts = np.empty(n_leaves, CUT)

    def split_level(level: int, n_levels: int) -> None:
        nodes = range(2**level, 2 * 2**level)
        parallel_map(
            lambda at: split(places, ids, keys, 1, level, at, n_levels, cuts), nodes, threads
        )

    level = 0
    while level < depth and (n_points >> level > sizes.SUBTREE_POINTS or 2**level < threads):
        split_level(level, 1)
        level += 1
    split_level(level, depth - level)

    size = ceil_div(n_points, n_leaves)
    tree = Tree(
        boxes=np.zeros((2 * n_leaves, 2, round_up(width, BOX_LANES))),
        leaves=np.empty((n_leaves, width, round_up(size, LEAF_LANES))),
        ids=np.empty((n_leaves, size), np.int64),
    )
    spans = blocks(n_leaves, sizes.CACHED_VALUES // (size * width))
    parallel_map(lambda at: fill_leaves(places, ids, at.start, at.stop, tree), spans, threads)
    for level in reversed(range(depth)):
        parents = tree.boxes[2**level : 2 * 2**level]
        children = tree.boxes[2 * 2**level : 4 * 2**level]
        parents[:, 0] = np.minimum(children[::2, 0], children[1::2, 0])
        parents[:, 1] = np.maximum(children[::2, 1], children[1::2, 1])
    return tree, cuts
