"""The loss of the multiclass SVM (Weston and Watkins, 1999): Σ max(0, margin) over a row's pairs.

With a `smoothing` width h, the kink is rounded off as in Huber's loss:

    0 below 0,        margin² / (2h) up to h,        margin − h/2 above

Only the smoothed hinge has derivatives.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from fastcls._training import sizes
from fastcls._training.kernels.examples import Standardizer
from fastcls._training.kernels.losses import LossParameters
from fastcls._training.linear_sums import class_scores
from fastcls._training.losses.base import Loss
from fastcls._training.outer_sums import pair_hessian
from fastcls._training.shard import Shard


@dataclass
class Hinge(Loss):
    delta: float = 1.0
    smoothing: float = 0.0
    damping = 0.1  # times the gradient's length, in standardised features

    def __post_init__(self) -> None:
        self.unit = self.delta

    @property
    def parameters(self) -> LossParameters:
        return LossParameters(is_hinge=True, delta=self.delta, smoothing=self.smoothing)

    def alphas(self, scores: ndarray, labels: ndarray) -> ndarray:
        return np.clip(self._margins(scores, labels) / self.smoothing, 0, 1)

    def alpha_changes(self, scores: ndarray, moves: ndarray, labels: ndarray) -> ndarray:
        return self._are_curved(scores, labels) * moves / self.smoothing

    def curvatures(self, scores: ndarray, labels: ndarray) -> ndarray:
        curvatures = self._are_curved(scores, labels) / self.smoothing
        curvatures[labels, np.arange(len(labels))] = curvatures.sum(axis=0)
        return curvatures

    def with_wider_curvature(self) -> Loss:
        """Twice as wide, about the same middle."""
        return Hinge(self.delta + self.smoothing / 2, 2 * self.smoothing)

    def hessian(self, shard: Shard, standardizer: Standardizer, weights: ndarray) -> ndarray:
        n_classes = max(len(weights), 2)
        size = weights.shape[1]

        def run(row_ids: ndarray) -> ndarray:
            are_curved = [
                self._are_curved(class_scores(weights, rows), labels).T
                for rows, labels, _ in shard.staged(row_ids, standardizer, temporaries)
            ]
            positions, wrong = np.nonzero(np.vstack(are_curved))
            curved = row_ids[positions]
            curvatures = shard.data.weights[curved] / self.smoothing
            return pair_hessian(shard, standardizer, n_classes, curved, wrong, curvatures)

        temporaries = sizes.SCORE_ARRAYS * n_classes
        return shard.sum(run, size * n_classes + temporaries, 8 * ((n_classes - 1) * size) ** 2)

    def hessian_work(self, n_classes: int, size: int) -> float:
        """Only the few pairs near a kink have curvature."""
        return size**2 / 4

    def row_planes(self, alphas: ndarray) -> tuple[ndarray, ndarray]:
        return self.delta * alphas.sum(axis=0), np.maximum(alphas.max(axis=0) - 1, 0)

    def sensitivity(self, value: float, n_classes: int) -> float:
        return n_classes - 1

    def rise(self, error: float, value: float, evaluate: Callable[[Loss], float]) -> float:
        return max(evaluate(replace(self, delta=self.delta + error)) - value, 0.0)

    def of_guessing(self, n_classes: int) -> float:
        return self.delta * (n_classes - 1)

    def learning_rate(self, usual: float, n_classes: int) -> float:
        """A row's gradient has a term for each wrong class."""
        return min(self.delta * usual, 1.0) / (n_classes - 1)

    def _margins(self, scores: ndarray, labels: ndarray) -> ndarray:
        """With 0 for a row's own class."""
        own = labels, np.arange(len(labels))
        margins = scores - scores[own] + self.delta
        margins[own] = 0
        return margins

    def _are_curved(self, scores: ndarray, labels: ndarray) -> ndarray:
        margins = self._margins(scores, labels)
        return (margins > 0) & (margins < self.smoothing)
