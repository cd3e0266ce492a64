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
from fastcls._training.minibatch.spread import Spread
from fastcls._training.minibatch.stream import Batch, Pace, Stream, take_steps
from fastcls._training.shard import Shard
from fastcls._training.standardizing import make_standardizer, precision, to_raw, to_standardized

_MOMENTUM = 0.9  # the usual one, which averages some ten batches
_FAR = 1e3  # a sparse column's mean, in its deviations. Uncentred, it leaves float32 few digits
_HIGHEST_RATE = 0.2  # for narrow rows
_RATE_TIMES_WIDTH = 4  # for wide ones: a standardised row's square grows with its width
_SIZE_POWER = 1 / 2  # the noise in a mean gradient falls with the root of its rows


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
        self.centre, self.variances = _about_the_centre(*mean_and_variance(shard), has_bias)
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
            scale = _scales(self.variances, goal.reg)
            centre = self.centre - self.shift
            standardizer = make_standardizer(summary, centre, scale, self.has_bias, dtype)
            rate = _automatic_rate(self.loss, *self.weights.shape)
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


def learn_batch(
    stream: Stream,
    batch: Batch,
    loss: Loss,
    has_bias: bool,
    weights: ndarray,
    *,
    reg: float,
    rate: float | str,
    is_adaptive: bool,
    batch_size: int,
) -> tuple[Stream, ndarray, float]:
    """One pass from these raw weights. Returns the new ones, and the batch's objective."""
    summary = batch.shard.summary
    is_automatic = rate == "auto"

    def standardizer_for(spread: Spread) -> Standardizer:
        if not is_automatic:
            return make_standardizer(summary, 0, 1, has_bias, batch.dtype)
        centre, variances = _about_the_centre(spread.mean, spread.variances, has_bias)
        return make_standardizer(summary, centre, _scales(variances, reg), has_bias, batch.dtype)

    start = to_standardized(weights, standardizer_for(batch.before))
    standardizer = standardizer_for(batch.after)
    if is_automatic:
        # A column that is rare or constant adds little to a row's square.
        variances = _about_the_centre(batch.after.mean, batch.after.variances, has_bias)[1]
        square = 1 + float(variances @ _scales(variances, reg) ** 2)
        rate = _automatic_rate(loss, len(weights), square) / batch.surge
    momentum = _MOMENTUM if is_automatic else 0.0
    learner = LinearLearner(batch.shard, standardizer, loss.parameters, start, reg, momentum)
    size_power = _SIZE_POWER if is_automatic else 0
    pace = Pace(float(rate), batch_size, size_power, is_adaptive, loss.of_guessing(len(weights)))
    stream, objective, _ = take_steps(learner, stream, pace, stream.generator())
    learned = to_raw(learner.weights()[0], standardizer)
    return stream, learned - learned.mean(axis=0), objective


def _about_the_centre(mean: ndarray, variances: ndarray, has_bias: bool) -> tuple[ndarray, ndarray]:
    """Without a bias, the rows cannot be centred."""
    return (mean, variances) if has_bias else (np.zeros(len(mean)), variances + mean**2)


def _scales(variances: ndarray, reg: float) -> ndarray:
    spread = variances + 2 * reg
    return np.where(spread > 0, spread, 1) ** -0.5


def _automatic_rate(loss: Loss, n_classes: int, square: float) -> float:
    """For standardised rows of this mean square."""
    return loss.learning_rate(min(_HIGHEST_RATE, _RATE_TIMES_WIDTH / square), n_classes)
