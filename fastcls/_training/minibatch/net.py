"""Trains the two-layer net: its held-out rows, first weights and learning rate.

It minimises the softmax loss of relu(x·W1 + b1)·W2 + b2, plus reg × ΣW², by SGD with momentum or
by Kingma and Ba (2015), "Adam: a method for stochastic optimization".
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy.special import entr

from fastcls._input.checks import check_memory
from fastcls._runtime.log import log
from fastcls._runtime.progress import Progress
from fastcls._training.features import mean_and_variance
from fastcls._training.kernels.examples import Standardizer
from fastcls._training.kernels.optimizer import Rule
from fastcls._training.minibatch.epochs import Schedule, descend
from fastcls._training.minibatch.net_learner import NetLearner, error_and_loss
from fastcls._training.minibatch.spread import Spread
from fastcls._training.minibatch.stream import Batch, Pace, Pass, Stream, take_steps
from fastcls._training.shard import Shard
from fastcls._training.standardizing import make_standardizer, precision, to_raw, to_standardized

_ROWS_TO_SPARE = 2000  # with fewer, holding some out costs more than stopping early gains
_BYTES_PER_WEIGHT = 64  # with its gradient, its two averages and the copies of the best
_FEWEST_ROWS_FOR_THREADS = 32  # in a batch; with fewer, threads mostly wait for each other
_HIGHEST_RATE = 0.01  # for Adam, which moves every weight by about the rate
_RATE_TIMES_ROOT_WIDTH = 0.03  # so a unit's input moves by the rate × √width
_SGD_RATE_FACTOR = 100  # plain gradients are about so much smaller than Adam's steps
_SIZE_POWERS = {"sgd": 1 / 2, "adam": 1 / 4}  # Adam already divides by much of a gradient's noise


@dataclass(frozen=True, kw_only=True)
class NetSettings:
    """The parameters of `TwoLayerNetClassifier` that bear these names."""

    hidden_size: int
    reg: float
    standardize: bool
    solver: str
    learning_rate: float | str
    learning_rate_schedule: str
    learning_rate_decay: float
    momentum: float
    batch_size: int
    max_iter: int
    tol: float
    early_stopping: bool | str
    validation_fraction: float
    n_iter_no_change: int | None


class NetFit(NamedTuple):
    params: dict[str, ndarray]  # for the raw features
    curve: list[float]
    training_scores: list[float]
    validation_scores: list[float]
    complaint: str
    moments: tuple[ndarray, ndarray]  # the features' means and variances


def hold_out(
    settings: NetSettings, codes: ndarray, is_used: ndarray, rng: np.random.Generator
) -> ndarray:
    """A mask of the same share of each class, which always keeps a row to train on."""
    is_held = np.zeros(len(codes), bool)
    is_auto = settings.early_stopping == "auto"
    if not settings.early_stopping or (is_auto and is_used.sum() < _ROWS_TO_SPARE):
        return is_held
    shuffled = rng.permutation(np.flatnonzero(is_used))
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    for rows in np.split(by_class, np.cumsum(np.bincount(codes[by_class]))[:-1]):
        count = int(settings.validation_fraction * len(rows) + 0.5)
        is_held[rows[1 : 1 + count]] = True
    if not is_held.any() and not is_auto:
        raise ValueError(
            f"{is_used.sum()} rows are too few to hold any out at validation_fraction = "
            f"{settings.validation_fraction}. Raise it, or set early_stopping=False."
        )
    return is_held


def train(
    settings: NetSettings,
    shard: Shard,
    validation: Shard | None,
    n_classes: int,
    rng: np.random.Generator,
    progress: Progress,
) -> NetFit:
    _check_size(settings, shard.width)
    mean, variances = mean_and_variance(shard)
    dtype = precision(shard.summary, settings.hidden_size, variances)
    if settings.standardize:
        scale = np.where(variances > 0, variances, np.inf) ** -0.5  # a constant feature gets 0
        standardizer = make_standardizer(shard.summary, mean, scale, True, dtype)
    else:
        standardizer = make_standardizer(shard.summary, 0, 1, True, dtype)
    feature_size = _feature_size(settings, mean, variances)
    start = _initial_weights(shard.width, settings.hidden_size, n_classes, feature_size, rng)
    learner = _learner(settings, shard, standardizer, start)
    log.debug("net: %s, in %s, on %d threads", settings.solver, dtype.__name__, len(learner.shares))
    validation_scores = []

    def judge(weights: list[ndarray]) -> float | None:
        """The error rate, which on few rows is so coarse that the loss must have a say."""
        if validation is None:
            return None
        error, loss = error_and_loss(validation, standardizer, weights)
        validation_scores.append(float(1 - error))
        if not settings.early_stopping:
            return None
        return error + loss / math.sqrt(validation.summary.n_rows)

    outcome = descend(learner, _schedule(settings, shard, feature_size), rng, progress, judge)
    params = _as_params(to_raw(outcome.weights[0], standardizer), outcome.weights[1])
    curves = outcome.curve, outcome.accuracies, validation_scores
    return NetFit(params, *curves, outcome.complaint, (mean, variances))


def learn_batch(
    settings: NetSettings,
    stream: Stream,
    batch: Batch,
    params: dict[str, ndarray] | None,
    n_classes: int,
) -> tuple[dict[str, ndarray], Pass]:
    """One pass from these raw weights, or from random ones."""
    shard = batch.shard
    rng = stream.generator()

    def standardizer_for(spread: Spread) -> Standardizer:
        if not settings.standardize:
            return make_standardizer(shard.summary, 0, 1, True, batch.dtype)
        scale = np.where(spread.variances > 0, spread.variances, 1) ** -0.5
        return make_standardizer(shard.summary, spread.mean, scale, True, batch.dtype)

    feature_size = _feature_size(settings, batch.after.mean, batch.after.variances)
    is_constant = settings.standardize & (batch.after.variances == 0)
    if params is None or not params["W1"].any():  # as after a single row, in which nothing varies
        _check_size(settings, shard.width)
        start = _initial_weights(shard.width, settings.hidden_size, n_classes, feature_size, rng)
        start[0][:, np.flatnonzero(is_constant)] = 0
    else:
        start = _as_layers(params)
        start[0] = to_standardized(start[0], standardizer_for(batch.before))
    if settings.solver == "adam" and stream.averages and not stream.averages[-1].any():
        stream = stream._replace(n_steps=0, averages=None)  # SGD's, which lack the squares
    standardizer = standardizer_for(batch.after)
    learner = _learner(settings, shard, standardizer, start)
    pace = Pace(
        rate=_rate(settings, shard.width, max(feature_size, 1)) / batch.surge,
        batch_size=int(settings.batch_size),
        size_power=_SIZE_POWERS[settings.solver] if settings.learning_rate == "auto" else 0,
        is_adaptive=settings.learning_rate_schedule == "adaptive",
        guessing_loss=math.log(n_classes),
    )
    done = take_steps(learner, stream, pace, rng)
    first, second = learner.weights()
    constant = np.flatnonzero(is_constant)  # whose weights the penalty alone has moved
    first[:, constant] = start[0][:, constant]
    return _as_params(to_raw(first, standardizer), second), done


def _check_size(settings: NetSettings, width: int) -> None:
    check_memory(
        _BYTES_PER_WEIGHT * settings.hidden_size * width,
        f"A net of {settings.hidden_size:,} units × {width:,} features",
        "Use fewer features or units.",
    )


def _feature_size(settings: NetSettings, mean: ndarray, variances: ndarray) -> float:
    """The root mean square of what the net sees."""
    return 1.0 if settings.standardize else math.sqrt(np.mean(variances + mean**2)) or 1


def _learner(
    settings: NetSettings, shard: Shard, standardizer: Standardizer, start: list[ndarray]
) -> NetLearner:
    rule = Rule(is_adam=settings.solver == "adam", rate=0.0, momentum=float(settings.momentum))
    threads = shard.threads if settings.batch_size >= _FEWEST_ROWS_FOR_THREADS else 1
    return NetLearner(shard, standardizer, start, settings.reg, rule, threads)


def _as_params(first: ndarray, second: ndarray) -> dict[str, ndarray]:
    return {
        "W1": first[:, :-1].T.copy(),
        "b1": first[:, -1].copy(),
        "W2": second[:, :-1].T.copy(),
        "b2": second[:, -1].copy(),
    }


def _as_layers(params: dict[str, ndarray]) -> list[ndarray]:
    return [np.column_stack([params[f"W{i}"].T, params[f"b{i}"]]) for i in (1, 2)]


def _initial_weights(
    width: int, n_units: int, n_classes: int, feature_size: float, rng: np.random.Generator
) -> list[ndarray]:
    """Random weights that keep the activations near 1, and biases of 0."""
    first = rng.normal(0, 1 / (feature_size * math.sqrt(width)), (n_units, width))
    second = rng.normal(0, 1 / math.sqrt(n_units), (n_classes, n_units))
    return [np.pad(layer, ((0, 0), (0, 1))) for layer in (first, second)]


def _schedule(settings: NetSettings, shard: Shard, feature_size: float) -> Schedule:
    totals = np.bincount(shard.data.labels, shard.data.weights)
    shares = totals / totals.sum()
    return Schedule(
        rate=_rate(settings, shard.width, max(feature_size, 1)),
        is_adaptive=settings.learning_rate_schedule == "adaptive",
        batch_size=int(settings.batch_size),
        max_iter=settings.max_iter,
        tol=settings.tol,
        guessing_loss=float(entr(shares).sum()),
        guessing_accuracy=float(shares.max()),
        patience=settings.n_iter_no_change,
        decay=float(settings.learning_rate_decay),
    )


def _rate(settings: NetSettings, width: int, feature_size: float) -> float:
    if settings.learning_rate != "auto":
        return float(settings.learning_rate)
    rate = min(_HIGHEST_RATE, _RATE_TIMES_ROOT_WIDTH / math.sqrt(width))
    if settings.solver == "adam":
        return rate / feature_size
    return _SGD_RATE_FACTOR * rate * (1 - settings.momentum) / feature_size**2
