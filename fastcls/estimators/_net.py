"""The two-layer net."""

import warnings
from dataclasses import fields
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray
from sklearn.exceptions import ConvergenceWarning

from fastcls._input.checks import as_matrix, as_sample_weights, check_learned
from fastcls._input.sparse import Matrix
from fastcls._runtime import blas
from fastcls._training.functions import as_net
from fastcls._training.minibatch import net
from fastcls._training.minibatch.spread import Spread
from fastcls._training.minibatch.stream import Stream, take_batch
from fastcls._training.prediction import Layers, affine
from fastcls._training.shard import Shard
from fastcls.estimators import _argmax
from fastcls.estimators._base import COUNT, NOT_NEGATIVE, POSITIVE, SCHEDULES
from fastcls.estimators._classifier import as_labels, unit_mean
from fastcls.estimators._sklearn_private import Interval, StrOptions
from fastcls.estimators._state import all_or_nothing
from fastcls.estimators._streaming import Streaming, latest


class TwoLayerNetClassifier(Streaming):
    """A net with one hidden layer: softmax(relu(x @ W1 + b1) @ W2 + b2).

    It minimises the mean softmax loss plus reg × (ΣW1² + ΣW2²), on at most four threads.

    Parameters
    ----------
    hidden_size : int, default 100
        The hidden units.
    reg : float, default 0.0001
        The penalty's factor.
    standardize : bool, default True
        Centre and scale each feature on the fly. The penalty is then on those features' weights.
    solver : {"adam", "sgd"}, default "adam"
        The rule for a step.
    learning_rate : float or "auto", default "auto"
        "auto" falls with the root of the number of features.
    learning_rate_schedule : {"adaptive", "constant"}, default "adaptive"
        "adaptive" halves the rate whenever progress pauses. "constant" never does.
    learning_rate_decay : float, default 1.0
        Multiplies the rate after each epoch, under either schedule.
    momentum : float, default 0.9
        That of SGD, or Adam's β₁.
    batch_size : int, default 200
        The rows in a minibatch.
    max_iter : int, default 1000
        Epochs.
    tol : float, default 0.001
        The least relative gain that counts as progress.
    early_stopping : bool or "auto", default "auto"
        Measure progress on validation rows, and keep the best weights. "auto" does so if `fit`
        is given such rows, or has 2,000 rows from which to hold some out.
    validation_fraction : float, default 0.1
        The share of each class to hold out.
    n_iter_no_change : int or None, default None
        Stop after so many epochs without progress. None allows 10, and at least 100 steps.
    class_weight : dict, "balanced" or None, default None
        By label, where 1 and "1" name the same class unless both exist. It multiplies the sample
        weights or, in kNN, the votes. "balanced" gives every class the same total. A class of
        weight 0 counts as if each of its rows had the sample weight 0.
    random_state : int, RandomState or None, default None
        Seeds the order of the minibatches, and the net's first weights and held-out rows.
    n_jobs : int or None, default None
        Threads. None is every core that the affinity and a container's quota allow, at most
        `NUMBA_NUM_THREADS` or, if that is unset, `OMP_NUM_THREADS`. −1 is all such cores, and −2
        all but one. On Dask it is the threads of one task: 1 by default, and at most those of its
        worker.
    verbose : bool, default False
        Show a progress bar on standard error.

    Attributes
    ----------
    params_ : dict of ndarray
        W1, b1, W2 and b2, for the raw features, as `two_layer_loss` takes them.
    n_iter_ : int
        The epochs that were run.
    loss_curve_ : list of float
        Each epoch's objective.
    training_scores_ : list of float
        Each epoch's accuracy on its minibatches, each scored before its step.
    validation_scores_ : list of float or None
        The accuracy on the validation rows after each epoch, if there are any.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    n_features_in_ : int
        The values in a row.
    feature_names_in_ : ndarray of shape (n_features,)
        Only after a fit to a DataFrame.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastcls import TwoLayerNetClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = TwoLayerNetClassifier(random_state=0).fit(X, y)
    >>> model.predict(X[[0, 50, 100]]).tolist()
    [0, 1, 2]
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Streaming._parameter_constraints,
        "hidden_size": [COUNT],
        "reg": [NOT_NEGATIVE],
        "standardize": ["boolean"],
        "solver": [StrOptions({"adam", "sgd"})],
        "learning_rate": [StrOptions({"auto"}), POSITIVE],
        "learning_rate_schedule": [SCHEDULES],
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
        learning_rate_schedule: str = "adaptive",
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
        self.learning_rate_schedule = learning_rate_schedule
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
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Train from new random weights.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows, which are read in place.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight : array-like of shape (n_samples,), optional
            Multiplies each row's loss.
        X_val : array-like or sparse matrix of shape (n_validation, n_features), optional
            Rows to score after each epoch. None of `X` is then held out. They decide when to
            stop, and which weights to keep, unless `early_stopping=False`.
        y_val : array-like of shape (n_validation,), optional
            Their labels, each of which must occur in `y`.

        Returns
        -------
        self
            The fitted estimator.
        """
        rows, codes = self._training_data(X, y)
        weights = self._row_weights(codes, sample_weight)
        settings = self._settings
        rng = self._generator()
        validation = None
        if X_val is not None or y_val is not None:
            totals = np.bincount(codes, as_sample_weights(sample_weight, len(codes)))
            validation = self._validation_shard(X_val, y_val, self._class_weights(totals))
        elif (is_held := net.hold_out(settings, codes, weights > 0, rng)).any():
            validation = Shard(rows, codes, np.where(is_held, weights, 0), self._threads)
            weights = np.where(is_held, 0, weights)
        shard = Shard(rows, codes, unit_mean(weights), self._threads)

        with blas.single_threaded(), self._progress("Training", self.max_iter) as progress:
            fit = net.train(settings, shard, validation, len(self.classes_), rng, progress)
        check_learned(list(fit.params.values()))
        self.params_ = fit.params
        weight = float(weights.sum())
        self._keep_stream(Stream(shard.summary.n_rows, weight, Spread(weight, *fit.moments)))
        self.n_iter_ = len(fit.curve)
        self.loss_curve_ = fit.curve
        self.training_scores_ = fit.training_scores
        self.validation_scores_ = fit.validation_scores or None
        if fit.complaint:
            warnings.warn(fit.complaint, ConvergenceWarning, stacklevel=3)
        return self

    predict_proba = _argmax.predict_proba
    predict_log_proba = _argmax.predict_log_proba

    @property
    def _settings(self) -> net.NetSettings:
        names = (field.name for field in fields(net.NetSettings))
        return net.NetSettings(**{name: getattr(self, name) for name in names})

    def _take_steps(
        self, stream: Stream, rows: Matrix, codes: ndarray, weights: ndarray
    ) -> tuple[Stream, float]:
        is_damped = self.standardize and self.learning_rate == "auto"
        stream, batch = take_batch(
            stream,
            rows,
            codes,
            weights,
            self._threads,
            skips_zeros=False,
            is_damped=is_damped,
        )
        params = getattr(self, "params_", None)
        if params is not None:
            self._check_net()
            if (n_units := len(params["b1"])) != self.hidden_size:
                raise ValueError(
                    f"hidden_size is {self.hidden_size}, but the net has {n_units} units: "
                    "only `fit` can change that."
                )
        self.params_, done = net.learn_batch(
            self._settings, stream, batch, params, len(self.classes_)
        )
        check_learned(list(self.params_.values()))
        self.training_scores_ = latest(getattr(self, "training_scores_", None), done.accuracy)
        self.validation_scores_ = None
        return done.stream, done.objective

    def _validation_shard(self, X_val: Any, y_val: Any, class_weights: ndarray) -> Shard:
        if X_val is None or y_val is None:
            raise ValueError("Give both X_val and y_val, or neither.")
        width = as_matrix(X_val, "X_val").shape[1]
        if width != self.n_features_in_:
            raise ValueError(f"X_val has {width} features, but X has {self.n_features_in_}.")
        rows = self._rows_to_predict(X_val, "X_val")
        labels = as_labels(y_val).tolist()
        if len(labels) != len(rows):
            raise ValueError(f"X_val has {len(rows)} rows, but y_val has {len(labels)} labels.")
        code_of = {label: code for code, label in enumerate(self.classes_.tolist())}
        unknown = [label for label in labels if label not in code_of]
        if unknown:
            raise ValueError(f"y_val has the label {unknown[0]!r}, which is not among those of y.")
        codes = np.array([code_of[label] for label in labels])
        if not class_weights[codes].any():
            raise ValueError("Every class in y_val has the weight 0.")
        return Shard(rows, codes, class_weights[codes], self._threads)

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore({"training_scores_": None} | state)  # an older fit kept none

    def _check_restored(self) -> None:
        super()._check_restored()
        self._check_net()

    def _check_net(self) -> None:
        biases = as_net(self.params_, self.n_features_in_)[3]
        if len(biases) != len(self.classes_):
            raise ValueError(f"its net has {len(biases)} outputs for {len(self.classes_)} classes")

    def _layers(self, width: int) -> Layers:
        params = self.params_
        first = affine(np.transpose(params["W1"]), params["b1"], width)
        return Layers(first, affine(np.transpose(params["W2"]), params["b2"], len(first.biases)))
