"""A linear model under minibatch descent."""

import math
from functools import partial

import numpy as np
from numpy import ndarray

from fastcls._kernels.examples import Frame
from fastcls._kernels.linear import descent_kernel
from fastcls._kernels.losses import Loss, differentiate_block
from fastcls._kernels.optimizer import Rule, take_step
from fastcls._runtime.pool import blocks
from fastcls._training.layout import make_layer
from fastcls._training.linear import make_scratch, product_form
from fastcls._training.shard import Shard
from fastcls._training.sparse import sum_slopes


class LinearLearner:
    def __init__(
        self, shard: Shard, frame: Frame, loss: Loss, weights: ndarray, reg: float, momentum: float
    ) -> None:
        self.shard, self.frame, self.loss, self.momentum = shard, frame, loss, momentum
        self.numbers, self.row_work = shard.numbers, weights.size
        penalties = reg * frame.scale[: shard.width].astype(np.float64) ** 2  # on the raw weights
        self.layer = make_layer(weights, penalties, frame.scale.dtype)
        self.scratch = make_scratch(len(weights), frame, shard.width)

    def run(
        self, numbers: ndarray, batch_size: int, rate: float, steps_before: int
    ) -> tuple[float, float]:
        """The kernel does not count the rows that are right."""
        rule = Rule(False, rate, self.momentum)
        if self.shard.census.is_sparse:
            return self._run_sparse(numbers, batch_size, rule, steps_before), math.nan
        kernel = descent_kernel(self.frame.type_name, product_form(len(self.layer.weights)))
        problem = self.loss, self.layer, self.shard.data, numbers, self.frame, self.scratch
        return kernel(*problem, rule, steps_before, batch_size), math.nan

    def _run_sparse(
        self, numbers: ndarray, batch_size: int, rule: Rule, steps_before: int
    ) -> float:
        """Each step passes over all weights, which outweighs the interpreter's time."""
        slopes_of = partial(differentiate_block, self.loss, self.shard.data)
        layer, size, result = self.layer, self.shard.width + 1, 0.0
        for step, span in enumerate(blocks(len(numbers), batch_size), steps_before + 1):
            weights = layer.weights[:, :size]
            sums = sum_slopes(self.shard, self.frame, weights, slopes_of, numbers[span])
            layer.gradient[:, :size] = sums[1:].reshape(weights.shape)
            take_step(layer, rule, step, batch_size)
            result += sums[0]
        return result

    def penalty(self) -> float:
        return float(np.sum(np.square(self.layer.weights, dtype=float) * self.layer.penalty) / 2)

    def weights(self) -> list[ndarray]:
        return [self.layer.weights[:, : self.shard.width + 1].astype(np.float64)]
