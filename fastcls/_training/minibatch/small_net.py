"""The net's minibatch steps in plain NumPy: the kernel's twin, which trains the smallest nets.

Their whole fit takes a hundredth of the time that compiling the kernel would. The choice rests on
the sizes alone, so no result depends on what has been compiled.
"""

import math

import numpy as np
from numpy import ndarray

from fastcls._input.arrays import ceil_div
from fastcls._input.sparse import dense
from fastcls._runtime.pool import blocks
from fastcls._training.kernels.examples import Standardizer
from fastcls._training.kernels.optimizer import EPSILON, POWER_DECAY, Rule
from fastcls._training.shard import Shard

_MOST_WORK = 2**17  # rows × weights. The interpreter then takes much of an epoch in any case
_MOST_STEPS = 2  # in an epoch, since the kernel takes any number in one call


def is_small(n_rows: int, n_weights: int, batch_size: int) -> bool:
    return n_rows * n_weights <= _MOST_WORK and ceil_div(n_rows, batch_size) <= _MOST_STEPS


class SmallNetLearner:
    """As `NetLearner`. Both layers are views of one vector, so that one step moves them all."""

    def __init__(
        self,
        shard: Shard,
        standardizer: Standardizer,
        weights: list[ndarray],
        reg: float,
        rule: Rule,
    ) -> None:
        self.rule = rule
        self.row_ids = np.arange(len(shard.row_ids))
        centred = dense(shard.rows[shard.row_ids]) - standardizer.centre[: shard.width]
        rows = centred * standardizer.scale[: shard.width]
        self.inputs = np.column_stack([rows, np.ones(len(rows))])
        self.labels = shard.data.labels[shard.row_ids]
        self.row_weights = shard.data.weights[shard.row_ids]
        self.shapes = [layer.shape for layer in weights]
        self.values = np.concatenate(weights, axis=None)
        self.row_work = self.values.size
        self.gradient, self.velocity, self.power, self.regs = np.zeros((4, self.values.size))
        for layer in self._layers(self.regs):
            layer[:, :-1] = reg

    def run(
        self, row_ids: ndarray, batch_size: int, rate: float, steps_before: int
    ) -> tuple[float, float]:
        loss = right = 0.0
        with np.errstate(all="ignore"):  # the caller sees a fit that diverges in its loss
            for step, span in enumerate(blocks(len(row_ids), batch_size), steps_before + 1):
                batch_loss, batch_right = self._differentiate(row_ids[span])
                self._descend(rate, step, batch_size)
                loss += batch_loss
                right += batch_right
        return loss, right

    def penalty(self) -> float:
        return float(self.regs @ self.values**2)

    def weights(self) -> list[ndarray]:
        return self._layers(self.values.copy())

    def _layers(self, vector: ndarray) -> list[ndarray]:
        first, second = self.shapes
        cut = math.prod(first)
        return [vector[:cut].reshape(first), vector[cut:].reshape(second)]

    def _differentiate(self, batch: ndarray) -> tuple[float, float]:
        """Write the gradient of the summed loss. Activations are (units, rows)."""
        first, second = self._layers(self.values)
        inputs = self.inputs[batch]
        weights = self.row_weights[batch]
        own = self.labels[batch], np.arange(len(batch))
        hidden = first @ inputs.T
        np.maximum(hidden, 0, out=hidden)
        scores = second[:, :-1] @ hidden + second[:, -1:]
        scores -= scores.max(axis=0)
        odds = np.exp(scores)
        totals = odds.sum(axis=0)

        d_scores = odds * (weights / totals)
        d_scores[own] -= weights
        d_hidden = second[:, :-1].T @ d_scores
        d_hidden *= hidden > 0
        d_first, d_second = self._layers(self.gradient)
        d_first[:] = d_hidden @ inputs
        d_second[:, :-1] = d_scores @ hidden.T
        d_second[:, -1] = d_scores.sum(axis=1)
        losses = np.log(totals) - scores[own]
        is_right = scores[own] == 0
        return float(weights @ losses), float(weights @ is_right)

    def _descend(self, rate: float, step: int, batch_size: int) -> None:
        momentum = self.rule.momentum
        gradient = self.gradient / batch_size + 2 * self.regs * self.values
        self.velocity = momentum * self.velocity + gradient
        move = self.velocity
        if self.rule.is_adam:
            self.power = POWER_DECAY * self.power + (1 - POWER_DECAY) * gradient**2
            rate *= (1 - momentum) * math.sqrt(1 - POWER_DECAY**step) / (1 - momentum**step)
            move = move / (np.sqrt(self.power) + EPSILON)
        self.values -= rate * move
