"""Fits a linear model for one reg after another. Weights here are on the raw features."""

import math
from collections import deque
from typing import NamedTuple, Protocol

import numpy as np
from numpy import ndarray

from fastcls._kernels.losses import Loss
from fastcls._runtime.progress import Progress
from fastcls._solvers.lbfgs import LBFGS
from fastcls._solvers.newton_cg import NewtonCG
from fastcls._solvers.softmax import fit_softmax
from fastcls._solvers.stopping import GapRule, Goal
from fastcls._solvers.svm import SVMSolver
from fastcls._training.features import Features, describe
from fastcls._training.objective import LinearObjective
from fastcls._training.shard import Shards
from fastcls._training.standardizing import to_raw, to_standardized

_ABSENT_SCORE = -100  # of a class with no rows, in margins. Its best bias would be −∞
_WEIGHT_ARRAYS = 20  # float64 arrays of the weights' size, at the peak of a fit
_PAIR_ARRAYS = 4  # and of (classes, classes)


class Fit(NamedTuple):
    weights: ndarray  # (classes, features + 1), bias last, summing to 0 over the classes
    curve: list[float]
    gap: float
    complaint: str  # why the weights may be poor
    wild_columns: tuple[int, ...] = ()


class Path(Protocol):
    def fit(self, goal: Goal, progress: Progress) -> Fit: ...


class OneClassPath:
    """One class has all of the weight, so a bias alone takes the loss to 0."""

    def __init__(self, is_present: ndarray, width: int, loss: Loss) -> None:
        self.weights = np.zeros((len(is_present), width + 1))
        self.weights[~is_present, -1] = _ABSENT_SCORE * loss.delta

    def fit(self, goal: Goal, progress: Progress) -> Fit:
        return Fit(self.weights, [0.0], 0.0, "")


def working_bytes(n_classes: int, width: int) -> int:
    """About the most that a fit holds for its weights, and for its bound's pairs of classes."""
    return 8 * (_WEIGHT_ARRAYS * n_classes * (width + 1) + _PAIR_ARRAYS * n_classes**2)


def full_batch_path(shards: Shards, loss: Loss, has_bias: bool, start: ndarray) -> Path:
    features = describe(shards, len(start))
    if has_bias and np.count_nonzero(features.has_rows) == 1:
        return OneClassPath(features.has_rows, shards.summary.width, loss)
    return FullBatchPath(shards, features, loss, has_bias, start)


class FullBatchPath:
    """Each fit starts from the one before, and keeps what that learned about the features."""

    def __init__(
        self, shards: Shards, features: Features, loss: Loss, has_bias: bool, start: ndarray
    ) -> None:
        # Without a bias a class with no rows still has a best place, and needs no special care.
        self.is_present = features.has_rows if has_bias else np.ones(len(start), bool)
        if not self.is_present.all():
            shards = shards.recoded(np.maximum(np.cumsum(self.is_present) - 1, 0))
            features = features.of_classes(self.is_present)
        objective = LinearObjective(shards, features, loss, has_bias)
        self.objective = objective
        self.descent = NewtonCG(objective) if len(objective.wild_columns) else LBFGS(objective)
        self.svm = SVMSolver(objective, self.descent)
        self.weights = self._to_outputs(start)
        self.last_fits: deque[tuple[float, ndarray]] = deque(maxlen=2)  # reg and weights

    def fit(self, goal: Goal, progress: Progress) -> Fit:
        if not self.last_fits and self.weights.any():
            self._drop_a_bad_start(goal.reg)
        rule = GapRule(goal, self.weights, progress)
        with np.errstate(all="ignore"):  # a trial step may overflow; it is then rejected
            if self.objective.loss.is_hinge:
                has_converged = self.svm.fit(self.weights, rule)
            else:
                has_converged = fit_softmax(self.descent, self._starts(goal.reg), rule)
        self.weights = rule.weights
        self.last_fits.append((goal.reg, rule.weights))
        complaint = "" if has_converged else self._complaint(rule)
        wild_columns = tuple(self.objective.wild_columns.tolist())
        return Fit(
            self._to_classes(rule.weights), rule.final_curve(), rule.gap, complaint, wild_columns
        )

    def _drop_a_bad_start(self, reg: float) -> None:
        """Weights from other data may be so far out that the loss is flat around them."""
        zeros = np.zeros_like(self.weights)
        with np.errstate(all="ignore"):
            if not self.objective.value(self.weights, reg) < self.objective.value(zeros, reg):
                self.weights = zeros

    def _starts(self, reg: float) -> list[ndarray]:
        """The last weights and, since they move nearly in a line with log(reg), a guess ahead."""
        if len(self.last_fits) == 2:
            (older_reg, older), (last_reg, last) = self.last_fits
            if older_reg > last_reg > reg > 0:
                stride = math.log(last_reg / reg) / math.log(older_reg / last_reg)
                return [last, last + stride * (last - older)]
        if self.objective.has_bias and not self.weights.any():
            return [self._priors()]
        return [self.weights]

    def _priors(self) -> ndarray:
        """Softmax's best biases alone. From 0, a rare class's gets there slowly."""
        weights = np.zeros_like(self.weights)
        shares = self.objective.features.class_shares
        logs = np.log(shares)
        weights[:, -1] = logs[1] - logs[0] if len(shares) == 2 else logs - logs.mean()
        return weights

    def _to_outputs(self, weights: ndarray) -> ndarray:
        present = to_standardized(weights[self.is_present], self.objective.exact_standardizer)
        return present[1:] - present[:1] if len(present) == 2 else present - present.mean(axis=0)

    def _to_classes(self, outputs: ndarray) -> ndarray:
        objective = self.objective
        present = to_raw(outputs, objective.exact_standardizer)
        if len(present) == 1:
            present = np.vstack([np.zeros_like(present), present])
        weights = np.zeros((len(self.is_present), objective.width + 1))
        weights[:, -1] = _ABSENT_SCORE * (objective.delta or 1)
        weights[self.is_present] = present - present.mean(axis=0)
        return weights

    def _complaint(self, rule: GapRule) -> str:
        reached = f"with an optimality gap of {rule.gap:.2g}" if rule.reg else "unsettled"
        complaint = (
            f"The fit at reg = {rule.reg:.3g} stopped after {len(rule.curve)} iterations "
            f"{reached}, short of tol = {rule.tol:g}."
        )
        if len(rule.curve) == rule.max_iter:
            complaint += " Raise max_iter or tol; a larger reg also converges sooner."
        else:
            complaint += " Rounding allows no more: raise tol or reg, or scale the features."
        return complaint
