"""From the neighbours' labels and distances to class totals."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from fastcls._kernels.vote import add_votes
from fastcls._ops.arrays import frozen
from fastcls._ops.checks import as_codes, as_count, as_weights


def knn_vote(labels: ArrayLike, n_classes: int, weights: ArrayLike | None = None) -> ndarray:
    """Add up the neighbours' votes: `totals[i, c] = Σ weights[i, j]` over `labels[i, j] == c`.

    `labels` is (n, k), with class codes from 0 to `n_classes` − 1. `weights` has its shape, and is
    all ones by default. Returns float64 totals of shape (n, n_classes).
    """
    codes = as_codes(labels, as_count(n_classes, "n_classes"), "labels")
    if codes.ndim != 2:
        raise ValueError(f"labels must have shape (n, k), got {codes.shape}.")
    if weights is None:
        votes = frozen(np.ones(codes.shape))
    else:
        votes = as_weights(weights, codes.shape, "weights")
    totals = np.zeros((len(codes), n_classes))
    add_votes(codes, votes, totals)
    return totals


def vote_weights(
    distances: ndarray, rule: str | Callable[[ndarray], Any] | None, temperature: float
) -> ndarray | None:
    """Each neighbour's weight, or None if they are equal. `distances` is sorted in each row."""
    if callable(rule):
        return as_weights(rule(distances), distances.shape, "The result of the weights function")
    nearest = distances[:, :1]
    with np.errstate(all="ignore"):
        if rule == "softmax":
            return np.exp((nearest - distances) / temperature)
        if rule == "distance":  # points that coincide with the query outvote all others
            inverse = 1 / np.maximum(distances, 1e-149)
            return np.where(nearest == 0, distances == 0, inverse)
    return None
