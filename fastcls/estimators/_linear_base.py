"""What the SVM and softmax share, which is everything but the loss of a row."""

import math
import warnings
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray
from sklearn.exceptions import ConvergenceWarning

from fastcls._input.checks import as_parameter, check_learned, check_memory
from fastcls._input.penalty import check_reg
from fastcls._input.sparse import Matrix, is_sparse
from fastcls._runtime.progress import Progress
from fastcls._training.fits import Fit, Goal, OnOneBlasThread, Path
from fastcls._training.full_batch.routing import full_batch_path, working_bytes
from fastcls._training.full_batch.solver import Solver
from fastcls._training.losses import Loss
from fastcls._training.minibatch.linear import MinibatchPath, learn_batch
from fastcls._training.minibatch.spread import spread_of
from fastcls._training.minibatch.stored_columns import narrowed
from fastcls._training.minibatch.stream import Stream, take_batch
from fastcls._training.outputs import as_classes, as_outputs
from fastcls._training.prediction import Answer, Layers, affine
from fastcls._training.shard import Shard, Shards
from fastcls.estimators._base import COUNT, NOT_NEGATIVE, POSITIVE, SCHEDULES
from fastcls.estimators._classifier import unit_mean
from fastcls.estimators._sklearn_private import Interval, StrOptions
from fastcls.estimators._state import all_or_nothing
from fastcls.estimators._streaming import Streaming

C_RANGE = Interval(Real, 0, None, closed="right")  # infinity stands for no penalty
_NAMED_COLUMNS = 5  # in a warning, which should stay short


