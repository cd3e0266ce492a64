"""Bounds on the distance between float rows, from a float tile that sums their differences.

Nothing cancels, so the bounds are tight whatever the data. For an inner product the tile sums
products, and is off by a share of the norms. Here the queries form the panels, which lets the
points be read as they lie.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy import float64, ndarray

from fastcls._runtime.jit import jit
from fastcls._search.kernels.panels import panel_sums
from fastcls._search.kernels.shortlist import Shortlists, admit
from fastcls._simd.cpu import STEPS
from fastcls._simd.memory import load
from fastcls._simd.vector import lane, pop_lane, true_lanes

_LEAST_ERROR = 1e-9  # relative. It covers the sums in float64, and the exact distance's own


def relative_error(step: str) -> float:
    """Of a tile's sum, over that of its terms' magnitudes."""
    return max(float(np.finfo(STEPS[step].total_dtype).eps) * STEPS[step].most_steps, _LEAST_ERROR)


@cache
def list_points_kernel(step: str) -> Callable[..., None]:
    fill = panel_sums(step)
    rows = STEPS[step].rows
    columns = STEPS[step].columns
    is_square = step.endswith("l2")
    is_product = step.endswith("dot")
    error = relative_error(step)

    @jit
    def list_points(
        panels: ndarray,
        query_slacks: ndarray,
        points: ndarray,
        point_slacks: ndarray,
        row_ids: ndarray,
        sums: ndarray,
        lists: Shortlists,
    ) -> None:
        """List the points within each query's limit. Every list has room for all of them."""
        for p in range(len(panels)):
            slacks = load(query_slacks, p * columns, columns, float64)
            for top in range(0, len(points), rows):
                fill(points, top, panels[p], sums)
                for j in range(top, min(top + rows, len(points))):
                    limits = load(lists.limits, p * columns, columns, float64)
                    totals = load(sums[j - top], 0, columns, float64)
                    if is_product:
                        within = true_lanes(0.0 - totals - slacks * point_slacks[j] <= limits)
                    else:
                        reach = (limits + slacks + point_slacks[j]) * (1 + error)
                        within = true_lanes(totals <= (reach * reach if is_square else reach))
                    while within:
                        i, within = pop_lane(within)
                        if is_product:
                            length = -lane(totals, i)
                            slack = lane(slacks, i) * point_slacks[j]
                        else:
                            length = math.sqrt(lane(totals, i)) if is_square else lane(totals, i)
                            slack = error * length + lane(slacks, i) + point_slacks[j]
                        admit(lists, p * columns + i, row_ids[j], length - slack, length + slack)

    return list_points
