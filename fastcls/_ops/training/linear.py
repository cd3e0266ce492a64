"""The linear models' sums over a shard. Weights are (classes, features + 1), with the bias last."""

from threading import get_ident

import numpy as np
from numpy import ndarray

from fastcls._kernels.examples import Frame
from fastcls._kernels.linear import Scratch, gradient_kernel
from fastcls._kernels.losses import Loss
from fastcls._ops.arrays import aligned_zeros, round_up
from fastcls._ops.training.layout import padded, staging_area
from fastcls._ops.training.shard import Shard
from fastcls._simd.cpu import LANES, PANEL


def make_scratch(n_classes: int, frame: Frame, width: int) -> Scratch:
    height = 64 if frame.scale.nbytes < 2**12.5 else 32 if frame.scale.nbytes < 2**14 else 16
    dtype = frame.scale.dtype
    return Scratch(staging_area(height, width, dtype), aligned_zeros((n_classes, height), dtype))


def loss_and_gradient(shard: Shard, frame: Frame, loss: Loss, weights: ndarray) -> ndarray:
    """The weighted sum of the losses, and then that of their gradients, as one flat array."""
    dtype = frame.scale.dtype
    kernel, whole_vectors = gradient_kernel(dtype.name), padded(weights, LANES, dtype)
    spaces: dict[int, tuple[Scratch, ndarray]] = {}

    def run(numbers: ndarray) -> ndarray:
        if (thread := get_ident()) not in spaces:
            gradient = aligned_zeros((len(weights), round_up(shard.width + 1, PANEL)), dtype)
            spaces[thread] = make_scratch(len(weights), frame, shard.width), gradient
        (scratch, gradient), sums = spaces[thread], np.empty(1 + weights.size)
        sums[0] = kernel(loss, whole_vectors, shard.data, numbers, frame, scratch, gradient)
        sums[1:].reshape(weights.shape)[:] = gradient[:, : shard.width + 1]
        return sums

    return shard.sum(run, weights.size, 8 * weights.size)
