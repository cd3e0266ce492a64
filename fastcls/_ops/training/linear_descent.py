"""A linear model under minibatch descent, and the settings that spare choosing a rate."""

from typing import Any

import numpy as np
from numpy import ndarray

from fastcls._kernels.examples import Frame
from fastcls._kernels.linear import descent_kernel
from fastcls._kernels.losses import Loss
from fastcls._kernels.optimizer import Rule
from fastcls._ops.training.frames import make_frame
from fastcls._ops.training.layout import make_layer
from fastcls._ops.training.linear import make_scratch
from fastcls._ops.training.objective import LinearObjective
from fastcls._ops.training.shard import Shard


def choose_steps(objective: LinearObjective, reg: float, rate: Any) -> tuple[Frame, float, float]:
    """The frame, rate and momentum. A given rate gets plain SGD on the raw features."""
    (n_classes, n_weights), margin = objective.shape, objective.margin
    centre, scale, momentum = np.zeros(n_weights - 1), np.ones(n_weights - 1), 0.0
    if rate == "auto":
        spread = objective.variances + 2 * reg
        centre, scale = objective.mean * objective.has_bias, np.where(spread > 0, spread, 1) ** -0.5
        rate, momentum = (margin or 1) * min(0.2, 4 / n_weights), 0.9
        rate = min(rate, 1.0) / (n_classes - 1 if margin else 1)
    dtype = objective.frame.scale.dtype
    return make_frame(objective.census, centre, scale, objective.has_bias, dtype), rate, momentum


class LinearLearner:
    def __init__(
        self, shard: Shard, frame: Frame, loss: Loss, weights: ndarray, reg: float, momentum: float
    ) -> None:
        self.shard, self.frame, self.loss, self.momentum = shard, frame, loss, momentum
        self.numbers, self.row_work = shard.numbers, weights.size
        penalties = reg * frame.scale[: shard.width].astype(np.float64) ** 2  # on the raw weights
        self.layer = make_layer(weights, penalties, frame.scale.dtype)
        self.scratch = make_scratch(len(weights), frame, shard.width)

    def run(self, numbers: ndarray, batch_size: int, rate: float, steps_before: int) -> float:
        kernel, rule = descent_kernel(self.frame.scale.dtype.name), Rule(False, rate, self.momentum)
        problem = self.loss, self.layer, self.shard.data, numbers, self.frame, self.scratch
        return kernel(*problem, rule, steps_before, batch_size)

    def penalty(self) -> float:
        return float(np.sum(np.square(self.layer.weights, dtype=float) * self.layer.penalty) / 2)

    def weights(self) -> list[ndarray]:
        return [self.layer.weights[:, : self.shard.width + 1].astype(np.float64)]
