"""The loss of multinomial logistic regression: log(1 + Σ exp(margin)) over a row's pairs."""

import math
from collections.abc import Callable
from functools import reduce
from itertools import starmap

import numpy as np
from numpy import ndarray
from scipy.special import entr, softmax

from fastcls._training import sizes
from fastcls._training.kernels.examples import Standardizer
from fastcls._training.kernels.losses import SOFTMAX, LossParameters
from fastcls._training.linear_sums import class_scores
from fastcls._training.losses.base import Loss
from fastcls._training.shard import Shard

_LEAST_ODDS = 1e-18  # the squares of smaller ones would be subnormal in float32, and slow


class Softmax(Loss):
    delta = 0.0
    unit = 1.0
    damping = 0.0

    @property
    def parameters(self) -> LossParameters:
        return SOFTMAX

    def alphas(self, scores: ndarray, labels: ndarray) -> ndarray:
        """The wrong classes' probabilities."""
        alphas = softmax(scores, axis=0)
        alphas[labels, np.arange(len(labels))] = 0
        return alphas

    def alpha_changes(self, scores: ndarray, moves: ndarray, labels: ndarray) -> ndarray:
        probabilities = _probabilities(scores)
        return probabilities * (moves - np.sum(probabilities * moves, axis=0))

    def curvatures(self, scores: ndarray, labels: ndarray) -> ndarray:
        probabilities = _probabilities(scores)
        return probabilities * (1 - probabilities)

    def hessian(self, shard: Shard, standardizer: Standardizer, weights: ndarray) -> ndarray:
        n_classes = max(len(weights), 2)
        size = weights.shape[1]
        n_weights = (n_classes - 1) * size

        def add(rows: ndarray, labels: ndarray, row_weights: ndarray) -> ndarray:
            # Classes a and b are coupled by p_a × p_b. A class's own block is the sum of its
            # couplings, which, unlike p − p², cancels nothing.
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
            return reduce(np.add, starmap(add, shard.staged(row_ids, standardizer, weights.size)))

        row_work = n_weights**2 // 4 + sizes.SCORE_ARRAYS * n_classes
        return shard.sum(run, row_work, 8 * n_weights**2)

    def hessian_work(self, n_classes: int, size: int) -> float:
        n_weights = (n_classes - 1) * size
        return n_weights * (n_weights / 2 + 4 * sizes.READ_WORK)

    def row_planes(self, alphas: ndarray) -> tuple[ndarray, ndarray]:
        """c is the entropy of the alphas, once the row's own class has what is left of 1."""
        total = alphas.sum(axis=0)
        scale = np.maximum(total, 1)
        left = np.maximum(1 - total, 0)
        own_entropy = -left * np.log1p(-np.where(left > 0, total, 0))
        return scale * entr(alphas / scale).sum(axis=0) + own_entropy, scale - 1

    def sensitivity(self, value: float, n_classes: int) -> float:
        """A row's alphas sum to less than its loss."""
        return value

    def rise(self, error: float, value: float, evaluate: Callable[[Loss], float]) -> float:
        return error * value

    def of_guessing(self, n_classes: int) -> float:
        return math.log(n_classes)

    def learning_rate(self, usual: float, n_classes: int) -> float:
        return usual


def _probabilities(scores: ndarray) -> ndarray:
    odds = np.exp(scores - scores.max(axis=0))
    odds[odds < _LEAST_ODDS] = 0
    return odds / odds.sum(axis=0)
