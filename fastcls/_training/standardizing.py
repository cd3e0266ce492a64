"""Chooses how a model sees the rows (centred, scaled, in which type), and converts its weights."""

from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import round_up
from fastcls._simd.cpu import LANES
from fastcls._training.kernels.examples import Standardizer
from fastcls._training.shard import Summary

_LEAST_VARIANCE = 1e-24  # well within float32's range, even in long sums
_MOST_VARIANCE = 1e24  # and so is this
_LEAST_SINGLE_WORK = 2**22  # multiply-adds in a pass. With fewer, the interpreter sets the pace


def precision(summary: Summary, n_outputs: int, variances: ndarray) -> Any:
    """A fit works in float32 only where that saves time, and the squares are within its range."""
    is_large = summary.n_rows * summary.width * n_outputs > _LEAST_SINGLE_WORK
    return np.float32 if is_large and suit_float32(variances) else np.float64


def suit_float32(variances: ndarray) -> bool:
    is_in_range = (variances > _LEAST_VARIANCE) & (variances < _MOST_VARIANCE)
    return bool((is_in_range | (variances == 0)).all())


def make_standardizer(
    summary: Summary, centre: Any, scale: Any, has_bias: bool, dtype: Any
) -> Standardizer:
    """The centre is subtracted in a type that holds the rows exactly; the result is in `dtype`."""
    width = summary.width
    length = round_up(width + 1, LANES)
    standardizer = Standardizer(
        np.zeros(length, np.result_type(summary.dtype, dtype)), np.zeros(length, dtype)
    )
    standardizer.centre[:width] = centre
    standardizer.scale[:width] = scale
    standardizer.centre[width] = -float(has_bias)  # which is negated to give the bias's feature
    return standardizer


def to_raw(weights: ndarray, standardizer: Standardizer) -> ndarray:
    """A layer's (outputs, features + 1) weights, from those on standardised rows to raw."""
    width = weights.shape[1] - 1
    coef = weights[:, :width] * standardizer.scale[:width].astype(np.float64)
    return np.column_stack([coef, weights[:, width] - coef @ standardizer.centre[:width]])


def to_standardized(weights: ndarray, standardizer: Standardizer) -> ndarray:
    coef = weights[:, :-1]
    width = weights.shape[1] - 1
    bias_feature = -standardizer.centre[width]
    bias = (weights[:, width] + coef @ standardizer.centre[:width]) * bias_feature
    return np.column_stack([coef / standardizer.scale[:width], bias])
