"""Chooses reg along a path: each fit starts from the last, and a fold is whitened only once."""

import warnings
from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray
from sklearn.exceptions import ConvergenceWarning

from fastcls._ops.checks import as_non_negative
from fastcls._ops.training.frames import mean_and_variance
from fastcls._ops.training.shard import Shard
from fastcls._runtime import blas
from fastcls._runtime.progress import QUIET
from fastcls.estimators._base import COUNT
from fastcls.estimators._linear import Hinge, LinearSVMClassifier, Softmax, SoftmaxClassifier
from fastcls.estimators._linear_base import Linear
from fastcls.estimators._validation import CrossValidated


class _ChosenReg(Linear, CrossValidated):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **CrossValidated._parameter_constraints,
        "regs": [COUNT, "array-like"],
    }
    _single: ClassVar[type]

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Score every reg on every fold, then fit all of the rows with the best."""
        rows, codes = self._training_data(X, y)
        shard = self._shard(rows, codes, self._row_weights(codes, None))
        regs, folds, complaints = self._candidates(shard), self._folds(rows, codes, groups), []
        order = np.argsort(regs, kind="stable")[::-1]
        # On large data a rougher fit ranks the values as well, and saves much time.
        tol = self.tol * (10 if rows.size * len(self.classes_) > 2**19 else 1)

        def models(train: ndarray, _: ndarray) -> Iterator[tuple[int, Any]]:
            weights = self._row_weights(codes, np.bincount(train, minlength=len(rows)))
            fits = self._path(self._shard(rows, codes, weights), np.take(regs, order), tol, QUIET)
            for position, fit in zip(order, fits):
                model = self._plain(self._single, reg=regs[position])
                model.classes_, model.n_features_in_ = self.classes_, self.n_features_in_
                complaints.append(fit.complaint)
                yield position, model._keep(fit)

        with blas.single_threaded():
            best = self._choose("reg", regs, models, (rows, codes), folds)
        if self.solver == "auto" and (unfinished := list(filter(None, complaints))):
            message = f"{len(unfinished)} of the folds' fits did not converge. {unfinished[0]}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        if min(regs) < max(regs) and best in (min(regs), max(regs)) and best > 0:
            side = "smaller" if best == min(regs) else "larger"
            message = f"The best reg, {best:.3g}, is at the end of the range: try {side} regs too."
            warnings.warn(message, stacklevel=2)
        return self._fit_shards(shard, best)

    def _candidates(self, shard: Shard) -> list[float]:
        if not isinstance(self.regs, Integral):
            if not (regs := [as_non_negative(r, "Each of regs") for r in np.ravel(self.regs)]):
                raise ValueError("regs is empty: give some values, or a count of them.")
            return regs
        # The best reg is usually near the rows' total variance over their number. The median
        # feature sets the low end, so that a few large ones cannot hide the rest.
        variances = mean_and_variance(shard)[1]
        variances = variances[variances > 0] if variances.any() else np.ones(1)
        unit = len(variances) / shard.census.n_rows / getattr(self, "delta", 1)
        ends = 100 * unit * variances.mean(), 3e-3 * unit * np.median(variances)
        count = int(self.regs)
        return np.geomspace(*ends, count).tolist() if count > 1 else [float(np.sqrt(np.prod(ends)))]


class LinearSVMClassifierCV(Hinge, _ChosenReg):
    """`LinearSVMClassifier` that chooses reg by cross-validation.

    Parameters
    ----------
    regs : int or sequence of float
        The values to try, or a count of them, which are then chosen from the data's scale.
    cv : int, splitter or iterable of (train, validation) indices
    scoring : str, callable or None
        Any scikit-learn scorer. None is accuracy, weighted by `class_weight`.

    The other parameters are those of `LinearSVMClassifier`. `cv_results_`, `best_params_`,
    `best_index_` and `best_score_` are as in `GridSearchCV`.
    """

    _parameter_constraints = Hinge._parameter_constraints | _ChosenReg._parameter_constraints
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
        self.batch_size = batch_size
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose


class SoftmaxClassifierCV(Softmax, _ChosenReg):
    """`SoftmaxClassifier` that chooses reg by cross-validation, as `LinearSVMClassifierCV` does."""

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
        self.batch_size = batch_size
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
