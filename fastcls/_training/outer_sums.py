"""Sums of x xᵀ over groups of rows, from which the Hessians are made."""

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import frozen
from fastcls._runtime.pool import blocks, checkpoint
from fastcls._training import sizes
from fastcls._training.kernels.examples import Standardizer
from fastcls._training.kernels.outer import couple_classes, outer_kernel
from fastcls._training.layout import staging_area
from fastcls._training.linear_sums import gradient_area
from fastcls._training.shard import Shard


def pair_hessian(
    shard: Shard,
    standardizer: Standardizer,
    n_classes: int,
    row_ids: ndarray,
    wrong: ndarray,
    curvatures: ndarray,
) -> ndarray:
    """The Hessian of Σ curvature × margin² / 2, over pairs of a numbered row and a wrong class."""
    labels = shard.data.labels[row_ids]
    high = np.maximum(labels, wrong)
    low = np.minimum(labels, wrong)
    groups = high * (high - 1) // 2 + low  # as `group_of` numbers them
    order = np.argsort(groups, kind="stable")
    n_groups = n_classes * (n_classes - 1) // 2
    sums = outer_sums(
        shard, standardizer, n_groups, row_ids[order], groups[order], curvatures[order]
    )
    return coupled(sums.astype(np.float64, copy=False), n_classes)


def coupled(blocks: ndarray, n_classes: int) -> ndarray:
    """From a block for each two classes, the Hessian: (classes − 1, size) twice over."""
    shape = n_classes - 1, blocks.shape[1]
    hessian = np.zeros((shape[0] * shape[1],) * 2)
    couple_classes(blocks, hessian)
    return hessian.reshape(shape * 2)


def outer_sums(
    shard: Shard,
    standardizer: Standardizer,
    n_groups: int,
    row_ids: ndarray,
    groups: ndarray,
    factors: ndarray,
) -> ndarray:
    """For each group, Σ factor × x xᵀ over its numbered rows. The blocks' rows are padded."""
    dtype = standardizer.scale.dtype
    size = shard.width + 1
    sums = gradient_area(n_groups * size, shard.width, dtype).reshape(n_groups, size, -1)
    staged = staging_area(sizes.OUTER_ROWS, shard.width, dtype)
    kernel = outer_kernel(dtype.name)
    groups = frozen(groups)
    roots = np.sqrt(factors, dtype=np.float64)
    for span in blocks(len(row_ids), sizes.CALL_WORK // size**2):
        checkpoint()
        kernel(
            shard.data.rows, row_ids[span], groups[span], roots[span], standardizer, staged, sums
        )
    return sums
