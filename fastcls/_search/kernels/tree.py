"""The walk of a k-d tree over some of the features, whose partial distances are lower bounds."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from numpy import float64, int64, ndarray

from fastcls._runtime.jit import inline, jit
from fastcls._search.kernels.exact import PAIRWISE_LANES, distance_function
from fastcls._search.kernels.metric import Metric
from fastcls._search.kernels.sinks import SINKS
from fastcls._simd.memory import load, stack_array
from fastcls._simd.vector import lane, pop_lane, quick_total, true_lanes, zeros

BOX_LANES = 4  # features at once; a tree has few
LEAF_LANES = 8  # points at once
_DEEPEST = 64  # levels, which is enough for any number of points
_MARGIN = 1e-9  # relative: far more than the rounding of a partial and a whole sum
_UNDERFLOW = 1e-300  # and more than they can lose to underflow


class Tree(NamedTuple):
    """Complete and binary. Node 1 is the root, node n has the children 2n and 2n + 1."""

    boxes: ndarray  # (2 × leaves, 2, features in whole vectors): the least and greatest values
    leaves: ndarray  # (leaves, features, points in whole vectors), padded with NaN
    ids: ndarray  # (leaves, points)


@cache
def walk_kernel(metric: Metric, sink_type: type) -> Callable[..., tuple[int, int]]:
    distance = distance_function(metric)
    limit, put, _ = SINKS[sink_type]
    is_absolute = metric.power == 1
    takes_root = metric.takes_root

    @inline
    def term(difference: Any) -> Any:
        return abs(difference) if is_absolute else difference * difference

    @inline
    def most(sink: Any, i: int) -> float:
        """The greatest sum of terms that a wanted point can have."""
        wanted = limit(sink, i) * limit(sink, i) if takes_root else limit(sink, i)
        return wanted * (1 + _MARGIN) + _UNDERFLOW

    @inline
    def to_box(x: Any, boxes: ndarray, at: int, width: int) -> Any:
        """The boxes count as one row, since finding an address is much of the work."""
        low = load(boxes, at, BOX_LANES, float64)
        high = load(boxes, at + width, BOX_LANES, float64)
        return term(x - min(max(x, low), high))

    @inline
    def to_boxes(place: ndarray, boxes: ndarray, node: int) -> tuple[float, float]:
        """Those of a node's two children."""
        width = len(place)
        left = right = zeros(BOX_LANES, float64)
        for j in range(0, width, BOX_LANES):
            x = load(place, j, BOX_LANES, float64)
            at = 4 * width * node + j
            left += to_box(x, boxes, at, width)
            right += to_box(x, boxes, at + 2 * width, width)
        return quick_total(left), quick_total(right)

    @inline
    def to_points(place: ndarray, leaf: ndarray, first: int) -> Any:
        sums = zeros(LEAF_LANES, float64)
        for j in range(len(leaf)):
            sums += term(place[j] - load(leaf[j], first, LEAF_LANES, float64))
        return sums

    @jit
    def walk(
        tree: Tree, places: ndarray, queries: Any, start: int, stop: int, points: Any, sink: Any
    ) -> tuple[int, int]:
        """Offer some queries the points that they may want. Returns how many it met, and evaluated.

        `places` are the queries in the tree's features.
        """
        nodes = stack_array(_DEEPEST, int64)
        gaps = stack_array(_DEEPEST, float64)
        n_leaves = len(tree.leaves)
        # NumPy adds so few terms one by one, as `to_points` does.
        sums_are_exact = points[0].shape[1] < PAIRWISE_LANES
        visited = 0
        evaluated = 0
        for i in range(start, stop):
            place = places[i]
            reach = most(sink, i)
            nodes[0] = 1
            gaps[0] = 0.0
            n_waiting = 1
            while n_waiting:
                n_waiting -= 1
                node = nodes[n_waiting]
                gap = gaps[n_waiting]
                while node < n_leaves and gap <= reach:
                    left, right = to_boxes(place, tree.boxes, node)
                    node = 2 * node + (1 if right < left else 0)  # the nearer child
                    gap = min(left, right)
                    nodes[n_waiting] = node ^ 1  # its sibling
                    gaps[n_waiting] = max(left, right)
                    n_waiting += 1
                if gap > reach:
                    continue
                leaf = tree.leaves[node - n_leaves]
                ids = tree.ids[node - n_leaves]
                visited += len(ids)
                for first in range(0, leaf.shape[1], LEAF_LANES):
                    sums = to_points(place, leaf, first)
                    within = true_lanes(sums <= reach)
                    while within:
                        at, within = pop_lane(within)
                        if lane(sums, at) <= reach:
                            j = ids[first + at]
                            if sums_are_exact:
                                total = lane(sums, at)
                                put(sink, i, math.sqrt(total) if takes_root else total, j)
                            else:
                                put(sink, i, distance(queries, i, points, j), j)
                            reach = most(sink, i)
                            evaluated += 1
        return visited, evaluated

    return walk
