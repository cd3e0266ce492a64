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
    """The summed loss's Hessian along the basis: (classes, directions, classes, directions)."""
    shape = (len(weights), basis.shape[1]) * 2

    def add(rows: ndarray, labels: ndarray, row_weights: ndarray) -> ndarray:
        sums, z = np.zeros(shape), rows @ basis
        left, right = _couplings(loss, weights @ rows.T, labels, row_weights, 0)
        for a in range(len(weights)):
            for b, coupling in enumerate(left[a] * right[:a] + right[a] * left[:a]):
                coupled = np.flatnonzero(coupling > 1e-8 * coupling.max())
                roots = z[coupled]
                roots *= np.sqrt(coupling[coupled, None])
                sums[a, :, b] = sums[b, :, a] = -(roots.T @ roots)
        for a in range(len(weights)):
            sums[a, :, a] = -sums[a].sum(axis=1)
        return sums

    size = (shape[0] * shape[1]) ** 2
    return shard.sum_staged(add, frame, 1 + size // 64, 8 * size)


def class_hessians(
    shard: Shard, frame: Frame, loss: Loss, weights: ndarray, variances: ndarray
) -> ndarray:
    """Estimates each class's own block of the Hessian: (classes, features + 1, features + 1)."""
    shape, dtype = (*weights.shape, weights.shape[1]), frame.scale.dtype
    narrow, budget = weights.astype(dtype), max(2, 20 * weights.size / shard.census.n_rows)
    precisions = np.append(1 / (variances + 1e-12 * variances.max() + 1e-30), 1).astype(dtype)
    temporaries = 16 * len(weights)  # the values that `roots` makes for each row

    def roots(rows: ndarray, labels: ndarray, row_weights: ndarray) -> ndarray:
        """The root of each row's curvature for each class, or 0 where the row is left out."""
        left, right = _couplings(loss, narrow @ rows.T, labels, row_weights, 0.5)
        curvatures = left * (right.sum(axis=0) - right) + right * (left.sum(axis=0) - left)
        # Where rows are plentiful, the unimportant are thinned out and those kept count for them.
        importance = curvatures * (np.square(rows, out=rows) @ precisions)
        chances = np.minimum(importance * (budget * len(rows) / (importance.sum() + 1e-30)), 1)
        kept = np.diff(np.cumsum(chances).astype(int), prepend=0).reshape(chances.shape) > 0
        return np.sqrt(kept * curvatures / np.where(kept, chances, 1), dtype=dtype)

    def run(numbers: ndarray) -> ndarray:
        sums, staged = np.zeros(shape, dtype), shard.staged(numbers, frame, temporaries)
        for out, root in zip(sums, np.hstack([roots(*block) for block in staged])):
            factors = root[root > 0, None]
            for rows, _, _ in shard.staged(numbers[root > 0], frame):
                rows *= factors[: len(rows)]
                out += rows.T @ rows
                factors = factors[len(rows) :]
        return sums

    return shard.sum(run, shape[1] ** 2 // 4 + temporaries, narrow.nbytes * shape[1])


def _couplings(
    loss: Loss, scores: ndarray, labels: ndarray, weights: ndarray, widening: float
) -> tuple[ndarray, ndarray]:
    """A row's Hessian by its scores is Σ left_a × right_b × (e_a − e_b)(e_a − e_b)ᵀ over a, b."""
    if loss.is_hinge:  # a margin within the smoothed zone couples its class with the right one
        margins = scores - scores[labels, np.arange(len(labels))] + loss.delta
        zone = loss.smoothing * (1 + 2 * widening)
        is_right = labels == np.arange(len(scores))[:, None]
        return is_right * (weights / zone), 1.0 * (abs(margins - loss.smoothing / 2) < zone / 2)
    odds = np.exp(scores - scores.max(axis=0))
    probabilities = odds / odds.sum(axis=0)
    return probabilities * (weights / 2), probabilities
