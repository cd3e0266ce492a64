"""Sums over the pairs of a row and a wrong class that a working set leaves out."""

import numpy as np
from numpy import ndarray

from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.linear_sums import Plane, class_scores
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


def fixed_plane(objective: LinearObjective, shard: Shard, is_fixed: ndarray) -> Plane:
    """That of the marked pairs, whose alphas are fixed at 1."""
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
