"""Minimises mean loss + reg × ΣW² by minibatch descent, for one reg after another.

Robbins and Monro (1951), "A stochastic approximation method", with Polyak's (1964) momentum.
"""

import math

import numpy as np
from numpy import ndarray

from fastcls._runtime.log import log
from fastcls._runtime.progress import Progress
from fastcls._training.basis import Basis
from fastcls._training.features import mean_and_variance
from fastcls._training.fits import Fit, Goal
from fastcls._training.kernels.examples import Standardizer
from fastcls._training.losses import Loss
from fastcls._training.minibatch.epochs import Schedule, descend
from fastcls._training.minibatch.linear_learner import LinearLearner
from fastcls._training.shard import Shard
from fastcls._training.standardizing import make_standardizer, precision, to_raw, to_standardized

_MOMENTUM = 0.9  # the usual one, which averages some ten batches
_FAR = 1e3  # a sparse column's mean, in its deviations. Uncentred, it leaves float32 few digits
_HIGHEST_RATE = 0.2  # for narrow rows
_RATE_TIMES_WIDTH = 4  # for wide ones: a standardised row's square grows with its width


class MinibatchPath:
    """The rate "auto" gets momentum and standardised features. A number gets neither."""

    def __init__(
        self,
        shard: Shard,
        loss: Loss,
        has_bias: bool,
        start: ndarray,
        *,
        rate: float | str,
        is_adaptive: bool,
        batch_size: int,
        rng: np.random.Generator,
    ) -> None:
        self.shard = shard
        self.loss = loss
        self.has_bias = has_bias
        self.weights = start
        self.rate = rate
        self.is_adaptive = is_adaptive
        self.batch_size = batch_size
        self.rng = rng
        self.centre, self.variances = mean_and_variance(shard)
        if not has_bias:
            self.variances = self.variances + self.centre**2
            self.centre = np.zeros(shard.width)
        self.shift = np.zeros(shard.width)  # that is taken off the rows themselves
        if shard.summary.is_sparse and rate == "auto":
            self.shift = np.where(self.centre**2 > _FAR**2 * self.variances, self.centre, 0)
        if self.shift.any():
            self.shard = shard.rebased(Basis.identity(shard.width).shifted(self.shift))

    def fit(self, goal: Goal, progress: Progress) -> Fit:
        summary = self.shard.summary
        n_classes = len(self.weights)
        dtype = precision(summary, n_classes, self.variances)
        if self.rate == "auto":
            spread = self.variances + 2 * goal.reg
            scale = np.where(spread > 0, spread, 1) ** -0.5
            centre = self.centre - self.shift
            standardizer = make_standardizer(summary, centre, scale, self.has_bias, dtype)
            rate = self._automatic_rate()
            momentum = _MOMENTUM
        else:
            standardizer = make_standardizer(summary, 0, 1, self.has_bias, dtype)
            rate = float(self.rate)
            momentum = 0.0
        from_raw = Standardizer(standardizer.centre.copy(), standardizer.scale)
        from_raw.centre[: len(self.shift)] += self.shift
        start = to_standardized(self.weights, from_raw)
        learner = LinearLearner(
            self.shard, standardizer, self.loss.parameters, start, goal.reg, momentum
        )
        log.debug("sgd: reg %.3g, momentum %g, in %s", goal.reg, momentum, dtype.__name__)
        schedule = Schedule(
            rate=rate,
            is_adaptive=self.is_adaptive,
            batch_size=self.batch_size,
            max_iter=goal.max_iter,
            tol=goal.tol,
            guessing_loss=self.loss.of_guessing(n_classes),
        )
        outcome = descend(learner, schedule, self.rng, progress)
        self.weights = to_raw(outcome.weights[0], from_raw)
        return Fit(
            self.weights - self.weights.mean(axis=0), outcome.curve, math.inf, outcome.complaint
        )

    def _automatic_rate(self) -> float:
        n_classes, n_weights = self.weights.shape
        rate = min(_HIGHEST_RATE, _RATE_TIMES_WIDTH / n_weights)
        return self.loss.learning_rate(rate, n_classes)
