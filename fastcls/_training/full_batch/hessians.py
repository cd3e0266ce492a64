"""Parts and products of the Hessian, summed over a shard. `Loss.hessian` sums all of it."""

from collections.abc import Callable
from functools import reduce
from itertools import starmap

import numpy as np
from numpy import ndarray

from fastcls._training import sizes, sparse
from fastcls._training.kernels.examples import Standardizer
from fastcls._training.linear_sums import class_scores
from fastcls._training.losses import Loss
from fastcls._training.outer_sums import outer_sums
from fastcls._training.shard import Shard

ROWS_PER_WEIGHT = 20  # enough to estimate a class's block; beyond that, rows are thinned out
_TINY = 1e-30  # which float32 can still invert
_LEAST_VARIANCE = 1e-12  # of the largest, so that no constant feature makes a row important


def scatter(shard: Shard, standardizer: Standardizer, probes: ndarray | None) -> ndarray:
    """Σ weight × x xᵀ over the centred rows, or that times the columns of `probes`."""
    columns = shard.width if probes is None else probes.shape[1]
    narrow = None if probes is None else probes.astype(standardizer.scale.dtype)

    def add(rows: ndarray, _: ndarray, weights: ndarray) -> ndarray:
        if (weights != 1).any():
            rows *= np.sqrt(weights, dtype=rows.dtype)[:, None]
        x = rows[:, :-1]
        return (x.T @ (x if narrow is None else x @ narrow)).astype(np.float64, copy=False)

    return shard.sum_staged(add, standardizer, shard.width * columns, 8 * shard.width * columns)


def class_hessians(
    shard: Shard, standardizer: Standardizer, loss: Loss, weights: ndarray, variances: ndarray
) -> ndarray:
    """Estimates the lower triangle of each output's own block of the Hessian."""
    dtype = standardizer.scale.dtype
    size = weights.shape[1]
    narrow = weights.astype(dtype)
    budget = max(2, ROWS_PER_WEIGHT * weights.size / shard.summary.n_rows)  # entries for each row
    precisions = 1 / (variances + _LEAST_VARIANCE * variances.max() + _TINY)
    precisions = np.append(precisions, 1).astype(dtype)
    wider = loss.with_wider_curvature()

    def thinned(rows: ndarray, labels: ndarray, row_weights: ndarray) -> ndarray:
        """Where rows are plentiful, the unimportant are left out and those kept count for them."""
        curvatures = wider.curvatures(class_scores(narrow, rows), labels)
        curvatures = curvatures[-len(weights) :] * row_weights
        importance = curvatures * (np.square(rows, out=rows) @ precisions)
        chances = np.minimum(importance * (budget * len(rows) / (importance.sum() + _TINY)), 1)
        # Systematic sampling: an entry is kept if the chances' running sum passes a whole number.
        n_passed = np.cumsum(chances).astype(int)
        is_kept = np.diff(n_passed, prepend=0).reshape(chances.shape) > 0
        return np.divide(curvatures, chances, out=np.zeros(chances.shape, dtype), where=is_kept)

    def run(row_ids: ndarray) -> ndarray:
        staged = shard.staged(row_ids, standardizer, sizes.SCORE_ARRAYS * len(weights))
        curvatures = np.hstack([thinned(*block) for block in staged])
        outputs, positions = np.nonzero(curvatures)
        kept = curvatures[outputs, positions]
        return outer_sums(shard, standardizer, len(weights), row_ids[positions], outputs, kept)

    row_work = size**2 // 4 + sizes.SCORE_ARRAYS * len(weights)
    return shard.sum(run, row_work, narrow.nbytes * size)[:, :, :size]


def bias_couplings(
    shard: Shard, standardizer: Standardizer, loss: Loss, weights: ndarray
) -> ndarray:
    """Σ curvature × row for each class: the bias's line of its own block of the Hessian."""
    narrow = weights.astype(standardizer.scale.dtype)

    def add(rows: ndarray, labels: ndarray, row_weights: ndarray) -> ndarray:
        curvatures = loss.curvatures(class_scores(narrow, rows), labels)
        curvatures *= row_weights.astype(rows.dtype)
        return (curvatures @ rows).astype(np.float64, copy=False)

    return _sum_by_scores(shard, standardizer, add, weights)


def hessian_diagonal(
    shard: Shard, standardizer: Standardizer, loss: Loss, weights: ndarray
) -> ndarray:
    if shard.summary.is_sparse:
        return _sparse_diagonal(shard, standardizer, loss, weights)

    def add(rows: ndarray, labels: ndarray, row_weights: ndarray) -> ndarray:
        curvatures = loss.curvatures(class_scores(weights, rows), labels)
        return (curvatures[-len(weights) :] * row_weights) @ np.square(rows, out=rows)

    return _sum_by_scores(shard, standardizer, add, weights)


def _sparse_diagonal(
    shard: Shard, standardizer: Standardizer, loss: Loss, weights: ndarray
) -> ndarray:
    def to_curvatures(padded_scores: ndarray, row_ids: ndarray) -> float:
        scores = padded_scores[:, : len(row_ids)]
        scores[:] = loss.curvatures(scores, shard.data.labels[row_ids])
        scores *= shard.data.weights[row_ids]
        return 0.0

    return sparse.sum_squares(shard, standardizer, weights, to_curvatures)


def hessian_product(
    shard: Shard, standardizer: Standardizer, loss: Loss, weights: ndarray, direction: ndarray
) -> ndarray:
    """The Hessian times a direction, which has the shape of the weights."""
    if shard.summary.is_sparse:
        return _sparse_product(shard, standardizer, loss, weights, direction)

    def add(rows: ndarray, labels: ndarray, row_weights: ndarray) -> ndarray:
        scores = class_scores(weights, rows)
        moves = class_scores(direction, rows)
        changes = _derivative_changes(loss, scores, moves, labels)
        return (changes[-len(weights) :] * row_weights) @ rows

    return _sum_by_scores(shard, standardizer, add, weights)


def _sparse_product(
    shard: Shard, standardizer: Standardizer, loss: Loss, weights: ndarray, direction: ndarray
) -> ndarray:
    table = sparse.as_table(weights, standardizer)

    def to_changes(padded_moves: ndarray, row_ids: ndarray) -> float:
        moves = padded_moves[:, : len(row_ids)]
        scores = sparse.scores_of(shard, table, row_ids, len(weights))[:, : len(row_ids)]
        moves[:] = _derivative_changes(loss, scores, moves, shard.data.labels[row_ids])
        moves *= shard.data.weights[row_ids]
        return 0.0

    sums = sparse.sum_gradient(shard, standardizer, direction, to_changes)
    return sums[1:].reshape(direction.shape)


def _derivative_changes(loss: Loss, scores: ndarray, moves: ndarray, labels: ndarray) -> ndarray:
    """How each row's derivatives by its scores change as the scores move."""
    own = labels, np.arange(len(labels))
    moves = moves - moves[own]
    changes = loss.alpha_changes(scores, moves, labels)
    changes[own] = 0
    changes[own] = -changes.sum(axis=0)
    return changes


def _sum_by_scores(
    shard: Shard, standardizer: Standardizer, add: Callable[..., ndarray], weights: ndarray
) -> ndarray:
    more = sizes.SCORE_ARRAYS * len(weights)

    def run(row_ids: ndarray) -> ndarray:
        return reduce(np.add, starmap(add, shard.staged(row_ids, standardizer, more)))

    return shard.sum(run, weights.size + more, weights.nbytes)
