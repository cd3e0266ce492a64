"""From the neighbours' labels and distances to class totals."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from fastcls._kernels.vote import add_votes
from fastcls._ops.arrays import frozen
from fastcls._ops.checks import as_codes, as_count, as_weights
from fastcls._runtime.pool import blocks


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


@dataclass(frozen=True)
class Vote:
    """A classifier's vote. Its methods take the neighbours' sorted distances and class codes."""

    rule: str | Callable[[ndarray], Any] | None
    temperature: float
    classes: ndarray
    class_weights: ndarray

    def winners(self, distances: ndarray, codes: ndarray) -> ndarray:
        spans = blocks(len(codes), 2**21 // (len(self.classes) + codes.shape[1]))
        best = [self._totals(distances[span], codes[span]).argmax(axis=1) for span in spans]
        return self.classes[np.concatenate(best)]

    def shares(self, distances: ndarray, codes: ndarray) -> ndarray:
        totals = self._totals(distances, codes)
        return np.divide(totals, totals.sum(axis=1, keepdims=True), out=totals)

    def _totals(self, distances: ndarray, codes: ndarray) -> ndarray:
        totals = knn_vote(codes, len(self.classes), self._weights(distances)) * self.class_weights
        if not totals.any(axis=1).all():
            raise ValueError("All neighbours of a row have weight 0: see weights and class_weight.")
        return totals

    def _weights(self, distances: ndarray) -> ndarray | None:
        if callable(self.rule):
            weights = self.rule(distances)
            return as_weights(weights, distances.shape, "The result of the weights function")
        nearest = distances[:, :1]
        with np.errstate(all="ignore"):
            if self.rule == "softmax":
                return np.exp((nearest - distances) / self.temperature)
            if self.rule == "distance":  # points that coincide with the query outvote all others
                inverse = 1 / np.maximum(distances, 1e-149)
                return np.where(nearest == 0, distances == 0, inverse)
        return None
