"""How far to go along a direction of descent on a convex function f.

A length t is accepted if it meets the Wolfe conditions: f has fallen enough, and is flatter.

    f(t) ≤ f(0) + 0.0001·t·f′(0)          f′(t) ≥ 0.9·f′(0)
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import ndarray

_ENOUGH_FALL = 1e-4  # the usual value for a quasi-Newton method
_ENOUGH_FLATTENING = 0.9  # and so is this
_MOST_TRIALS = 30  # beyond which only rounding can be in the way
_GROWTH = 4  # of a length that was too short
_TINY = 1e-300  # which keeps a quotient finite
_SMOOTH_SHARES = 0.01, 0.9  # of the bracket, between which a guess is sure to narrow it
_WALL_SHARES = 1e-9, 1 - 1e-9  # a wall may stand anywhere


class Point(NamedTuple):
    weights: ndarray
    value: float
    gradient: ndarray


class _Trial(NamedTuple):
    length: float
    value: float
    slope: float


def line_search(
    evaluate: Callable[[ndarray], Point], start: Point, direction: ndarray, has_walls: bool
) -> Point:
    """A point that meets the conditions, or else the best found, which may be `start`.

    A row with a wild cell makes a wall: a place where the slope jumps by orders of magnitude.
    """
    first_slope = float(np.vdot(start.gradient, direction))
    if not first_slope < 0:
        return start
    best = start
    length = 1.0
    short = _Trial(0.0, start.value, first_slope)
    long = None
    for _ in range(_MOST_TRIALS):
        point = evaluate(start.weights + length * direction)
        slope = float(np.vdot(point.gradient, direction))
        # On a convex function a falling slope proves descent, even where rounding hides it.
        has_fallen = slope <= 0 or point.value <= start.value + _ENOUGH_FALL * length * first_slope
        if has_fallen and slope >= _ENOUGH_FLATTENING * first_slope:
            return point
        if has_fallen:
            best = point
            short = _Trial(length, point.value, slope)
        else:
            long = _Trial(length, point.value, slope)
        length = _between(short, long, has_walls) if long else _GROWTH * length
    return best


def _between(short: _Trial, long: _Trial, has_walls: bool) -> float:
    """A guess at where the function is least, kept away from the ends."""
    width = long.length - short.length
    bend = max(long.slope - short.slope, _TINY)
    excess = max(long.value - short.value - short.slope * width, _TINY)  # over the first tangent
    curved = 2 * excess / bend  # the width of a parabola with that bend and that excess
    least, most = _WALL_SHARES if has_walls else _SMOOTH_SHARES
    if has_walls:  # two lines, which meet where the tangents do
        guess = width - excess / bend
    elif curved < width:  # a line and then a parabola, as a smoothed hinge is
        guess = width - curved * long.slope / bend
    else:  # one parabola
        guess = -short.slope * width * width / (2 * excess)
    return short.length + min(max(least * width, guess), most * width)
