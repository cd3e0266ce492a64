"""The mean loss of a linear model, as a solver sees it: a sum over shards, wherever they are."""

from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._kernels.losses import Loss
from fastcls._ops.training import curvature, linear
from fastcls._ops.training.frames import make_frame, mean_and_variance, precision
from fastcls._ops.training.shard import Shards


class LinearObjective:
    """Weights are (classes, features + 1), bias last. With a bias, the features are centred."""

    def __init__(self, shards: Shards, n_classes: int, loss: Loss, has_bias: bool) -> None:
        self.total, self.census = shards.total, shards.census
        self.loss, self.has_bias = loss, has_bias
        self.shape, self.n_rows = (n_classes, self.census.width + 1), self.census.n_rows
        self.margin = loss.delta if loss.is_hinge else 0.0
        self.mean, variances = mean_and_variance(shards)
        self.variances = variances if has_bias else variances + self.mean**2
        self._use(precision(self.census, n_classes, self.variances))

    def _use(self, dtype: Any) -> None:
        centre = self.mean * self.has_bias
        self.frame = make_frame(self.census, centre, 1, self.has_bias, dtype)
        self.rounding = float(np.finfo(dtype).eps)

    def use_float64(self) -> None:
        self._use(np.float64)

    def evaluate(self, weights: ndarray, smoothing: float) -> tuple[float, ndarray]:
        loss = self.loss._replace(smoothing=smoothing)
        means = self.total(linear.loss_and_gradient, self.frame, loss, weights) / self.census.weight
        return float(means[0]), means[1:].reshape(self.shape)

    def covariance(self, probes: ndarray | None = None) -> ndarray:
        return self.total(curvature.scatter, self.frame, probes) / self.census.weight

    def hessian(self, weights: ndarray, smoothing: float, basis: ndarray) -> ndarray:
        loss = self.loss._replace(smoothing=smoothing)
        return self.total(curvature.hessian, self.frame, loss, weights, basis) / self.census.weight

    def class_hessians(self, weights: ndarray, smoothing: float) -> ndarray:
        loss = self.loss._replace(smoothing=smoothing)
        sums = self.total(curvature.class_hessians, self.frame, loss, weights, self.variances)
        return np.divide(sums, float(self.census.weight), out=sums)
