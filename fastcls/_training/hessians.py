"""Second-order sums over a shard, for the solvers.

Both losses ignore a shift of all scores, so a full Hessian is singular. Here it leaves out the
first class, as if its weights were held at 0.
"""

from collections.abc import Callable
from functools import reduce
from itertools import starmap

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import frozen
from fastcls._runtime.pool import blocks, checkpoint
from fastcls._training import sizes, sparse
from fastcls._training.kernels.examples import Standardizer
from fastcls._training.kernels.losses import Loss
from fastcls._training.kernels.outer import couple_classes, outer_kernel
from fastcls._training.layout import staging_area
from fastcls._training.linear_sums import class_scores, gradient_area
from fastcls._training.shard import Shard

ROWS_PER_WEIGHT = 20  # enough to estimate a class's block; beyond that, rows are thinned out
_TEMPORARIES = 16  # arrays of the scores' size that NumPy makes on the way to a curvature
_TINY = 1e-30  # which float32 can still invert
_LEAST_VARIANCE = 1e-12  # of the largest, so that no constant feature makes a row important
_LEAST_ODDS = 1e-18  # the squares of smaller ones would be subnormal in float32, and slow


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


def hessian(shard: Shard, standardizer: Standardizer, loss: Loss, weights: ndarray) -> ndarray:
    """The summed loss's Hessian: (classes − 1, features + 1) twice over. All in float64."""
    n_classes = max(len(weights), 2)
    size = weights.shape[1]
    n_weights = (n_classes - 1) * size

    def add_softmax(rows: ndarray, labels: ndarray, row_weights: ndarray) -> ndarray:
        # Classes a and b are coupled by p_a × p_b. A class's own block is the sum of its couplings,
        # which, unlike p − p², cancels nothing.
        shares = _probabilities(class_scores(weights, rows)) * np.sqrt(row_weights)
        if n_classes == 2:
            rows *= np.sqrt(shares[0] * shares[1])[:, None]
            return (rows.T @ rows).reshape(1, size, 1, size)
        spread = np.einsum("cn,nj->ncj", shares, rows, order="C").reshape(len(rows), -1)
        sums = (spread.T @ spread).reshape(n_classes, size, n_classes, size)
        np.negative(sums, out=sums)
        own = np.arange(n_classes)
        sums[own, :, own] = 0
        sums[own, :, own] = -sums.sum(axis=2)
        return sums[1:, :, 1:]

    def run(row_ids: ndarray) -> ndarray:
        if not loss.is_hinge:
            staged = shard.staged(row_ids, standardizer, weights.size)
            return reduce(np.add, starmap(add_softmax, staged))
        staged = shard.staged(row_ids, standardizer, _TEMPORARIES * n_classes)
        in_zone = [_zone(loss, class_scores(weights, rows), labels).T for rows, labels, _ in staged]
        positions, wrong = np.nonzero(np.vstack(in_zone))
        coupled = row_ids[positions]
        curvatures = shard.data.weights[coupled] / loss.smoothing
        return pair_hessian(shard, standardizer, n_classes, coupled, wrong, curvatures)

    row_work = size * n_classes if loss.is_hinge else n_weights**2 // 4
    return shard.sum(run, row_work + _TEMPORARIES * n_classes, 8 * n_weights**2)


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
    size = shard.width + 1
    high = np.maximum(labels, wrong)
    low = np.minimum(labels, wrong)
    groups = high * (high - 1) // 2 + low  # a number for each pair of classes
    order = np.argsort(groups, kind="stable")
    n_groups = n_classes * (n_classes - 1) // 2
    sums = _outer_sums(
        shard, standardizer, n_groups, row_ids[order], groups[order], curvatures[order]
    )
    result = np.zeros((n_classes - 1, size) * 2)
    couple_classes(sums.astype(np.float64, copy=False), result)
    return result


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
    wider = loss._replace(smoothing=2 * loss.smoothing, delta=loss.delta + loss.smoothing / 2)

    def thinned(rows: ndarray, labels: ndarray, row_weights: ndarray) -> ndarray:
        """Where rows are plentiful, the unimportant are left out and those kept count for them."""
        curvatures = _own_curvatures(wider, class_scores(narrow, rows), labels)
        curvatures = curvatures[-len(weights) :] * row_weights
        importance = curvatures * (np.square(rows, out=rows) @ precisions)
        chances = np.minimum(importance * (budget * len(rows) / (importance.sum() + _TINY)), 1)
        # Systematic sampling: an entry is kept if the chances' running sum passes a whole number.
        n_passed = np.cumsum(chances).astype(int)
        is_kept = np.diff(n_passed, prepend=0).reshape(chances.shape) > 0
        return np.divide(curvatures, chances, out=np.zeros(chances.shape, dtype), where=is_kept)

    def run(row_ids: ndarray) -> ndarray:
        staged = shard.staged(row_ids, standardizer, _TEMPORARIES * len(weights))
        curvatures = np.hstack([thinned(*block) for block in staged])
        outputs, positions = np.nonzero(curvatures)
        kept = curvatures[outputs, positions]
        return _outer_sums(shard, standardizer, len(weights), row_ids[positions], outputs, kept)

    row_work = size**2 // 4 + _TEMPORARIES * len(weights)
    return shard.sum(run, row_work, narrow.nbytes * size)[:, :, :size]


