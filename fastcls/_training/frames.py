"""Chooses how a model sees the rows (centred, scaled, in which type), and converts its weights."""

from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._kernels.examples import Frame
from fastcls._ops.arrays import round_up
from fastcls._simd.cpu import LANES
from fastcls._training.shard import Census


def precision(census: Census, n_outputs: int, variances: ndarray) -> Any:
    """A fit works in float32 only where that saves time, and the squares are within its range."""
    is_ordinary = ((variances == 0) | ((variances > 1e-24) & (variances < 1e24))).all()
    is_large = census.n_rows * census.width * n_outputs > 2**22
    return np.float32 if is_ordinary and is_large else np.float64


def make_frame(census: Census, centre: Any, scale: Any, has_bias: bool, dtype: Any) -> Frame:
    """The centre is subtracted in a type that holds the rows exactly; the result is in `dtype`."""
    width, length = census.width, round_up(census.width + 1, LANES)
    frame = Frame(np.zeros(length, np.result_type(census.dtype, dtype)), np.zeros(length, dtype))
    frame.centre[:width], frame.scale[:width], frame.centre[width] = centre, scale, -float(has_bias)
    return frame


def to_raw(weights: ndarray, frame: Frame) -> ndarray:
    """A layer's (outputs, features + 1) weights, from those on the frame to those on raw rows."""
    width = weights.shape[1] - 1
    coef = weights[:, :width] * frame.scale[:width].astype(np.float64)
    return np.column_stack([coef, weights[:, width] - coef @ frame.centre[:width]])


def to_frame(weights: ndarray, frame: Frame) -> ndarray:
    coef, width = weights[:, :-1], weights.shape[1] - 1
    bias = (weights[:, width] + coef @ frame.centre[:width]) * -frame.centre[width]
    return np.column_stack([coef / frame.scale[:width], bias])
