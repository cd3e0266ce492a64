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

from fastcls._input.arrays import aligned_zeros, round_up
from fastcls._kernels.products import CACHED_BYTES
from fastcls._simd.cpu import LANES, STEPS
from fastcls._training import sizes, sparse
from fastcls._training.kernels.duals import Duals, full_pass_kernel, full_pass_scores
from fastcls._training.kernels.examples import Standardizer
from fastcls._training.kernels.gradient import ONE_ROW, PACKED, TILED, Scratch, gradient_kernel
from fastcls._training.kernels.losses import LossParameters, differentiate_block
from fastcls._training.layout import padded, staging_area
from fastcls._training.shard import Shard

BlockKernel = Callable[..., Any]  # of (weights, data, row_ids, standardizer, scratch, gradient)

# A row's work is counted in weights, each of which takes two multiply-adds.
_STAGING_COST = 2  # of reading and converting one feature
_LOSS_COST = 16  # of one class's share of the loss
_ROW_COST = 256  # of its label, its weight and the sums across lanes: most of a narrow row's time


class Plane(NamedTuple):
    """offset + gradient·weights, which is nowhere above the mean loss."""

    offset: float
    gradient: ndarray


def class_scores(weights: ndarray, rows: ndarray) -> ndarray:
    """Of staged rows: (classes, rows), also when two classes share one output."""
    scores = weights @ rows.T
    return np.vstack([np.zeros_like(scores), scores]) if len(weights) == 1 else scores


def product_form(n_rows: int) -> str:
    """For so many rows of weights. Many are worth packing each block of examples for."""
    if n_rows == 1:
        return ONE_ROW
    return PACKED if n_rows >= sizes.PACKED_CLASSES else TILED


def make_scratch(n_classes: int, standardizer: Standardizer, width: int) -> Scratch:
    dtype = standardizer.scale.dtype
    height = sizes.LINEAR_ROWS
    panels = None
    if product_form(n_classes) == PACKED:
        columns = STEPS[f"{standardizer.type_name}_dot"].columns
        n_steps = height // columns * CACHED_BYTES // dtype.itemsize
        panels = aligned_zeros((n_steps, columns), dtype)
    if n_classes < sizes.CLASSES_BEYOND_CACHE:
        while height > LANES and height * standardizer.scale.nbytes > sizes.LINEAR_BYTES:
            height //= 2
    # An odd number of cache lines in a row keeps a column from filling one set of the cache.
    scores = aligned_zeros((n_classes, height + LANES), dtype)
    return Scratch(staging_area(height, width, dtype), scores, panels)


def gradient_area(n_outputs: int, width: int, dtype: Any) -> ndarray:
    """Rows of whole tiles or vectors, and no more: a product fills every column."""
    columns = STEPS[f"{np.dtype(dtype).name}_dot"].columns if n_outputs > 1 else LANES
    return aligned_zeros((n_outputs, round_up(width + 1, columns)), dtype)


def sum_blocks(
    shard: Shard, standardizer: Standardizer, weights: ndarray, n_scores: int, kernel: BlockKernel
) -> ndarray:
    """Sum a kernel over the shard: its results, and then its gradients, as one flat array."""
    dtype = standardizer.scale.dtype
    n_outputs, size = weights.shape
    whole_vectors = padded(weights, LANES, dtype)

    def run(row_ids: ndarray) -> ndarray:
        key = get_ident(), dtype, n_outputs
        if key not in shard.spaces:
            scratch = make_scratch(n_scores, standardizer, shard.width)
            shard.spaces[key] = scratch, gradient_area(n_outputs, shard.width, dtype)
        scratch, gradient = shard.spaces[key]
        sums = kernel(whole_vectors, shard.data, row_ids, standardizer, scratch, gradient)
        result = np.ravel(sums)  # one number, or several
        flat = np.empty(len(result) + weights.size)
        flat[: len(result)] = result
        flat[len(result) :].reshape(weights.shape)[:] = gradient[:, :size]
        return flat

    row_work = (n_outputs + _STAGING_COST) * size + _LOSS_COST * n_scores + _ROW_COST
    return shard.sum(run, row_work, 8 * weights.size)


def loss_and_gradient(
    shard: Shard, standardizer: Standardizer, loss: LossParameters, weights: ndarray
) -> ndarray:
    """The weighted sum of the losses, and then that of their gradients, as one flat array."""
    if shard.summary.is_sparse:
        differentiate = partial(differentiate_block, loss, shard.data)
        return sparse.sum_gradient(shard, standardizer, weights, differentiate)
    kernel = partial(gradient_kernel(standardizer.type_name, product_form(len(weights))), loss)
    return sum_blocks(shard, standardizer, weights, max(len(weights), 2), kernel)


def full_pass(
    shard: Shard,
    standardizer: Standardizer,
    duals: Duals,
    delta: float,
    threshold: float,
    weights: ndarray,
) -> ndarray:
    """Find the SVM's active pairs. Returns the sums of the losses, alphas and their gradients."""
    if shard.summary.is_sparse:
        differentiate = partial(full_pass_scores, duals, delta, threshold, shard.data)
        return sparse.sum_gradient(shard, standardizer, weights, differentiate)
    kernel = full_pass_kernel(standardizer.type_name, product_form(len(weights)))
    kernel = partial(kernel, duals, delta, threshold)
    return sum_blocks(shard, standardizer, weights, max(len(weights), 2), kernel)
