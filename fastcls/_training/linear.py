"""The linear models' sums over a shard.

Weights are (outputs, features + 1), with the bias last. There is an output for each class, or one
for two classes: the second's score less the first's.
"""

from collections.abc import Callable
from functools import partial
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._kernels.examples import Frame
from fastcls._kernels.linear import Scratch, gradient_kernel
from fastcls._kernels.losses import Loss
from fastcls._ops.arrays import aligned_zeros, round_up
from fastcls._simd.cpu import LANES, STEPS
from fastcls._training.layout import padded, staging_area
from fastcls._training.shard import Shard

BlockKernel = Callable[..., Any]  # of (weights, data, numbers, frame, scratch, gradient)

# A row's work is counted in weights, each of which takes two multiply-adds.
_STAGING_COST = 2  # of reading and converting one feature
_LOSS_COST = 16  # of one class's share of the loss
_ROW_COST = 256  # of its label, its weight and the sums across lanes: most of a narrow row's time


class Plane(NamedTuple):
    """offset + slopes·weights, which is nowhere above the mean loss."""

    offset: float
    slopes: ndarray


def class_scores(weights: ndarray, rows: ndarray) -> ndarray:
    """Of staged rows: (classes, rows), also when two classes share one output."""
    scores = weights @ rows.T
    return np.vstack([np.zeros_like(scores), scores]) if len(weights) == 1 else scores


def make_scratch(n_classes: int, frame: Frame, width: int) -> Scratch:
    height = 64 if frame.scale.nbytes < 2**12.5 else 32 if frame.scale.nbytes < 2**14 else 16
    dtype = frame.scale.dtype
    return Scratch(staging_area(height, width, dtype), aligned_zeros((n_classes, height), dtype))


def gradient_area(n_outputs: int, width: int, dtype: Any) -> ndarray:
    """Rows of whole tiles or vectors, and no more: a product fills every column."""
    columns = STEPS[f"{np.dtype(dtype).name}_dot"].columns if n_outputs > 1 else LANES
    return aligned_zeros((n_outputs, round_up(width + 1, columns)), dtype)


def sum_blocks(
    shard: Shard, frame: Frame, weights: ndarray, n_scores: int, kernel: BlockKernel
) -> ndarray:
    """Sum a kernel over the shard: its results, and then its gradients, as one flat array."""
    dtype, (n_outputs, size) = frame.scale.dtype, weights.shape

    def make_space() -> tuple[ndarray, Scratch, ndarray]:
        scratch = make_scratch(n_scores, frame, shard.width)
        return padded(weights, LANES, dtype), scratch, gradient_area(n_outputs, shard.width, dtype)

    def run(numbers: ndarray) -> ndarray:
        key = get_ident(), dtype, n_outputs
        if key not in shard.spaces:
            shard.spaces[key] = make_space()
        whole_vectors, scratch, gradient = shard.spaces[key]
        whole_vectors[:, :size] = weights
        result = kernel(whole_vectors, shard.data, numbers, frame, scratch, gradient)
        return np.concatenate([result, gradient[:, :size]], axis=None, dtype=float)

    row_work = (n_outputs + _STAGING_COST) * size + _LOSS_COST * n_scores + _ROW_COST
    return shard.sum(run, row_work, 8 * weights.size)


def loss_and_gradient(shard: Shard, frame: Frame, loss: Loss, weights: ndarray) -> ndarray:
    """The weighted sum of the losses, and then that of their gradients, as one flat array."""
    kernel = partial(gradient_kernel(frame.type_name), loss)
    return sum_blocks(shard, frame, weights, max(len(weights), 2), kernel)
