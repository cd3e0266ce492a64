"""The mean loss of a linear model, as a solver sees it: sums over shards, wherever they are."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._training import linear_sums
from fastcls._training.features import Features
from fastcls._training.full_batch import hessians
from fastcls._training.kernels.bound import Classes
from fastcls._training.losses import Loss
from fastcls._training.shard import Shards
from fastcls._training.standardizing import make_standardizer, precision

_MOST_OFFSET = 4  # a sparse column's mean, in standard deviations, that costs float32 a few bits


class LinearObjective:
    """Weights are (outputs, features + 1), bias last. With a bias, the features are centred.

    Two classes have one output, v = w₁ − w₀. The best w₀ and w₁ for it are ∓v/2, so their penalty
    is reg × Σv² / 2.
    """

    def __init__(self, shards: Shards, features: Features, loss: Loss, has_bias: bool) -> None:
        self.shards = shards
        self.features = features
        self.loss = loss
        self.has_bias = has_bias
        summary = shards.summary
        self.n_rows = summary.n_rows
        self.width = summary.width
        self.is_sparse = summary.is_sparse
        self.row_cells = summary.row_cells
        self.n_classes = len(features.class_shares)
        self.shape = (1 if self.n_classes == 2 else self.n_classes, self.width + 1)
        self.delta = loss.delta
        self._covariance: ndarray | None = None
        self.threads = shards.threads
        self.wild_columns = features.wild_columns
        if has_bias:
            # Rounded to the rows' own type, it is the same centre in either precision.
            exact_type = np.result_type(summary.dtype, np.float32)
            self.centre = features.centre.astype(exact_type).astype(np.float64)
            self.variances = features.variances
        else:
            self.centre = np.zeros(self.width)
            self.variances = features.variances + features.centre**2
        class_means = features.class_means + (features.centre - self.centre)
        self.classes = Classes(features.class_shares, class_means, np.arange(self.n_classes))
        self.exact_standardizer = make_standardizer(summary, self.centre, 1, has_bias, np.float64)
        self.standardizer = self.exact_standardizer
        is_single = precision(summary, self.shape[0], self.variances) == np.float32
        if summary.is_sparse:  # whose centre is taken off the sums, and not off the rows
            is_single &= (self.centre**2 <= _MOST_OFFSET**2 * self.variances).all()
        if is_single and not len(self.wild_columns):
            self.standardizer = make_standardizer(summary, self.centre, 1, has_bias, np.float32)

    @property
    def is_float64(self) -> bool:
        """Whether it works in float64. Only then does a sum prove anything."""
        return self.standardizer is self.exact_standardizer

    @property
    def rounding(self) -> float:
        return float(np.finfo(self.standardizer.scale.dtype).eps)

    def use_float64(self) -> None:
        """For `Solver` alone to call."""
        self.standardizer = self.exact_standardizer
        self._covariance = None

    def covariance(self) -> ndarray:
        if self._covariance is None:
            self._covariance = self.mean(hessians.scatter, None)
        return self._covariance

    def ridge(self, reg: float) -> float:
        """The penalty's second derivative: it is ridge × Σ weights² / 2."""
        return reg if self.n_classes == 2 else 2 * reg

    def penalty(self, weights: ndarray, reg: float) -> float:
        return self.ridge(reg) / 2 * coef_squares(weights)

    def value(self, weights: ndarray, reg: float, loss: Loss | None = None) -> float:
        """The objective in float64, with its own loss or another."""
        mean_loss, _ = self.evaluate(weights, loss or self.loss, in_float64=True)
        return mean_loss + self.penalty(weights, reg)

    def mean(self, function: Callable[..., ndarray], *args: Any) -> ndarray:
        """The rows' weighted mean, from the sums of function(shard, standardizer, *args)."""
        sums = self.shards.total(function, self.standardizer, *args)
        sums /= float(self.shards.summary.weight)
        return sums

    def evaluate(
        self, weights: ndarray, loss: Loss, in_float64: bool = False
    ) -> tuple[float, ndarray]:
        """The mean of a loss, which may be a smoothed form of its own, and its gradient."""
        standardizer = self.exact_standardizer if in_float64 else self.standardizer
        means = self.shards.total(
            linear_sums.loss_and_gradient, standardizer, loss.parameters, weights
        )
        means /= self.shards.summary.weight
        return float(means[0]), means[1:].reshape(self.shape)


def coef_squares(weights: ndarray) -> float:
    """The sum of the squares, less the biases'. A row at a time, the slice need not be copied."""
    coef = weights[:, :-1]
    return float((coef[:, None, :] @ coef[:, :, None]).sum())
