"""The search of data with few effective dimensions: a k-d tree over its widest features."""

import math

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import ceil_div, round_up
from fastcls._runtime.pool import blocks, checkpoint, parallel_map, threads_for
from fastcls._search import sizes
from fastcls._search.collectors.base import Batch
from fastcls._search.collectors.nearest import KNearest
from fastcls._search.driver import Scanner
from fastcls._search.kernels.tree import BOX_LANES, LEAF_LANES, Tree, walk_kernel
from fastcls._search.planner import TREE_FEATURES, Trial
from fastcls._search.rows import Rows, widened
from fastcls._search.sample import draw

_TRIAL_QUERIES = 6  # few, since in a poor tree each meets every point
_PROBES = 6  # points of a node, by which its widest feature is judged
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
        self.tree = _build(places, max(leaf_size, LEAF_LANES), points.threads)

    def scan(self, queries: ndarray, span: slice, batch: Batch) -> None:
        self._walk(queries, batch)

    def trial(self, queries: ndarray, k: int) -> Trial:
        some = queries[draw(len(queries), _TRIAL_QUERIES)]
        batch = KNearest(len(some), k).open_batch(len(some))
        return Trial(self._walk(some, batch) / len(some), batch.evaluated / len(some))

    def _walk(self, queries: ndarray, batch: Batch) -> int:
        """Returns how many points were visited."""
        points = self.points
        walk = walk_kernel(points.metric, batch.sink_type)
        places = np.zeros((len(queries), self.tree.boxes.shape[2]))
        places[:, : len(self.features)] = queries[:, self.features]
        operand = widened(queries, points.metric).operand
        n_visited = 0
        for span in blocks(len(queries), sizes.TREE_WORK // points.values.size):
            checkpoint()
            arguments = self.tree, places, operand, span.start, span.stop, points.operand
            visited, evaluated = batch.fill(walk, *arguments)
            n_visited += visited
            batch.evaluated += evaluated
        return n_visited


def _build(places: ndarray, leaf_size: int, threads: int) -> Tree:
    """All nodes of a level are of one size, so that NumPy splits them at once.

    For that some points stand twice. Their ids go on past the last point's.
    """
    n_points, width = places.shape
    depth = max(math.ceil(math.log2(n_points / leaf_size)), 0)
    n_leaves = 2**depth
    size = ceil_div(n_points, n_leaves)
    nodes = np.arange(n_leaves * size).reshape(1, -1)
    threads = threads_for(nodes.size * depth * _SPLIT_WORK, threads)
    while len(nodes) < min(threads, n_leaves):
        nodes = _split(places, nodes)

    leaves = np.full((n_leaves, width, round_up(size, LEAF_LANES)), np.nan)
    ids = np.empty((n_leaves, size), np.int64)
    boxes = np.zeros((2 * n_leaves, 2, round_up(width, BOX_LANES)))

    def grow(subtree: int) -> None:
        some = nodes[subtree : subtree + 1]
        while some.shape[1] > size:
            checkpoint()
            some = _split(places, some)
        ids[subtree * len(some) : (subtree + 1) * len(some)] = some

    def fill(span: slice) -> None:
        values = places.take(ids[span].T, axis=0, mode="wrap").astype(np.float64, copy=False)
        boxes[n_leaves:][span, 0, :width] = values.min(axis=0)  # of (points, leaves, features)
        boxes[n_leaves:][span, 1, :width] = values.max(axis=0)
        values[n_points <= ids[span].T] = np.nan
        leaves[span, :, :size] = values.transpose(1, 2, 0)

    parallel_map(grow, range(len(nodes)), threads)
    parallel_map(fill, blocks(n_leaves, sizes.CACHED_VALUES // (size * width)), threads)
    for level in reversed(range(depth)):
        parents = boxes[2**level : 2 * 2**level]
        children = boxes[2 * 2**level : 4 * 2**level]
        parents[:, 0] = np.minimum(children[::2, 0], children[1::2, 0])
        parents[:, 1] = np.maximum(children[::2, 1], children[1::2, 1])
    return Tree(boxes, leaves, ids)


def _split(places: ndarray, nodes: ndarray) -> ndarray:
    """Halve each row of ids at the median of its widest feature."""
    n_nodes, size = nodes.shape
    probes = places.take(nodes[:, :: max(size // _PROBES, 1)].T, axis=0, mode="wrap")
    widest = np.ptp(probes.astype(np.float64), axis=0).argmax(axis=1)
    keys = places.take(nodes * places.shape[1] + widest[:, None], mode="wrap")
    order = np.argpartition(keys, size // 2, axis=1)
    order += size * np.arange(n_nodes)[:, None]
    return nodes.take(order).reshape(2 * n_nodes, -1)
