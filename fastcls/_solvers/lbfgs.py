"""L-BFGS: a preconditioner, corrected by the last few changes of the gradient."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import ndarray


class Point(NamedTuple):
    weights: ndarray
    value: float
    gradient: ndarray


class History:
    def __init__(self, size: int) -> None:
        """Keeps up to 20 pairs of arrays with `size` entries, within 128 MB if it can."""
        self.pairs: deque[tuple[ndarray, ndarray, float]] = deque(maxlen=min(20, 4 + 2**22 // size))

    def add(self, step: ndarray, change: ndarray) -> bool:
        """Remember a step and the gradient's change over it, unless the loss was flat there."""
        curvature = float(np.vdot(step, change))
        if curvature > 1e-300:
            self.pairs.append((step, change, curvature))
        return curvature > 1e-300

    def direction(self, gradient: ndarray, precondition: Callable[[ndarray], ndarray]) -> ndarray:
        result, shares = -gradient, []
        for step, change, curvature in reversed(self.pairs):
            shares.append(np.vdot(step, result) / curvature)
            result -= shares[-1] * change
        result = precondition(result)
        for step, change, curvature in self.pairs:
            result += (shares.pop() - np.vdot(change, result) / curvature) * step
        return result


def line_search(evaluate: Callable[[ndarray], Point], start: Point, direction: ndarray) -> Point:
    """A point that meets the Wolfe conditions, or else the best found, which may be `start`."""
    first_slope = float(np.vdot(start.gradient, direction))
    best, low, low_slope, high, length = start, 0.0, first_slope, np.inf, 1.0
    for _ in range(30 if first_slope < 0 else 0):
        point = evaluate(start.weights + length * direction)
        slope = float(np.vdot(point.gradient, direction))
        # On a convex function a falling slope proves descent, even where rounding hides it.
        if slope <= 0 or point.value <= start.value + 1e-4 * length * first_slope:
            if slope >= 0.9 * first_slope:
                return point
            best, low, low_slope = point, length, slope
        else:
            high, high_value, high_slope = length, point.value, slope
        if high == np.inf:
            length *= 4
        else:
            width = high - low
            guess = _least(width, high_value - best.value, low_slope, high_slope)
            length = low + min(max(0.01 * width, guess), 0.9 * width)
    return best


def _least(width: float, rise: float, first_slope: float, last_slope: float) -> float:
    """Where a function is least if it is a line and then a parabola, as a smoothed hinge is."""
    bend, excess = max(last_slope - first_slope, 1e-300), max(rise - first_slope * width, 1e-300)
    curved = 2 * excess / bend
    if curved < width:
        return width - curved * last_slope / bend
    return -first_slope * width * width / (2 * excess)
