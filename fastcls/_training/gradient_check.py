"""Compares a gradient with finite differences, along directions that between them test all of it.

All arrays are laid end to end in one vector. A *part* is a slice of it that may be wrong on its
own: an array's last row, which is often a bias, or the rest of that array.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.checks import as_count, as_numbers, check_finite

_STEPS = 4.0 ** -np.arange(6, 17)  # for weights up to 1. The smallest fit between two kinks
_LOSS_ROUNDING = 1e-15  # relative
_NEGLIGIBLE = 1e-4  # of the gradient's largest entry. A smaller slope is mostly rounding
_SMALL_SLOPE = 0.05  # of that along a random direction. Errors in a smaller one are relative to it
_CLEARLY_RIGHT = 1e-7  # an error at which no further step is tried
_SETTLED = 0.1  # of an error: if both sides and two steps agree so well, it is real
_SUSPECT = 2e-6  # an error that may come from a kink
_NUDGE = 1e-3  # of the weights' size
_RANDOM_DIRECTIONS = 2  # in each part


def gradient_check(
    f: Callable[[Any], tuple[float, Any]],
    W: Any,
    *,
    n_checks: int = 20,
    random_state: Any = None,
) -> float:
    """Measure how far a gradient is from the finite differences of its loss.

    Each array, and the last row of each matrix, is checked apart, along directions that involve
    all of its entries.

    Parameters
    ----------
    f : callable
        `f(W)` returns the loss, and its gradient in the form of `W`. It gets float64 copies.
    W : array-like, or dict of them
        The point at which to check. A dict is what `two_layer_loss` takes.
    n_checks : int, default 20
        How many single entries to check as well.
    random_state : int, Generator or None, default None
        Chooses the directions and the entries.

    Returns
    -------
    float
        The worst relative error: under 1e-5 for a right gradient, and over 1e-3 for a wrong one.
        A kink, as in a hinge or a ReLU, raises no false alarm.

    Examples
    --------
    >>> from fastcls import gradient_check
    >>> gradient_check(lambda W: ((W**2).sum(), 2 * W), [1.0, 2.0]) < 1e-5
    True
    >>> gradient_check(lambda W: ((W**2).sum(), W), [1.0, 2.0]) > 1e-3
    True
    """
    n_checks = as_count(n_checks, "n_checks")
    rng = np.random.default_rng(random_state)
    function = _FlatFunction(f, W)
    point = function.start
    error = _worst_error(function, point, n_checks, rng)
    if error <= _SUSPECT:
        return error
    # Where several kinks meet, as at weights of 0, no slope need match. Nearby there are none.
    nudged = point + _NUDGE * (_rms(point) or 1) * rng.normal(size=point.size)
    return min(error, _worst_error(function, nudged, n_checks, rng))


class _FlatFunction:
    """The user's function, of one vector."""

    def __init__(self, f: Callable[[Any], tuple[float, Any]], W: Any) -> None:
        self.f = f
        self.is_dict = isinstance(W, Mapping)
        given = W if self.is_dict else {"W": W}
        arrays = {
            name: np.array(as_numbers(a, name), np.float64, ndmin=1) for name, a in given.items()
        }
        if not arrays or not all(array.size for array in arrays.values()):
            raise ValueError("W is empty, or holds an empty array.")
        for name, array in arrays.items():
            check_finite(array, name)
        self.shapes = {name: array.shape for name, array in arrays.items()}
        self.ends = np.cumsum([array.size for array in arrays.values()])
        self.start = np.concatenate(list(arrays.values()), axis=None)

    def parts(self) -> Iterator[slice]:
        for shape, start, end in zip(self.shapes.values(), [0, *self.ends], self.ends):
            if len(shape) > 1 and shape[0] > 1:
                last_row = end - (end - start) // shape[0]
                yield slice(start, last_row)
                start = last_row
            yield slice(start, end)

    def loss(self, point: ndarray) -> float:
        return float(self._call(point)[0])

    def loss_and_gradient(self, point: ndarray) -> tuple[float, ndarray]:
        loss, given = self._call(point)
        if not self.is_dict:
            given = {"W": given}
        if not isinstance(given, Mapping) or not given.keys() >= self.shapes.keys():
            raise ValueError(f"f must give a dict of gradients, with the keys {list(self.shapes)}.")
        gradients = [np.array(given[name], np.float64, ndmin=1) for name in self.shapes]
        for (name, shape), gradient in zip(self.shapes.items(), gradients):
            if gradient.shape != shape:
                raise ValueError(
                    f"f gave a gradient of shape {gradient.shape} for a {name} of {shape}."
                )
        flat = np.concatenate(gradients, axis=None)
        if not (np.isfinite(loss) and np.isfinite(flat).all()):
            raise ValueError("f gave a loss or a gradient that contains NaN or infinity.")
        return float(loss), flat

    def _call(self, point: ndarray) -> tuple[float, Any]:
        pieces = np.split(point.copy(), self.ends[:-1])
        arrays = {name: a.reshape(shape) for (name, shape), a in zip(self.shapes.items(), pieces)}
        return self.f(arrays if self.is_dict else arrays["W"])


