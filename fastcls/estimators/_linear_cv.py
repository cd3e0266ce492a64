"""Chooses reg along a path, on which each of a fold's fits starts from the last."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray
from sklearn.exceptions import ConvergenceWarning

from fastcls._input.checks import as_non_negative, as_sample_weights
from fastcls._input.maps import is_large_map
from fastcls._input.penalty import check_reg
from fastcls._runtime import blas
from fastcls._runtime.pool import parallel_map
from fastcls._runtime.progress import QUIET, Progress
from fastcls._training import reg_range
from fastcls._training.features import describe
from fastcls._training.fits import Fit, Goal
from fastcls._training.shard import Shard
from fastcls.estimators._base import COUNT
from fastcls.estimators._classifier import Classifier
from fastcls.estimators._linear import LinearSVMClassifier, SoftmaxClassifier
from fastcls.estimators._linear_base import Linear
from fastcls.estimators._state import all_or_nothing
from fastcls.estimators._validation import CrossValidated, Fold, Labelled, mean_scores

# On large data a rougher fit ranks the values as well, and saves much time.
_LARGE = 2**19  # values of X, times classes
_ROUGHNESS = 10  # of a fold's tol
_MOST_COPIES = 10  # whole weights up to this mean count rows; larger ones are money or populations


class _ChosenReg(Linear, CrossValidated):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CrossValidated._parameter_constraints,
        "regs": [COUNT, "array-like"],
    }
    _single: ClassVar[type[Classifier]]

    @all_or_nothing
    def fit(  # type: ignore[override]
        self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None
    ) -> Self:
        """Score every reg on every fold, then fit all of the rows with the best.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows. Images of shape (n_samples, H, W) or (n_samples, H, W, C) count as
            rows.
        y : array-like of shape (n_samples,)
            Their labels.
        groups : array-like of shape (n_samples,), optional
            For a splitter that keeps groups together.
        sample_weight : array-like of shape (n_samples,), optional
            Weighs the rows in the fits and in the scores.

        Returns
        -------
        self
            The fitted estimator.
        """
        rows, codes = self._training_data(X, y)
        data = Labelled(rows, codes, as_sample_weights(sample_weight, len(rows)))
        shard = self._shard(rows, codes, self._row_weights(codes, data.weights))
        regs = self._first_regs(shard, data.weights)
        folds = self._folds(data, groups)
        with blas.single_threaded():
            search = _Search(self, data, folds)
            search.try_regs(regs, "Choosing reg")
            while isinstance(self.regs, Integral) and (runs := search.extensions(int(self.regs))):
                for run in runs:
                    search.try_regs(run, "Widening the range")
        best = self._record("reg", search.regs, search.scores)
        search.warn(best)
        return self._fit_shards(shard, best)

    def _takes_batches(self) -> bool:
        return False

    def _first_regs(self, shard: Shard, sample_weight: ndarray) -> list[float]:
        if not isinstance(self.regs, Integral):
            regs = [as_non_negative(reg, "Each of regs") for reg in np.ravel(self.regs)]
            if not regs:
                raise ValueError("regs is empty: give some values, or a count of them.")
            check_reg(max(regs))
            return regs
        used = sample_weight[sample_weight > 0]
        are_copies = not (used % 1).any() and used.mean() <= _MOST_COPIES
        n_rows = used.sum() if are_copies else len(used)
        features = describe(shard, len(self.classes_))
        return reg_range.first_range(features, float(n_rows), self._loss.unit, int(self.regs))


class _Search:
    """The regs that have been tried, with each fold's fits and scores."""

    def __init__(self, model: _ChosenReg, data: Labelled, folds: list[Fold]) -> None:
        self.model = model
        self.data = data
        self.folds = folds
        self.regs: list[float] = []
        self.fits: list[dict[float, Fit]] = [{} for _ in folds]
        self.scores = np.empty((len(folds), 0))
        is_large = data.rows.size * len(model.classes_) > _LARGE
        self.tol = model.tol * (_ROUGHNESS if is_large else 1)
        # The SVM's coordinate ascent is serial, so its folds are what the threads can share.
        is_serial = model._solver_kind.is_serial and model.solver == "auto"
        self.threads = model._threads if is_serial and not is_large_map(data.rows) else 1

    def try_regs(self, regs: list[float], label: str) -> None:
        def models(fold: int, _: ndarray) -> Iterator[Any]:
            for reg in regs:
                model = self.model._plain(self.model._single, reg=reg)
                model.classes_ = self.model.classes_
                model.n_features_in_ = self.data.rows.shape[1]
                yield model._keep(self.fits[fold][reg])

        with self.model._progress(label, len(self.folds) * len(regs)) as progress:
            fit_fold = partial(self._fit_fold, regs, progress)
            parallel_map(fit_fold, range(len(self.folds)), self.threads)
        scores = self.model._score_folds(len(regs), models, self.data, self.folds)
        self.regs = self.regs + regs
        self.scores = np.hstack([self.scores, scores])

    def _fit_fold(self, regs: list[float], progress: Progress, fold: int) -> None:
        """From the largest reg down, starting at the nearest fit that there is."""
        model = self.model
        rows, codes, _ = self.data
        fits = self.fits[fold]
        train, _ = self.folds[fold]
        if not len(train):
            progress.advance(len(regs))
            return
        shard = model._shard(rows, codes, model._row_weights(codes, self.data.weights_in(train)))
        larger = [reg for reg in fits if reg > max(regs)]
        start = fits[min(larger)].weights if larger else model._start()
        path = model._path(shard, start)
        for reg in sorted(set(regs), reverse=True):
            fits[reg] = path.fit(Goal(reg, self.tol, model.max_iter), QUIET)
            progress.advance()

    @property
    def is_perfect(self) -> bool:
        """Whether a count of regs has found one that no other could beat."""
        is_accuracy = self.model.scoring in (None, "accuracy")
        is_count = isinstance(self.model.regs, Integral)
        return is_count and is_accuracy and mean_scores("reg", self.scores).max() == 1

    def extensions(self, count: int) -> list[list[float]]:
        if self.is_perfect:
            return []
        return reg_range.extensions(self.regs, mean_scores("reg", self.scores), count)

    def warn(self, best: float) -> None:
        unfinished = [fit for fits in self.fits for fit in fits.values() if fit.complaint]
        if unfinished and self.model.solver == "auto":
            complaint = self.model._complaint(unfinished[0])
            message = f"{len(unfinished)} of the folds' fits did not converge. {complaint}"
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        least = min(self.regs)
        most = max(self.regs)
        if least < most and best in (least, most) and best > 0 and not self.is_perfect:
            side = "smaller" if best == least else "larger"
            message = f"The best reg, {best:.3g}, is at the end of the range: try {side} regs too."
            warnings.warn(message, stacklevel=4)


