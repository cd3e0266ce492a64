"""A linear model under minibatch descent."""

import math
from functools import partial

import numpy as np
from numpy import ndarray

from fastcls._runtime.pool import blocks
from fastcls._training.kernels.examples import Standardizer
from fastcls._training.kernels.gradient import descent_kernel
from fastcls._training.kernels.losses import LossParameters, differentiate_block
from fastcls._training.kernels.optimizer import Rule, take_step
from fastcls._training.layout import make_layer
from fastcls._training.linear_sums import make_scratch, product_form
from fastcls._training.shard import Shard
from fastcls._training.sparse import sum_gradient


class LinearLearner:
    def __init__(
        self,
        shard: Shard,
        standardizer: Standardizer,
        loss: LossParameters,
        weights: ndarray,
        reg: float,
        momentum: float,
    ) -> None:
        self.shard = shard
        self.standardizer = standardizer
        self.loss = loss
        self.momentum = momentum
        self.row_ids = shard.row_ids
        self.row_work = weights.size
        scale = standardizer.scale[: shard.width].astype(np.float64)
        penalties = reg * scale**2  # the penalty is on the raw weights
        self.layer = make_layer(weights, penalties, standardizer.scale.dtype)
        self.scratch = make_scratch(len(weights), standardizer, shard.width)

    def run(
        self, row_ids: ndarray, batch_size: int, rate: float, steps_before: int
    ) -> tuple[float, float]:
        """The kernel does not count the rows that are right."""
        rule = Rule(is_adam=False, rate=rate, momentum=self.momentum)
        if self.shard.summary.is_sparse:
            return self._run_sparse(row_ids, batch_size, rule, steps_before), math.nan
        kernel = descent_kernel(self.standardizer.type_name, product_form(len(self.layer.weights)))
        problem = self.loss, self.layer, self.shard.data, row_ids, self.standardizer, self.scratch
        return kernel(*problem, rule, steps_before, batch_size), math.nan

    def _run_sparse(
        self, row_ids: ndarray, batch_size: int, rule: Rule, steps_before: int
    ) -> float:
        """Each step passes over all weights, which outweighs the interpreter's time."""
        differentiate = partial(differentiate_block, self.loss, self.shard.data)
        layer = self.layer
        size = self.shard.width + 1
        result = 0.0
        for step, span in enumerate(blocks(len(row_ids), batch_size), steps_before + 1):
            weights = layer.weights[:, :size]
            sums = sum_gradient(
                self.shard, self.standardizer, weights, differentiate, row_ids[span]
            )
            layer.gradient[:, :size] = sums[1:].reshape(weights.shape)
            take_step(layer, rule, step, batch_size)
            result += sums[0]
        return result

    def penalty(self) -> float:
        return float(np.sum(np.square(self.layer.weights, dtype=float) * self.layer.penalty) / 2)

    def weights(self) -> list[ndarray]:
        return [self.layer.weights[:, : self.shard.width + 1].astype(np.float64)]

    def averages(self) -> list[ndarray]:
        return [self.layer.velocity[:, : self.shard.width + 1]]

    def set_averages(self, averages: list[ndarray]) -> None:
        self.layer.velocity[:, : self.shard.width + 1] = averages[0]
