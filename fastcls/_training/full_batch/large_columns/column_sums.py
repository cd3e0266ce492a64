"""Sums over a shard that single out a few large columns. All are in float64."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from fastcls._input.sparse import dense_columns
from fastcls._runtime.pool import blocks
from fastcls._training import sizes, sparse
from fastcls._training.kernels.examples import Standardizer
from fastcls._training.linear_sums import class_scores
from fastcls._training.losses import Loss
from fastcls._training.outer_sums import coupled
from fastcls._training.shard import Shard

POWER = 16  # shards can only be summed, so a sum of such powers stands in for a maximum


class Alphas(NamedTuple):
    """One for each pair of a row and a wrong class: the loss's at these weights, or a table."""

    loss: Loss
    weights: ndarray
    table: ndarray | None = None  # (rows, classes)

    def of(self, scores: ndarray, row_ids: ndarray, labels: ndarray) -> ndarray:
        """A new array of (classes, rows), with 0 for a row's own class."""
        if self.table is None:
            return self.loss.alphas(scores, labels)
        return self.table[row_ids].T


def covariance(shard: Shard, columns: ndarray, centre: ndarray, label: int | None) -> ndarray:
    """Σ weight × z zᵀ over all rows or one class's, for z = these columns less the centre."""

    def run(row_ids: ndarray) -> ndarray:
        total = np.zeros((len(columns), len(columns)))
        if label is not None:
            row_ids = row_ids[shard.data.labels[row_ids] == label]
        row_values = (
            shard.summary.row_cells + len(columns) if shard.summary.is_sparse else shard.width
        )
        for span in blocks(len(row_ids), sizes.STAGED_VALUES // row_values):
            some = row_ids[span]
            z = dense_columns(shard.rows, some, columns) - centre
            z *= np.sqrt(shard.data.weights[some])[:, None]
            total += z.T @ z
        return total

    return shard.sum(run, len(columns) ** 2, 8 * len(columns) ** 2)


def imbalance(
    shard: Shard, standardizer: Standardizer, alphas: Alphas, columns: ndarray
) -> ndarray:
    """On these columns and the bias: the gradient of Σ alpha × margin, and the Hessian of
    Σ alpha × margin² / 2, as one flat array. Both leave out the first class."""
    n_classes = max(len(alphas.weights), 2)
    size = len(columns) + 1

    def add(scores: ndarray, row_ids: ndarray) -> ndarray:
        labels = shard.data.labels[row_ids]
        pairs = alphas.of(scores, row_ids, labels)
        pairs *= shard.data.weights[row_ids]
        z = _large_cells(shard, standardizer, row_ids, columns)
        couplings = np.zeros((n_classes * (n_classes - 1) // 2, size, size))
        classes = np.arange(n_classes)
        for label in np.unique(labels):
            own = z[labels == label]
            wrong = classes[classes != label]
            high = np.maximum(wrong, label)
            groups = high * (high - 1) // 2 + np.minimum(wrong, label)
            couplings[groups] += (own.T * pairs[wrong][:, None, labels == label]) @ own
        return np.append(_by_class(pairs, labels)[1:] @ z, coupled(couplings, n_classes))

    def run(row_ids: ndarray) -> Any:
        height = sizes.STAGED_VALUES // (n_classes * (size + sizes.SCORE_ARRAYS))
        return sum(add(*block) for block in _scored(shard, standardizer, alphas, row_ids, height))

    return shard.sum(run, n_classes * (size**2 + sizes.SCORE_ARRAYS), 8 * (n_classes * size) ** 2)


def corrected_plane(
    shard: Shard, standardizer: Standardizer, alphas: Alphas, columns: ndarray, change: ndarray
) -> ndarray:
    """The sums of the plane whose alphas are multiplied by 1 + their margins under `change`.

    They are: how many alphas fell below 0; Σ (by how much a row's exceed 1) ^ POWER; the offset;
    and the gradient. `change` is (classes, columns + 1).
    """
    n_outputs = len(alphas.weights)

    def correct(scores: ndarray, row_ids: ndarray) -> tuple[ndarray, ndarray]:
        labels = shard.data.labels[row_ids]
        row_weights = shard.data.weights[row_ids]
        moves = change @ _large_cells(shard, standardizer, row_ids, columns).T
        pairs = alphas.of(scores, row_ids, labels)
        pairs *= 1 + (moves - moves[labels, np.arange(len(labels))])
        offsets, excess = alphas.loss.row_planes(pairs)
        sums = np.count_nonzero(pairs < 0), np.sum(excess**POWER), row_weights @ offsets
        return np.array(sums), _by_class(pairs, labels) * row_weights

    def correct_in_place(padded_scores: ndarray, row_ids: ndarray) -> ndarray:
        scores = padded_scores[:, : len(row_ids)]
        sums, scores[:] = correct(scores, row_ids)
        return sums

    def run(row_ids: ndarray) -> ndarray:
        total: Any = 0.0
        start = 0
        for rows, _, _ in shard.staged(row_ids, standardizer, sizes.SCORE_ARRAYS * n_outputs):
            some = row_ids[start : start + len(rows)]
            sums, by_class = correct(class_scores(alphas.weights, rows), some)
            total += np.append(sums, by_class[-n_outputs:] @ rows)
            start += len(rows)
        return total

    if shard.summary.is_sparse:
        return sparse.sum_gradient(shard, standardizer, alphas.weights, correct_in_place)
    return shard.sum(
        run, alphas.weights.size + sizes.SCORE_ARRAYS * n_outputs, alphas.weights.nbytes
    )


def _scored(
    shard: Shard, standardizer: Standardizer, alphas: Alphas, row_ids: ndarray, height: int
) -> Iterator[tuple[ndarray, ndarray]]:
    """Blocks of at most so many rows: their scores of (classes, rows), and their numbers."""
    weights = alphas.weights
    if shard.summary.is_sparse:
        table = sparse.as_table(weights, standardizer)
        for span in blocks(len(row_ids), height):
            some = row_ids[span]
            yield sparse.scores_of(shard, table, some, len(weights))[:, : len(some)], some
        return
    start = 0
    for rows, _, _ in shard.staged(row_ids, standardizer, sizes.STAGED_VALUES // max(height, 1)):
        yield class_scores(weights, rows), row_ids[start : start + len(rows)]
        start += len(rows)


def _large_cells(
    shard: Shard, standardizer: Standardizer, row_ids: ndarray, columns: ndarray
) -> ndarray:
    """As the model sees them, and then the bias's feature."""
    cells = dense_columns(shard.rows, row_ids, columns) - standardizer.centre[columns]
    return np.column_stack([cells, np.full(len(cells), -standardizer.centre[shard.width])])


def _by_class(pairs: ndarray, labels: ndarray) -> ndarray:
    """The derivatives of Σ alpha × margin by each class's score."""
    result = pairs.copy()
    result[labels, np.arange(len(labels))] = -pairs.sum(axis=0)
    return result