def bias_couplings(
    shard: Shard, standardizer: Standardizer, loss: Loss, weights: ndarray
) -> ndarray:
    """Σ curvature × row for each class: the bias's line of its own block of the Hessian."""
    narrow = weights.astype(standardizer.scale.dtype)

    def add(rows: ndarray, labels: ndarray, row_weights: ndarray) -> ndarray:
        curvatures = _own_curvatures(loss, class_scores(narrow, rows), labels)
        curvatures *= row_weights.astype(rows.dtype)
        return (curvatures @ rows).astype(np.float64, copy=False)

    return _sum_by_scores(shard, standardizer, add, weights)


def hessian_diagonal(
    shard: Shard, standardizer: Standardizer, loss: Loss, weights: ndarray
) -> ndarray:
    if shard.summary.is_sparse:
        return _sparse_diagonal(shard, standardizer, loss, weights)

    def add(rows: ndarray, labels: ndarray, row_weights: ndarray) -> ndarray:
        curvatures = _own_curvatures(loss, class_scores(weights, rows), labels)
        return (curvatures[-len(weights) :] * row_weights) @ np.square(rows, out=rows)

    return _sum_by_scores(shard, standardizer, add, weights)


def _sparse_diagonal(
    shard: Shard, standardizer: Standardizer, loss: Loss, weights: ndarray
) -> ndarray:
    def to_curvatures(padded_scores: ndarray, row_ids: ndarray) -> float:
        scores = padded_scores[:, : len(row_ids)]
        scores[:] = _own_curvatures(loss, scores, shard.data.labels[row_ids])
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
        return (_slope_changes(loss, scores, moves, labels)[-len(weights) :] * row_weights) @ rows

    return _sum_by_scores(shard, standardizer, add, weights)


def _sparse_product(
    shard: Shard, standardizer: Standardizer, loss: Loss, weights: ndarray, direction: ndarray
) -> ndarray:
    table = sparse.as_table(weights, standardizer)

    def to_changes(padded_moves: ndarray, row_ids: ndarray) -> float:
        moves = padded_moves[:, : len(row_ids)]
        scores = sparse.scores_of(shard, table, row_ids, len(weights))[:, : len(row_ids)]
        moves[:] = _slope_changes(loss, scores, moves, shard.data.labels[row_ids])
        moves *= shard.data.weights[row_ids]
        return 0.0

    sums = sparse.sum_slopes(shard, standardizer, direction, to_changes)
    return sums[1:].reshape(direction.shape)


def _slope_changes(loss: Loss, scores: ndarray, moves: ndarray, labels: ndarray) -> ndarray:
    """How each row's derivatives by its scores change as the scores move."""
    own = labels, np.arange(len(labels))
    moves = moves - moves[own]
    if loss.is_hinge:
        changes = _zone(loss, scores, labels) * moves / loss.smoothing
    else:
        probabilities = _probabilities(scores)
        changes = probabilities * (moves - np.sum(probabilities * moves, axis=0))
    changes[own] = 0
    changes[own] = -changes.sum(axis=0)
    return changes


def _sum_by_scores(
    shard: Shard, standardizer: Standardizer, add: Callable[..., ndarray], weights: ndarray
) -> ndarray:
    more = _TEMPORARIES * len(weights)

    def run(row_ids: ndarray) -> ndarray:
        return reduce(np.add, starmap(add, shard.staged(row_ids, standardizer, more)))

    return shard.sum(run, weights.size + more, weights.nbytes)


def _outer_sums(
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


def _probabilities(scores: ndarray) -> ndarray:
    odds = np.exp(scores - scores.max(axis=0))
    odds[odds < _LEAST_ODDS] = 0
    return odds / odds.sum(axis=0)


def _zone(loss: Loss, scores: ndarray, labels: ndarray) -> ndarray:
    """Which margins lie where the smoothed hinge is curved."""
    own = labels, np.arange(len(labels))
    margins = scores - scores[own] + loss.delta
    in_zone = (margins > 0) & (margins < loss.smoothing)
    in_zone[own] = False
    return in_zone


def _own_curvatures(loss: Loss, scores: ndarray, labels: ndarray) -> ndarray:
    """The second derivative of each row's loss by each class's score."""
    if loss.is_hinge:
        curvatures = _zone(loss, scores, labels) / loss.smoothing
        curvatures[labels, np.arange(len(labels))] = curvatures.sum(axis=0)
    else:
        probabilities = _probabilities(scores)
        curvatures = probabilities * (1 - probabilities)
    return curvatures
