"""Builds a k-d tree, and finds the place of a query in it.

The cuts only steer: the boxes, on which the answers rest, are measured afterwards.
"""

import math
from typing import Any

import numpy as np
from numpy import float64, int64, ndarray, uint64

from fastcls._runtime.jit import inline, jit
from fastcls._search.kernels.tree import Tree
from fastcls._simd.memory import load
from fastcls._simd.vector import lane

CUT = np.dtype([("feature", np.int64), ("value", np.float64)], align=True)
_PROBES = 12  # points of a node, by which its widest feature is judged
_MULTIPLIER = uint64(6364136223846793005)  # Knuth's, for a sequence of pivots that no data foresees


@inline
def _value(rows: ndarray, i: int, feature: int) -> float:
    return lane(load(rows[uint64(i)], feature, 1, float64), 0)


@inline
def _members(n_points: int, grain: int, first_of_level: int, node: int) -> slice:
    """The nodes of a level share the points evenly, in order and in whole grains."""
    n_grains = (n_points + grain - 1) // grain
    place = node - first_of_level
    start = place * n_grains // first_of_level * grain
    stop = (place + 1) * n_grains // first_of_level * grain
    return slice(start, min(stop, n_points))


@inline
def _widest(rows: ndarray, ids: ndarray) -> int:
    widest = 0
    greatest_range = -1.0
    for feature in range(rows.shape[1]):
        low = math.inf
        high = -math.inf
        for at in range(0, len(ids), 1 + len(ids) // _PROBES):
            low = min(low, _value(rows, ids[at], feature))
            high = max(high, _value(rows, ids[at], feature))
        if high - low > greatest_range:
            widest = feature
            greatest_range = high - low
    return widest


@inline
def _bring_forward(keys: ndarray, ids: ndarray, start: int, stop: int, bound: float) -> Any:
    """Those whose keys are below the bound. Returns where they end."""
    end = uint64(start)
    for at in range(uint64(start), uint64(stop)):
        key = keys[at]
        keys[at] = keys[end]
        keys[end] = key
        ids[at], ids[end] = ids[end], ids[at]
        end += uint64(key < bound)  # a branch would be mispredicted half of the time
    return int64(end)


@inline
def _select(keys: ndarray, ids: ndarray, count: int) -> float:
    """Quickselect: bring so many of the least keys forward. Returns a value that parts them."""
    start = 0
    stop = len(keys)
    state = uint64(stop)
    while True:
        state = state * _MULTIPLIER + uint64(1)
        third = (stop - start) // 3
        at = start + int64((state >> uint64(32)) * uint64(max(third, 1)) >> uint64(32))
        a, b, c = keys[at], keys[at + third], keys[at + 2 * third]
        pivot = max(min(a, b), min(max(a, b), c))
        end = _bring_forward(keys, ids, start, stop, pivot)
        if end == start:  # the pivot is the least key, so it and its equals are set apart
            end = _bring_forward(keys, ids, start, stop, math.nextafter(pivot, math.inf))
            if count <= end or end == start:
                return pivot
        if end == count:
            return pivot
        if end < count:
            start = end
        else:
            stop = end


@jit
def split(
    rows: ndarray,
    ids: ndarray,
    keys: ndarray,
    grain: int,
    level: int,
    root: int,
    n_levels: int,
    cuts: ndarray,
) -> None:
    """Halve a node of this level at the median of its widest feature, and so on down."""
    for below in range(n_levels):
        first = 1 << (level + below)
        for node in range(root << below, (root + 1) << below):
            members = _members(len(ids), grain, first, node)
            n_left = _members(len(ids), grain, 2 * first, 2 * node).stop - members.start
            some = ids[members]
            if not 0 < n_left < len(some):  # the node is at most one grain
                continue
            their_keys = keys[members]
            feature = _widest(rows, some)
            for at in range(len(some)):
                their_keys[at] = _value(rows, some[at], feature)
            cuts[node].feature = feature
            cuts[node].value = _select(their_keys, some, n_left)


@jit
def fill_leaves(rows: ndarray, ids: ndarray, start: int, stop: int, tree: Tree) -> None:
    """Copy their points, and measure their boxes."""
    n_leaves = len(tree.leaves)
    for leaf in range(start, stop):
        some = ids[_members(len(ids), 1, n_leaves, n_leaves + leaf)]
        for at in range(len(some)):
            tree.ids[leaf, at] = some[at]
        for feature in range(rows.shape[1]):
            values = tree.leaves[leaf, feature]
            low = math.inf
            high = -math.inf
            for at in range(len(some)):
                values[at] = _value(rows, some[at], feature)
                low = min(low, values[at])
                high = max(high, values[at])
            for at in range(len(some), len(values)):
                values[at] = math.nan
            tree.boxes[n_leaves + leaf, 0, feature] = low
            tree.boxes[n_leaves + leaf, 1, feature] = high


@jit
def locate(cuts: ndarray, depth: int, places: ndarray, out: ndarray) -> None:
    """For each query, the number within this level of the node that holds it."""
    for i in range(len(places)):
        node = uint64(1)
        for _ in range(depth):
            cut = cuts[node]
            node += node + uint64(places[i, uint64(cut.feature)] >= cut.value)
        out[i] = node - uint64(1 << depth)
