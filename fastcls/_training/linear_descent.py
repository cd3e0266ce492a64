"""A linear model under minibatch descent."""

import numpy as np
from numpy import ndarray

from fastcls._kernels.examples import Frame
from fastcls._kernels.linear import descent_kernel
from fastcls._kernels.losses import Loss
from fastcls._kernels.optimizer import Rule
from fastcls._training.layout import make_layer
from fastcls._training.linear import make_scratch
from fastcls._training.shard import Shard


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
