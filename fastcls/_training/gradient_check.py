"""Compares a gradient with finite differences."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from fastcls._ops.checks import as_count, as_numbers, check_finite


def gradient_check(
    f: Callable[[ndarray], tuple[float, ArrayLike]],
    W: ArrayLike,
    *,
    n_checks: int = 20,
    random_state: Any = None,
) -> float:
    """The worst relative error of the gradient of `f(W) -> (loss, dW)`, at some random entries.

    A right gradient gives about 1e-6 or less, and a wrong one more than 1e-3. `f` is called on a
    float64 copy of W. Each entry is tried with several steps, and to either side as well as both,
    so that a kink nearby, as in a hinge or a ReLU, raises no false alarm.
    """
    point = np.array(as_numbers(W, "W"), np.float64, order="C", ndmin=1)
    check_finite(point, "W")
    loss, gradient = f(point.copy())
    gradient = np.array(gradient, np.float64, ndmin=1)
    if gradient.shape != point.shape or point.size == 0:
        raise ValueError(f"f gave a gradient of shape {gradient.shape} for a W of {point.shape}.")
    if not (np.isfinite(loss) and np.isfinite(gradient).all()):
        raise ValueError("f gave a loss or a gradient that contains NaN or infinity.")
    negligible = 1e-4 * np.abs(gradient).max()

    def error(entry: int) -> float:
        def rise(step: float) -> float:
            moved = point.copy()
            moved.flat[entry] += step
            return float(f(moved)[0]) - float(loss)

        claimed, least = gradient.flat[entry], 1.0
        for step in max(abs(point.flat[entry]), 1) * 10.0 ** -np.arange(4, 10):
            above, below = rise(step) / step, -rise(-step) / step
            noise = 1e-15 * abs(loss) / step
            for slope in ((above + below) / 2, above, below):
                size = max(abs(slope) + abs(claimed), negligible, 1e-300)
                least = min(least, (abs(slope - claimed) + noise * bool(slope or claimed)) / size)
            if least < 1e-8:
                break
        return least

    count = min(as_count(n_checks, "n_checks"), point.size)
    entries = np.random.default_rng(random_state).choice(point.size, count, replace=False)
    return float(max(map(error, entries)))
