"""The direct search for many queries: a float64 tile screens each pair before it is evaluated.

The tile adds the terms of `exact.py` in another order, so only rounding parts the two sums. The
queries form the panels, and nothing is prepared for the points.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy import float64, ndarray

from fastcls._runtime.jit import compact_jit, inline
from fastcls._search.kernels.exact import distance_function
from fastcls._search.kernels.metric import Metric
from fastcls._search.kernels.panels import panel_sums
from fastcls._search.kernels.sinks import SINKS
from fastcls._simd.cpu import LANES, STEPS
from fastcls._simd.memory import load, load_padded, store
from fastcls._simd.vector import pop_lane, true_lanes, where

# For each feature, several times the most by which the two sums can differ.
_ROUNDING = 16 * float(np.finfo(np.float64).eps)
_UNDERFLOW = 1e-300
TINY_SQUARE = 1e-280  # below it, underflow blurs a row's direction


class Screen(NamedTuple):
    """What the kernel works in."""

    panels: ndarray  # (panels, features, columns)
    reaches: ndarray  # each query's limit, as the tile would give it at most
    norms: ndarray  # of the queries, where the tile sums products
    points: ndarray  # one tile's rows, padded to whole vectors
    sums: ndarray  # of one tile


def step_name(metric: Metric) -> str:
    return f"float64_l{metric.power}" if metric.sums_differences else "float64_dot"


@cache
def screen_kernel(metric: Metric, sink_type: type) -> Callable[..., int]:
    fill = panel_sums(step_name(metric))
    rows = STEPS[step_name(metric)].rows
    columns = STEPS[step_name(metric)].columns
    distance = distance_function(metric)
    limit, put, _ = SINKS[sink_type]
    is_cosine = metric.is_angular
    is_signed = metric.is_signed
    is_root = metric.takes_root

    @inline
    def norm(square: float) -> float:
        if is_signed:
            return math.sqrt(square + TINY_SQUARE)
        return math.sqrt(square) if square > TINY_SQUARE else 0.0

    @inline
    def reach(furthest: float, width: int) -> float:
        if is_signed:
            return furthest
        if is_cosine:
            return furthest + width * _ROUNDING
        terms = furthest * furthest if is_root else furthest
        return terms * (1 + width * _ROUNDING) + width * _UNDERFLOW

    @inline
    def pack(screen: Screen, queries: Any, sink: Any) -> None:
        """A lane with no query reaches nothing."""
        width = screen.panels.shape[1]
        for i in range(len(screen.reaches)):
            screen.reaches[i] = -math.inf
        for i in range(len(queries[0])):
            for j in range(width):
                screen.panels[i // columns, j, i % columns] = queries[0][i, j]
            screen.reaches[i] = reach(limit(sink, i), width)
            if is_cosine or is_signed:
                screen.norms[i] = norm(queries[1][i])

    @compact_jit
    def search(
        screen: Screen, queries: Any, points: Any, tops: ndarray, stop: int, sink: Any
    ) -> int:
        """Offer each query the points that may be within reach, in the tiles that begin at `tops`.

        Returns how many distances were evaluated.
        """
        width = screen.panels.shape[1]
        n_evaluated = 0
        pack(screen, queries, sink)
        for top in tops:
            some = screen.points[: min(rows, stop - top)]
            for row in range(len(some)):
                for j in range(0, width, LANES):
                    cells = load_padded(points[0], (top + row) * width + j, LANES, float64)
                    store(some[row], j, cells)
            for first in range(0, len(queries[0]), columns):
                fill(some, 0, screen.panels[first // columns], screen.sums)
                for row in range(len(some)):
                    estimates = load(screen.sums[row], 0, columns, float64)
                    if is_cosine or is_signed:
                        norms = load(screen.norms, first, columns, float64)
                        norms *= norm(points[1][top + row])
                        if is_cosine:
                            estimates = where(norms > 0.0, 1.0 - estimates / norms, 0.0)
                        else:
                            estimates = -width * _ROUNDING * norms - estimates
                    within = true_lanes(estimates <= load(screen.reaches, first, columns, float64))
                    while within:
                        lane, within = pop_lane(within)
                        i = first + lane
                        put(sink, i, distance(queries, i, points, top + row), top + row)
                        screen.reaches[i] = reach(limit(sink, i), width)
                        n_evaluated += 1
        return n_evaluated

    return search
