"""The margins of some pairs of a row and a wrong class, as linear functions of the weights."""

import numpy as np
from numpy import ndarray

from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.linear_sums import Plane, class_scores
from fastcls._training.outer_sums import pair_hessian
from fastcls._training.shard import Shard


def all_margins(objective: LinearObjective, shard: Shard, weights: ndarray) -> ndarray:
    """(rows, classes), with −∞ for a row's own class and for a row that takes no part."""
    margins = np.full((len(shard.rows), objective.n_classes), -np.inf)
    start = 0
    for rows, labels, _ in shard.staged(shard.row_ids, objective.exact_standardizer):
        own = labels, np.arange(len(rows))
        scores = class_scores(weights, rows)
        scores += objective.delta - scores[own]
        scores[own] = -np.inf
        margins[shard.row_ids[start : start + len(rows)]] = scores.T
        start += len(rows)
    return margins


class PairSet:
    """The chosen pairs, whose rows it holds in float64. The others' alphas are fixed at 0 or 1."""

    def __init__(
        self, objective: LinearObjective, shard: Shard, is_chosen: ndarray, is_violated: ndarray
    ) -> None:
        self.objective = objective
        self.shard = shard
        held = np.flatnonzero(is_chosen.any(axis=1))
        self.rows = np.vstack(
            [part.rows.copy() for part in shard.staged(held, objective.standardizer)]
        )
        positions, self.wrong = np.nonzero(is_chosen[held])
        self.positions = positions
        self.row_ids = held[positions]
        # Where each pair's two scores lie in the flat table of (classes, held rows).
        self.wrong_cells = self.wrong * len(held) + positions
        self.own_cells = shard.data.labels[self.row_ids] * len(held) + positions
        self.shares = shard.data.weights[self.row_ids] / shard.summary.weight
        self.weight = float(self.shares.sum())
        self.is_whole = len(positions) == objective.n_rows * (objective.n_classes - 1)
        self.fixed = self._fixed_plane(is_violated & ~is_chosen)

    def margins(self, weights: ndarray) -> ndarray:
        return self.margin_changes(weights) + self.objective.delta

    def margin_changes(self, direction: ndarray) -> ndarray:
        scores = class_scores(direction, self.rows).ravel()
        return scores[self.wrong_cells] - scores[self.own_cells]

    def gradient(self, alphas: ndarray) -> ndarray:
        """Of Σ share × alpha × margin."""
        n_classes = self.objective.n_classes
        terms = self.shares * alphas
        table = -np.bincount(self.own_cells, terms, n_classes * len(self.rows))
        table[self.wrong_cells] = terms
        return table.reshape(n_classes, -1)[-self.objective.shape[0] :] @ self.rows

    def hessian(self, curvatures: ndarray) -> ndarray:
        """Of Σ share × curvature × margin² / 2."""
        objective = self.objective
        factors = self.shares * curvatures
        return pair_hessian(
            self.shard,
            objective.standardizer,
            objective.n_classes,
            self.row_ids,
            self.wrong,
            factors,
        )

    def plane(self, alphas: ndarray) -> Plane:
        """The plane under the whole loss that these alphas and the fixed ones give."""
        alphas = np.minimum(alphas, 1)  # which rounding may have passed
        offset = self.fixed.offset + self.objective.delta * float(self.shares @ alphas)
        return Plane(offset, self.fixed.gradient + self.gradient(alphas))

    def loss(self, weights: ndarray, margins: ndarray) -> float:
        """The mean loss, if no other pair has crossed its kink."""
        fixed_loss = self.fixed.offset + float(np.vdot(self.fixed.gradient, weights))
        return fixed_loss + float(self.shares @ np.maximum(margins, 0))

    def wildness(self) -> ndarray:
        """How far out each pair's wildest cell lies, in standard deviations; 0 if it has none."""
        features = self.objective.features
        columns = self.objective.wild_columns
        shift = self.objective.centre - features.centre  # the staged rows are less the first
        distances = abs(self.rows[self.positions[:, None], columns] + shift[columns])
        distances[distances <= features.reach[columns]] = 0
        return (distances / np.sqrt(features.variances[columns])).max(axis=1, initial=0)

    def mean(self, values: ndarray) -> float:
        """The weighted mean of an array of (2, pairs)."""
        return float((values @ self.shares).sum()) / (2 * self.weight)

    def _fixed_plane(self, is_fixed: ndarray) -> Plane:
        objective = self.objective
        shard = self.shard
        offset = 0.0
        gradient = np.zeros(objective.shape)
        start = 0
        row_ids = np.flatnonzero(is_fixed.any(axis=1))
        if not len(row_ids):
            return Plane(offset, gradient)
        for rows, labels, weights in shard.staged(row_ids, objective.standardizer):
            some = row_ids[start : start + len(rows)]
            table = is_fixed[some].T * (weights / shard.summary.weight)
            offset += objective.delta * table.sum()
            table[labels, np.arange(len(rows))] = -table.sum(axis=0)
            gradient += table[-len(gradient) :] @ rows
            start += len(rows)
        return Plane(offset, gradient)
