"""Each distance, from the two rows' sizes and their overlap.

A row's *size* is Σx², or Σ|x| for manhattan. The *overlap* is Σx·y, or for manhattan the sum of
min(|x|, |y|) where the signs agree. Only the columns in which neither row is 0 add to it. No
distance rises with the overlap, in float64 as on paper, so bounds on the one give bounds on the
other.
"""

import math
from collections.abc import Callable
from functools import cache

from fastcls._runtime.jit import inline
from fastcls._search.kernels.metric import HAMMING, JACCARD, Metric

# Between these, a product has neither underflowed nor overflowed.
_TINY = 1e-300
_HUGE = 1e300


@inline
def _cosine(xy: float, xx: float, yy: float, width: int) -> float:
    if xx == 0 or yy == 0:
        return 1.0
    # One root makes equal rows give exactly 0; two keep extreme rows in range.
    is_in_range = _TINY < xx * yy < _HUGE
    norms = math.sqrt(xx * yy) if is_in_range else math.sqrt(xx) * math.sqrt(yy)
    return min(max(1 - xy / norms, 0.0), 2.0)


@inline
def _inner_product(xy: float, xx: float, yy: float, width: int) -> float:
    return 0.0 - xy  # which, unlike −xy, is never −0


@inline
def _differences(overlap: float, x_size: float, y_size: float, width: int) -> float:
    """It may cancel, unless the rows hold integers."""
    return max(x_size + y_size - 2 * overlap, 0.0)


@inline
def _euclidean(xy: float, xx: float, yy: float, width: int) -> float:
    return math.sqrt(_differences(xy, xx, yy, width))


@inline
def _hamming(in_both: float, in_x: float, in_y: float, width: int) -> float:
    return _differences(in_both, in_x, in_y, width) / width


@inline
def _jaccard(in_both: float, in_x: float, in_y: float, width: int) -> float:
    in_either = in_x + in_y - in_both
    return _differences(in_both, in_x, in_y, width) / max(in_either, 1.0)


@cache
def distance_from_overlap(metric: Metric) -> Callable[[float, float, float, int], float]:
    """A function of the overlap, the two sizes and the rows' width."""
    if metric.is_angular:
        return _cosine
    if metric.is_signed:
        return _inner_product
    if metric == HAMMING:
        return _hamming
    if metric == JACCARD:
        return _jaccard
    return _euclidean if metric.takes_root else _differences
