"""The mean loss of a linear model, as a solver sees it. It is a sum over shards, wherever they are."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._kernels.losses import Loss
from fastcls._ops.training import curvature, linear
from fastcls._ops.training.shard import Census, Shard, make_frame, mean_and_variance, precision

Total = Callable[..., Any]  # total(function, *args) is Σ function(shard, *args)


class LinearObjective:
    """Weights are (classes, features + 1), bias last. With a bias, the features are centred."""

    def __init__(
        self, total: Total, census: Census, n_classes: int, loss: Loss, has_bias: bool
    ) -> None:
        self.total, self.census, self.loss, self.has_bias = total, census, loss, has_bias
        self.shape, self.n_rows = (n_classes, census.width + 1), census.n_rows
        self.margin = loss.delta if loss.is_hinge else 0.0
        self.mean, self.spread = mean_and_variance(lambda at: total(Shard.moments, at), census)
        self.variances = self.spread if has_bias else self.spread + self.mean**2
        is_ordinary = 1e-20 < self.variances.max() < 1e20
        self._use(precision(census, n_classes) if is_ordinary else np.float64)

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
        sums = self.total(curvature.class_hessians, self.frame, loss, weights)
        return np.divide(sums, float(self.census.weight), out=sums)