class LinearSVMClassifierCV(_ChosenReg, LinearSVMClassifier):
    """`LinearSVMClassifier` that chooses reg by cross-validation.

    Each of a fold's fits starts from the one before.

    Parameters
    ----------
    regs : int or sequence of float, default 10
        The values to try, or a count of them, which are then chosen from the data's scale. While
        the best score is at an end of that range, or all scores tie, the range grows, by up to that
        count again at each end. A best reg at an end of the final range gets a warning.
    cv : int, splitter or iterable of (train, validation) indices, default 5
        A number gives stratified, unshuffled folds.
    scoring : str, callable or None, default None
        One scikit-learn scorer. None is accuracy, weighted by `class_weight`.
    delta : float, default 1.0
        By how much the right class's score should exceed each other's.
    fit_intercept : bool, default True
        Whether to learn a bias, which is never penalised.
    solver : {"auto", "sgd"}, default "auto"
        "auto" chooses among full-batch methods, which need no scaling of the features.
    max_iter : int, default 1000
        Iterations or, for "sgd", epochs.
    tol : float, default 0.001
        "auto" ends once the optimality gap is within it, and "sgd" once relative gains stay below
        it.
    class_weight : dict, "balanced" or None, default None
        By label, where 1 and "1" name the same class unless both exist. It multiplies the sample
        weights or, in kNN, the votes. "balanced" gives every class the same total. A class of
        weight 0 counts as if each of its rows had the sample weight 0.
    learning_rate : float or "auto", default "auto"
        For "sgd". A number gives plain SGD on the raw features. "auto" adds momentum, and
        standardises.
    learning_rate_schedule : {"adaptive", "constant"}, default "adaptive"
        "adaptive" halves the rate whenever progress pauses. "constant" never does.
    batch_size : int, default 200
        The rows in a minibatch.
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
    cv_results_ : dict
        As in `GridSearchCV`, without times or training scores.
    best_params_ : dict
        The value that was chosen. The first of equal scores wins.
    best_score_ : float
        Its mean over the folds.
    best_index_ : int
        Its place in `cv_results_`.
    n_splits_ : int
        The folds.
    coef_ : ndarray of shape (n_classes, n_features) or (1, n_features)
        The weights of the raw features. Two classes have one row, w₁ − w₀, which speaks for the
        second.
    intercept_ : ndarray of shape (n_classes,) or (1,)
        The biases, likewise.
    optimality_gap_ : float
        A proven upper bound on (objective − optimum) / objective. It holds for `coef_` and
        `intercept_` as they are, and is within `tol` unless the fit warned. It is `inf` with reg =
        0 or "sgd".
    n_iter_ : int
        The solver's steps, whose cost depends on its method.
    loss_curve_ : list of float
        After each step, the objective of the best weights so far. For "sgd", each epoch's.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    n_features_in_ : int
        The values in a row.
    feature_names_in_ : ndarray of shape (n_features,)
        Only after a fit to a DataFrame.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastcls import LinearSVMClassifierCV
    >>> X, y = load_iris(return_X_y=True)
    >>> model = LinearSVMClassifierCV().fit(X, y)
    >>> bool(model.best_score_ > 0.95)
    True
    """

    _parameter_constraints = (
        LinearSVMClassifier._parameter_constraints | _ChosenReg._parameter_constraints
    )
    _single = LinearSVMClassifier

    def __init__(
        self,
        regs: Any = 10,
        *,
        cv: Any = 5,
        scoring: str | Callable[..., float] | None = None,
        delta: float = 1.0,
        fit_intercept: bool = True,
        solver: str = "auto",
        max_iter: int = 1000,
        tol: float = 1e-3,
        class_weight: dict | str | None = None,
        learning_rate: float | str = "auto",
        learning_rate_schedule: str = "adaptive",
        batch_size: int = 200,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.regs = regs
        self.cv = cv
        self.scoring = scoring
        self.delta = delta
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.class_weight = class_weight
        self.learning_rate = learning_rate
        self.learning_rate_schedule = learning_rate_schedule
        self.batch_size = batch_size
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose


class SoftmaxClassifierCV(_ChosenReg, SoftmaxClassifier):
    """`SoftmaxClassifier` that chooses reg by cross-validation.

    Each of a fold's fits starts from the one before.

    Parameters
    ----------
    regs : int or sequence of float, default 10
        The values to try, or a count of them, which are then chosen from the data's scale. While
        the best score is at an end of that range, or all scores tie, the range grows, by up to that
        count again at each end. A best reg at an end of the final range gets a warning.
    cv : int, splitter or iterable of (train, validation) indices, default 5
        A number gives stratified, unshuffled folds.
    scoring : str, callable or None, default None
        One scikit-learn scorer. None is accuracy, weighted by `class_weight`.
    fit_intercept : bool, default True
        Whether to learn a bias, which is never penalised.
    solver : {"auto", "sgd"}, default "auto"
        "auto" chooses among full-batch methods, which need no scaling of the features.
    max_iter : int, default 1000
        Iterations or, for "sgd", epochs.
    tol : float, default 0.001
        "auto" ends once the optimality gap is within it, and "sgd" once relative gains stay below
        it.
    class_weight : dict, "balanced" or None, default None
        By label, where 1 and "1" name the same class unless both exist. It multiplies the sample
        weights or, in kNN, the votes. "balanced" gives every class the same total. A class of
        weight 0 counts as if each of its rows had the sample weight 0.
    learning_rate : float or "auto", default "auto"
        For "sgd". A number gives plain SGD on the raw features. "auto" adds momentum, and
        standardises.
    learning_rate_schedule : {"adaptive", "constant"}, default "adaptive"
        "adaptive" halves the rate whenever progress pauses. "constant" never does.
    batch_size : int, default 200
        The rows in a minibatch.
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
    cv_results_ : dict
        As in `GridSearchCV`, without times or training scores.
    best_params_ : dict
        The value that was chosen. The first of equal scores wins.
    best_score_ : float
        Its mean over the folds.
    best_index_ : int
        Its place in `cv_results_`.
    n_splits_ : int
        The folds.
    coef_ : ndarray of shape (n_classes, n_features) or (1, n_features)
        The weights of the raw features. Two classes have one row, w₁ − w₀, which speaks for the
        second.
    intercept_ : ndarray of shape (n_classes,) or (1,)
        The biases, likewise.
    optimality_gap_ : float
        A proven upper bound on (objective − optimum) / objective. It holds for `coef_` and
        `intercept_` as they are, and is within `tol` unless the fit warned. It is `inf` with reg =
        0 or "sgd".
    n_iter_ : int
        The solver's steps, whose cost depends on its method.
    loss_curve_ : list of float
        After each step, the objective of the best weights so far. For "sgd", each epoch's.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    n_features_in_ : int
        The values in a row.
    feature_names_in_ : ndarray of shape (n_features,)
        Only after a fit to a DataFrame.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastcls import SoftmaxClassifierCV
    >>> X, y = load_iris(return_X_y=True)
    >>> model = SoftmaxClassifierCV().fit(X, y)
    >>> bool(model.best_score_ > 0.95)
    True
    """

    _parameter_constraints = Linear._parameter_constraints | _ChosenReg._parameter_constraints
    _single = SoftmaxClassifier

    def __init__(
        self,
        regs: Any = 10,
        *,
        cv: Any = 5,
        scoring: str | Callable[..., float] | None = None,
        fit_intercept: bool = True,
        solver: str = "auto",
        max_iter: int = 1000,
        tol: float = 1e-3,
        class_weight: dict | str | None = None,
        learning_rate: float | str = "auto",
        learning_rate_schedule: str = "adaptive",
        batch_size: int = 200,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.regs = regs
        self.cv = cv
        self.scoring = scoring
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.class_weight = class_weight
        self.learning_rate = learning_rate
        self.learning_rate_schedule = learning_rate_schedule
        self.batch_size = batch_size
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
