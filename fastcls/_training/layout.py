"""The padded arrays that the training kernels work in."""

from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import aligned_zeros, round_up
from fastcls._simd.cpu import LANES, PANEL
from fastcls._training.kernels.optimizer import Layer

ROW_GROUP = 4  # a product reads up to so many rows at once, also past the last


def padded(matrix: ndarray, multiple: int, dtype: Any) -> ndarray:
    result = aligned_zeros((len(matrix), round_up(matrix.shape[1], multiple)), dtype)
    result[:, : matrix.shape[1]] = matrix
    return result


def staging_area(height: int, width: int, dtype: Any) -> ndarray:
    """An odd number of cache lines in a row keeps a column from filling one set of the cache."""
    return aligned_zeros((round_up(height, ROW_GROUP), round_up(width + 1, PANEL) + LANES), dtype)


def make_layer(weights: ndarray, penalties: Any, dtype: Any) -> Layer:
    """From (outputs, inputs + 1) weights, and each input's factor of its squared weights."""
    zeros = np.zeros(weights.shape)
    penalty = np.zeros((1, weights.shape[1]))
    penalty[0, :-1] = 2 * penalties
    values, velocity, power = (padded(each, LANES, dtype) for each in (weights, zeros, zeros))
    gradient = padded(zeros, PANEL, dtype)
    return Layer(values, gradient, velocity, power, padded(penalty, LANES, dtype)[0])
