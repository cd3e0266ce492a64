"""Second-order sums over a shard, for the solver. They are matrix products, so BLAS does them."""

import numpy as np
from numpy import ndarray

from fastcls._kernels.examples import Frame
from fastcls._kernels.losses import Loss
from fastcls._ops.training.shard import Shard


def scatter(shard: Shard, frame: Frame, probes: ndarray | None) -> ndarray:
    """Σ weight × x xᵀ over the centred rows, or that times the columns of `probes`."""
    columns = shard.width if probes is None else probes.shape[1]
    narrow = None if probes is None else probes.astype(frame.scale.dtype)

    def add(rows: ndarray, _: ndarray, weights: ndarray) -> ndarray:
        if (weights != 1).any():
            rows *= np.sqrt(weights, dtype=rows.dtype)[:, None]
        x = rows[:, :-1]
        return (x.T @ (x if narrow is None else x @ narrow)).astype(np.float64, copy=False)

    return shard.sum_staged(add, frame, shard.width * columns, 8 * shard.width * columns)


def hessian(shard: Shard, frame: Frame, loss: Loss, weights: ndarray, basis: ndarray) -> ndarray:
    """The summed loss's Hessian along the basis: (classes, directions, classes, directions).

    A row's Hessian by its scores is Σ coupling × (e_a − e_b)(e_a − e_b)ᵀ over pairs of classes.
    """
    shape = (len(weights), basis.shape[1]) * 2

    def add(rows: ndarray, labels: ndarray, row_weights: ndarray) -> ndarray:
        sums, z, scores = np.zeros(shape), rows @ basis, weights @ rows.T
        if loss.is_hinge:  # a margin within the smoothed zone couples its class with the right one
            margins = scores - scores[labels, np.arange(len(rows))] + loss.delta
            left = (labels == np.arange(len(weights))[:, None]) * (row_weights / loss.smoothing)
            right = (margins > 0) & (margins < loss.smoothing)
        else:  # p_a × p_b
            right = np.exp(scores - scores.max(axis=0))
            right /= right.sum(axis=0)
            left = right * (row_weights / 2)
        for a in range(len(weights)):
            for b, coupling in enumerate(left[a] * right[:a] + right[a] * left[:a]):
                coupled = np.flatnonzero(coupling > 1e-8 * coupling.max())
                roots = z[coupled] * np.sqrt(coupling[coupled, None])
                sums[a, :, b] = sums[b, :, a] = -(roots.T @ roots)
        for a in range(len(weights)):
            sums[a, :, a] = -sums[a].sum(axis=1)
        return sums

    size = (shape[0] * shape[1]) ** 2
    return shard.sum_staged(add, frame, 1 + size // 64, 8 * size)
