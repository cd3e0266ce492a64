"""Under each metric, a point is within a limit only if its overlap reaches a *bar*:

    overlap ≥ base + slope × the point's term

That form can be tested on vectors, with no root and no division. Each bar is lowered by the error.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._runtime.jit import inline
from fastcls._search.kernels.metric import JACCARD, Metric
from fastcls._search.kernels.screen import TINY_SQUARE

LEAST_NORM = 1e-145  # whose square, times 2⁻⁵², is more than all that can underflow
_TINY_NORMS = 2 * math.sqrt(TINY_SQUARE)  # under cosine, this passes every point that is so short


class Query(NamedTuple):
    """All that a bar or a bound needs to know of one."""

    size: float  # see overlap.py
    error: float  # of an overlap, over the sum of its terms' magnitudes
    size_error: float  # of a point's size, over itself
    is_exact: bool  # whether neither is rounded after all
    width: int


def point_terms(metric: Metric, sizes: ndarray) -> ndarray:
    if metric.is_angular:  # an empty row is at distance 1, like a unit row with no overlap
        return np.where(sizes > TINY_SQUARE, np.sqrt(sizes), sizes == 0)
    return np.sqrt(sizes) + LEAST_NORM if metric.is_signed else sizes


@inline
def _of_cosine(query: Query, limit: float) -> tuple[float, float]:
    if 0 < query.size <= TINY_SQUARE:
        return -math.inf, 0.0
    norm = math.sqrt(query.size) if query.size else 1.0
    return -_TINY_NORMS * norm, (1 - min(limit, 2.0) - query.error) * norm


@inline
def _of_inner_product(query: Query, limit: float) -> tuple[float, float]:
    return -limit, -query.error * (math.sqrt(query.size) + LEAST_NORM)


@inline
def _of_jaccard(query: Query, limit: float) -> tuple[float, float]:
    similarity = 1 - min(limit, 1.0)
    share = similarity / (1 + similarity) - query.error
    return share * query.size, share


@cache
def bar_function(metric: Metric) -> Callable[[Query, float], tuple[float, float]]:
    """Gives the base and the slope, for a query and its limit."""
    is_root = metric.takes_root
    is_mean = metric.counts_bits

    @inline
    def of_differences(query: Query, limit: float) -> tuple[float, float]:
        reach = limit * limit if is_root else limit
        if is_mean:
            reach *= query.width
        base = ((1 - query.error) * query.size - (1 + query.error) * reach) / 2 - LEAST_NORM**2
        return base, (1 - query.error) / 2

    if metric.is_angular:
        return _of_cosine
    if metric.is_signed:
        return _of_inner_product
    return _of_jaccard if metric == JACCARD else of_differences
