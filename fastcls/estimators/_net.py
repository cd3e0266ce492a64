"""The two-layer net."""

import math
import warnings
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray
from scipy.stats import entropy
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval, StrOptions

from fastcls._kernels.optimizer import Rule
from fastcls._ops.checks import check_memory
from fastcls._runtime import blas
from fastcls._solvers.minibatch import Schedule, descend
from fastcls._training.features import mean_and_variance
from fastcls._training.frames import make_frame, precision, to_raw
from fastcls._training.losses import as_net
from fastcls._training.net import NetLearner, error_and_loss
from fastcls._training.shard import Shard
from fastcls.estimators._base import COUNT, NOT_NEGATIVE, POSITIVE, Probabilistic, unit_mean
from fastcls.estimators._state import all_or_nothing

_ROWS_TO_SPARE = 2000
_BYTES_PER_WEIGHT = 64  # with its gradient, its two averages and the copies of the best


class TwoLayerNetClassifier(Probabilistic):
    """A net with one hidden layer: softmax(relu(x @ W1 + b1) @ W2 + b2).

    It minimises the mean softmax loss plus reg × (ΣW1² + ΣW2²). `params_` apply to the raw
    features. `loss_curve_` and `validation_scores_` (or None) have one entry for each epoch.

    Parameters
    ----------
    hidden_size : int
    reg : float
    standardize : bool
        Centre and scale each feature on the fly. The penalty is then on those features' weights.
    solver : "adam" or "sgd"
    learning_rate : float or "auto"
        "auto" falls with the root of the number of features. Any rate is halved whenever progress
        pauses for a third of `n_iter_no_change`.
    learning_rate_decay : float
        Multiplies the rate after each epoch.
    momentum : float
    batch_size : int
    max_iter : int
        Epochs.
    tol : float
        The least relative gain that counts as progress.
    early_stopping : bool or "auto"
        Measure progress on held-out rows, and restore the best weights. "auto" does so from 2,000
        rows on.
    validation_fraction : float
        The share of each class to hold out.
    n_iter_no_change : int or None
        Stop after so many epochs without progress. None allows 10, and at least 100 steps.
    class_weight : dict, "balanced" or None
    random_state : int, RandomState or None
    n_jobs : int or None
        Threads, of which the net uses up to 4. None uses every core that the process may use.
    verbose : bool
        Show a progress bar.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Probabilistic._parameter_constraints,
        "hidden_size": [COUNT],
        "reg": [NOT_NEGATIVE],
        "standardize": ["boolean"],
        "solver": [StrOptions({"adam", "sgd"})],
        "learning_rate": [StrOptions({"auto"}), POSITIVE],
        "learning_rate_decay": [Interval(Real, 0, 1, closed="right")],
        "momentum": [Interval(Real, 0, 1, closed="left")],
        "batch_size": [COUNT],
        "max_iter": [COUNT],
        "tol": [NOT_NEGATIVE],
        "early_stopping": [StrOptions({"auto"}), "boolean"],
        "validation_fraction": [Interval(Real, 0, 1, closed="neither")],
        "n_iter_no_change": [COUNT, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        hidden_size: int = 100,
        *,
        reg: float = 1e-4,
        standardize: bool = True,
        solver: str = "adam",
        learning_rate: float | str = "auto",
        learning_rate_decay: float = 1.0,
        momentum: float = 0.9,
        batch_size: int = 200,
        max_iter: int = 1000,
        tol: float = 1e-3,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        class_weight: dict | str | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.hidden_size = hidden_size
        self.reg = reg
        self.standardize = standardize
        self.solver = solver
        self.learning_rate = learning_rate
        self.learning_rate_decay = learning_rate_decay
        self.momentum = momentum
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.tol = tol
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train from new random weights. X is read in place."""
        (rows, codes), rng = self._training_data(X, y), self._generator()
        weights = self._row_weights(codes, sample_weight)
        check_memory(
            _BYTES_PER_WEIGHT * self.hidden_size * rows.shape[1],
            f"A net of {self.hidden_size:,} units × {rows.shape[1]:,} features",
            "Use fewer features or units.",
        )
        is_held = self._hold_out(codes, weights > 0, rng)
        shard = Shard(rows, codes, unit_mean(weights * ~is_held), self._threads)
        held = Shard(rows, codes, weights * is_held, self._threads)

        mean, variances = mean_and_variance(shard)
        scale = np.where(variances > 0, variances, np.inf) ** -0.5  # a constant feature gets 0
        centre, scale = (mean, scale) if self.standardize else (0 * mean, np.ones_like(scale))
        dtype = precision(shard.census, self.hidden_size, variances)
        frame = make_frame(shard.census, centre, scale, True, dtype)
        size = 1 if self.standardize else math.sqrt(np.mean(variances + mean**2)) or 1
        start = self._initial_weights(shard.width, size, rng)
        rule = Rule(self.solver == "adam", 0.0, float(self.momentum))
        threads = self._threads if self.batch_size >= 32 else 1
        learner = NetLearner(shard, frame, start, self.reg, rule, threads)
        guessing = entropy(np.bincount(codes, shard.data.weights))
        schedule = Schedule(
            self._rate(shard.width, size), int(self.batch_size), self.max_iter, self.tol,
            guessing, self.n_iter_no_change, float(self.learning_rate_decay),
        )  # fmt: skip
        accuracies = []

        def validate(candidate: list[ndarray]) -> float:
            """The error rate, which on few rows is so coarse that the loss must have a say."""
            error, loss = error_and_loss(held, frame, candidate)
            accuracies.append(float(1 - error))
            return error + loss / math.sqrt(held.census.n_rows)

        with blas.single_threaded(), self._progress("Training", self.max_iter) as progress:
            outcome = descend(learner, schedule, rng, progress, validate if is_held.any() else None)
        first, second = to_raw(outcome.weights[0], frame), outcome.weights[1]
        parts = first[:, :-1].T, first[:, -1], second[:, :-1].T, second[:, -1]
        self.params_ = {name: part.copy() for name, part in zip(("W1", "b1", "W2", "b2"), parts)}
        self.loss_curve_, self.n_iter_ = outcome.curve, len(outcome.curve)
        self.validation_scores_ = accuracies or None
        if outcome.complaint:
            warnings.warn(outcome.complaint, ConvergenceWarning, stacklevel=3)
        return self

    def _hold_out(self, codes: ndarray, is_used: ndarray, rng: np.random.Generator) -> ndarray:
        """A mask of the same share of each class, which always keeps a row to train on."""
        is_held, is_auto = np.zeros(len(codes), bool), self.early_stopping == "auto"
        if not self.early_stopping or (is_auto and is_used.sum() < _ROWS_TO_SPARE):
            return is_held
        shuffled = rng.permutation(np.flatnonzero(is_used))
        by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
        for rows in np.split(by_class, np.cumsum(np.bincount(codes[by_class]))[:-1]):
            is_held[rows[1:][: int(self.validation_fraction * len(rows) + 0.5)]] = True
        if not is_held.any() and not is_auto:
            raise ValueError(
                f"{is_used.sum()} rows are too few to hold any out at validation_fraction = "
                f"{self.validation_fraction}. Raise it, or set early_stopping=False."
            )
        return is_held

    def _initial_weights(self, width: int, size: float, rng: np.random.Generator) -> list[ndarray]:
        """Random weights that keep the activations near 1, for features of the given size."""
        first = rng.normal(0, 1 / (size * math.sqrt(width)), (self.hidden_size, width))
        second = rng.normal(0, 1 / math.sqrt(self.hidden_size), (len(self.classes_), len(first)))
        return [np.pad(layer, ((0, 0), (0, 1))) for layer in (first, second)]

    def _rate(self, width: int, size: float) -> float:
        if self.learning_rate != "auto":
            return float(self.learning_rate)
        rate, size = min(0.01, 0.03 / math.sqrt(width)), max(size, 1)
        return rate / size if self.solver == "adam" else 100 * rate * (1 - self.momentum) / size**2

    def _check_restored(self) -> None:
        super()._check_restored()
        biases = as_net(self.params_, self.n_features_in_)[3]
        if len(biases) != len(self.classes_):
            raise ValueError(f"its net has {len(biases)} outputs for {len(self.classes_)} classes")

    def _forward(self, rows: ndarray) -> ndarray:
        W1, b1, W2, b2 = (self.params_[name] for name in ("W1", "b1", "W2", "b2"))
        return np.maximum(rows @ W1 + b1, 0) @ W2 + b2
