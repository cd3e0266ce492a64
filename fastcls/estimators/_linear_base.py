"""What the SVM and softmax share, which is everything but the loss of a row."""

import math
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy import ndarray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import StrOptions

from fastcls._kernels.losses import Loss
from fastcls._ops.checks import as_parameter
from fastcls._ops.training.frames import to_frame, to_raw
from fastcls._ops.training.linear_descent import LinearLearner, choose_steps
from fastcls._ops.training.objective import LinearObjective
from fastcls._ops.training.shard import Shard, Shards
from fastcls._runtime import blas
from fastcls._runtime.progress import Progress
from fastcls._solvers.full_batch import Solver
from fastcls._solvers.minibatch import Schedule, descend
from fastcls._solvers.whitening import Whitening
from fastcls.estimators._base import COUNT, NOT_NEGATIVE, POSITIVE, Scoring, unit_mean


class Fit(NamedTuple):
    weights: ndarray  # (classes, features + 1), on the raw features
    curve: list[float]
    complaint: str


class Linear(Scoring):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Scoring._parameter_constraints,
        "fit_intercept": ["boolean"],
        "solver": [StrOptions({"auto", "sgd"})],
        "max_iter": [COUNT],
        "tol": [NOT_NEGATIVE],
        "learning_rate": [StrOptions({"auto"}), POSITIVE],
        "batch_size": [COUNT],
        "random_state": ["random_state"],
    }

    @property
    def _loss(self) -> Loss:
        raise NotImplementedError

    def decision_function(self, X: Any) -> ndarray:
        """The scores, (rows, classes). With two classes, the one column s₁ − s₀."""
        return self._from_scores(X, lambda s: s[:, 1] - s[:, 0] if s.shape[1] == 2 else s)

    def _forward(self, rows: ndarray) -> ndarray:
        return rows @ self.coef_.T + self.intercept_

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        as_parameter(self.coef_, "coef_", (len(self.classes_), self.n_features_in_), "the model")
        as_parameter(self.intercept_, "intercept_", self.classes_.shape, "the classes")

    def _shard(self, rows: ndarray, codes: ndarray, weights: ndarray) -> Shard:
        return Shard(rows, codes, unit_mean(weights), self._threads)

    def _start(self) -> ndarray:
        shape = len(self.classes_), self.n_features_in_
        if not (getattr(self, "warm_start", False) and hasattr(self, "coef_")):
            return np.zeros((shape[0], shape[1] + 1))
        if self.coef_.shape != shape:
            raise ValueError(
                f"warm_start needs the same classes and features: coef_ has shape "
                f"{self.coef_.shape}, and this data needs {shape}."
            )
        return np.column_stack([self.coef_, self.intercept_])

    def _fit_shards(self, shards: Shards, reg: float) -> Self:
        with blas.single_threaded(), self._progress("Fitting", self.max_iter) as progress:
            (fit,) = self._path(shards, [reg], self.tol, progress)
        self._keep(fit)
        if fit.complaint:
            warnings.warn(fit.complaint, ConvergenceWarning, stacklevel=3)
        return self

    def _keep(self, fit: Fit) -> Self:
        weights = fit.weights - fit.weights.mean(axis=0)  # a shift of all classes changes nothing
        self.coef_, self.intercept_ = weights[:, :-1].copy(), weights[:, -1].copy()
        self.loss_curve_, self.n_iter_ = fit.curve, len(fit.curve)
        return self

    def _path(
        self, shards: Any, regs: Iterable[float], tol: float, progress: Progress
    ) -> Iterator[Fit]:
        """A fit for each reg, started from the one before."""
        objective = LinearObjective(shards, len(self.classes_), self._loss, self.fit_intercept)
        regs, weights = [float(reg) for reg in regs], self._start()
        whitening = Whitening(objective, min(regs)) if self.solver == "auto" else None
        for reg in regs:
            if whitening:
                solver = Solver(objective, whitening, reg, tol, self.max_iter, progress)
                found, curve, converged = solver.minimize(to_frame(weights, objective.frame))
                complaint = (
                    f"The fit at reg = {reg:.3g} stopped after {len(curve)} iterations, short of "
                    f"tol = {tol:g}. Raise max_iter or tol; a larger reg also converges sooner."
                )
                fit = Fit(to_raw(found, objective.frame), curve, "" if converged else complaint)
            else:
                fit = self._descend(shards, objective, reg, weights, progress)
            weights = fit.weights
            yield fit

    def _descend(
        self,
        shard: Shard,
        objective: LinearObjective,
        reg: float,
        start: ndarray,
        progress: Progress,
    ) -> Fit:
        frame, rate, momentum = choose_steps(objective, reg, self.learning_rate)
        learner = LinearLearner(shard, frame, self._loss, to_frame(start, frame), reg, momentum)
        useless = objective.margin * (len(start) - 1) or math.log(len(start))
        schedule = Schedule(float(rate), int(self.batch_size), self.max_iter, self.tol, useless)
        outcome = descend(learner, schedule, self._generator(), progress)
        return Fit(to_raw(outcome.weights[0], frame), outcome.curve, outcome.complaint)