class Linear(Streaming):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Streaming._parameter_constraints,
        "fit_intercept": ["boolean"],
        "solver": [StrOptions({"auto", "sgd"})],
        "max_iter": [COUNT],
        "tol": [NOT_NEGATIVE],
        "learning_rate": [StrOptions({"auto"}), POSITIVE],
        "learning_rate_schedule": [SCHEDULES],
        "batch_size": [COUNT],
        "random_state": ["random_state"],
    }
    _solver_kind: ClassVar[type[Solver]]  # for solver="auto"

    coef_: ndarray
    intercept_: ndarray

    @property
    def _loss(self) -> Loss:
        raise NotImplementedError

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Minimise the weighted mean loss plus reg × ΣW². The rows are read in place.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows. Images of shape (n_samples, H, W) or (n_samples, H, W, C) count as
            rows.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight : array-like of shape (n_samples,), optional
            Multiplies each row's loss. None may be negative.

        Returns
        -------
        self
            The fitted estimator.
        """
        rows, codes = self._training_data(X, y)
        weights = self._row_weights(codes, sample_weight)
        shard = self._shard(rows, codes, weights)
        weight = float(weights.sum())
        spread = spread_of(shard, weight) if self.solver == "sgd" else None
        self._keep_stream(Stream(shard.summary.n_rows, weight, spread, spread is not None))
        return self._fit_shards(shard, self._reg(weight))

    def _takes_batches(self) -> bool:
        if self.solver != "sgd":
            raise AttributeError('partial_fit needs solver="sgd".')
        return True

    def _take_steps(
        self, stream: Stream, rows: Matrix, codes: ndarray, weights: ndarray
    ) -> tuple[Stream, float]:
        coef, intercept = self._weights_so_far()
        stream, rows = narrowed(stream, rows)
        columns = slice(None) if stream.columns is None else stream.columns
        stream, batch = take_batch(
            stream,
            rows,
            codes,
            weights,
            self._threads,
            skips_zeros=True,
            is_damped=self.learning_rate == "auto",
        )
        reg = self._reg(stream.weight)
        check_reg(reg)
        stream, learned, objective = learn_batch(
            stream,
            batch,
            self._loss,
            bool(self.fit_intercept),
            as_classes(np.column_stack([coef[:, columns], intercept])),
            reg=float(reg),
            rate=self.learning_rate,
            is_adaptive=self.learning_rate_schedule == "adaptive",
            batch_size=int(self.batch_size),
        )
        learned = as_outputs(learned)
        check_learned([learned])
        coef[:, columns] = learned[:, :-1]
        self.coef_ = coef
        self.intercept_ = learned[:, -1].copy()
        self.optimality_gap_ = math.inf
        return stream, objective

    def _weights_so_far(self) -> tuple[ndarray, ndarray]:
        """The first is a new array."""
        shape = self._n_outputs, self.n_features_in_
        if not hasattr(self, "coef_"):
            return np.zeros(shape), np.zeros(self._n_outputs)
        if np.shape(self.coef_) != shape:
            raise ValueError(f"coef_ has shape {np.shape(self.coef_)}, but must have {shape}.")
        return np.array(self.coef_, np.float64), np.broadcast_to(self.intercept_, shape[:1])

    def _reg(self, total_weight: float) -> float:
        raise NotImplementedError

    def decision_function(self, X: Any) -> ndarray:
        """Find each class's score.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features)
            The rows to answer for.

        Returns
        -------
        ndarray of shape (n_queries, n_classes) or (n_queries,)
            With two classes, the one column s₁ − s₀.
        """
        return self._answer(X, Answer.SCORES)

    @property
    def _coef(self) -> ndarray:
        """As an array, even if it has been made sparse."""
        coef: Any = self.coef_
        return coef.toarray() if is_sparse(coef) else coef

    def _layers(self, width: int) -> Layers:
        return Layers(affine(self._coef, self.intercept_, width))

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore({"optimality_gap_": math.inf} | state)  # an older fit proved nothing
        if np.shape(self.intercept_) == (2,):  # versions 1 and 2 kept a row for each of two classes
            self.coef_ = as_outputs(self.coef_)
            self.intercept_ = as_outputs(self.intercept_)

    @property
    def _n_outputs(self) -> int:
        return 1 if len(self.classes_) == 2 else len(self.classes_)

    def _check_restored(self) -> None:
        super()._check_restored()
        as_parameter(self.coef_, "coef_", (self._n_outputs, self.n_features_in_), "the model")
        as_parameter(self.intercept_, "intercept_", (self._n_outputs,), "the classes")

    def _check_classes(self, totals: ndarray) -> None:
        super()._check_classes(totals)
        n_classes = len(self.classes_)
        width = self.n_features_in_
        check_memory(
            working_bytes(n_classes, width),
            f"A fit of {n_classes:,} classes × {width:,} features",
            "Use fewer features or classes.",
        )

    def _shard(self, rows: Matrix, codes: ndarray, weights: ndarray) -> Shard:
        return Shard(rows, codes, unit_mean(weights), self._threads, skips_zeros=True)

    def _start(self) -> ndarray:
        shape = self._n_outputs, self.n_features_in_
        if not (getattr(self, "warm_start", False) and hasattr(self, "coef_")):
            return np.zeros((len(self.classes_), self.n_features_in_ + 1))
        if self.coef_.shape != shape:
            raise ValueError(
                f"warm_start needs the same classes and features: coef_ has shape "
                f"{self.coef_.shape}, and this data needs {shape}."
            )
        biases = self.intercept_ if self.fit_intercept else np.zeros(self._n_outputs)
        return as_classes(np.column_stack([self._coef, biases]))

    def _fit_shards(self, shards: Shards, reg: float) -> Self:
        check_reg(reg)
        total = self.max_iter if self.solver == "sgd" else 1
        with self._progress("Fitting", total) as progress:
            fit = self._solve(self._path(shards, self._start()), float(reg), progress)
        self._keep(fit)
        if fit.complaint:
            warnings.warn(self._complaint(fit), ConvergenceWarning, stacklevel=4)
        return self

    def _solve(self, path: Path, reg: float, progress: Progress) -> Fit:
        return path.fit(Goal(reg, self.tol, self.max_iter), progress)

    def _path(self, shards: Any, start: ndarray) -> Path:
        problem = shards, self._loss, bool(self.fit_intercept), start
        if self.solver == "sgd":
            return OnOneBlasThread(
                MinibatchPath,
                *problem,
                rate=self.learning_rate,
                is_adaptive=self.learning_rate_schedule == "adaptive",
                batch_size=int(self.batch_size),
                rng=self._generator(),
            )
        return full_batch_path(self._solver_kind, *problem)

    def _complaint(self, fit: Fit) -> str:
        names = getattr(self, "feature_names_in_", range(self.n_features_in_))
        if fit.coarse_column is not None:
            return (
                f"{fit.complaint} Column {names[fit.coarse_column]!r} is too large for float64 "
                "weights to follow its small differences: subtract its mean, or the column that "
                "it nearly equals."
            )
        if not fit.wild_columns:
            return fit.complaint
        shown = ", ".join(repr(names[column]) for column in fit.wild_columns[:_NAMED_COLUMNS])
        return (
            f"{fit.complaint} A likely cause is a wild value, far from all the others, in column "
            f"{shown}: correct it or clip it."
        )

    def _keep(self, fit: Fit) -> Self:
        weights = as_outputs(fit.weights)
        check_learned([weights])
        self.coef_ = weights[:, :-1].copy()
        self.intercept_ = weights[:, -1].copy()
        self.loss_curve_ = fit.curve
        self.n_iter_ = len(fit.curve)
        self.optimality_gap_ = fit.gap
        return self