def _worst_error(
    function: _FlatFunction, point: ndarray, n_entries: int, rng: np.random.Generator
) -> float:
    loss, gradient = function.loss_and_gradient(point)
    negligible = max(_NEGLIGIBLE * np.abs(gradient).max(), np.finfo(float).tiny)

    def error_along(part: slice, direction: ndarray) -> float:
        """The least over several steps and sides, since a kink spoils only some of them."""
        direction = direction / math.sqrt(_dot(direction, direction))

        def rise(step: float) -> float:
            moved = point.copy()
            moved[part] += step * direction
            return function.loss(moved) - loss

        claimed = _dot(gradient[part], direction)
        least_size = max(_SMALL_SLOPE * _rms(gradient[part]), negligible)
        least = 1.0
        coarser = np.ones(3)
        for step in max(_rms(point[part]), 1) * _STEPS:
            above = rise(step) / step
            below = -rise(-step) / step
            slopes = np.array([(above + below) / 2, above, below])
            noise = _LOSS_ROUNDING * abs(loss) / step if slopes.any() or claimed else 0
            sizes = np.maximum(abs(slopes) + abs(claimed), least_size)
            errors = abs(slopes - claimed) / sizes
            # One slope may match a wrong claim by chance, but not at two steps in a row.
            least = min(least, np.maximum(errors + noise / sizes, coarser).min())
            is_settled = np.ptp([*errors, *coarser]) < _SETTLED * least  # no kink is near
            if least < _CLEARLY_RIGHT or is_settled:
                break
            coarser = errors
        return least

    entries = rng.choice(point.size, min(n_entries, point.size), replace=False)
    errors = [error_along(slice(entry, entry + 1), np.ones(1)) for entry in entries]
    for part in function.parts():
        errors += [error_along(part, d) for d in _directions(point[part], gradient[part], rng)]
    return float(max(errors))


def _directions(weights: ndarray, gradient: ndarray, rng: np.random.Generator) -> Iterator[ndarray]:
    """Random ones; the gradient, which shows a wrong scale; and one that shows a wrong penalty.

    A penalty's gradient points along the weights. It stands out where the rest has no slope.
    """
    yield from rng.normal(size=(_RANDOM_DIRECTIONS, len(weights)))
    if gradient.any():
        along = gradient / np.abs(gradient).max()
        yield along
        weights = weights - along * _dot(weights, along) / _dot(along, along)
    if _dot(weights, weights):
        yield weights


def _dot(a: ndarray, b: ndarray) -> float:
    """Without BLAS, whose idle threads would spin while `f` runs."""
    return float(np.sum(a * b))


def _rms(values: ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
