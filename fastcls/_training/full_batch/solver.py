"""Runs a loss's methods on the training set in one basis. Each run starts where the last ended."""

import math
from collections import deque

import numpy as np
from numpy import ndarray

from fastcls._training.full_batch import raw_weights
from fastcls._training.full_batch.large_columns.rebasing import View
from fastcls._training.full_batch.lbfgs import LBFGS
from fastcls._training.full_batch.newton_cg import NewtonCG
from fastcls._training.full_batch.objective import LinearObjective
from fastcls._training.full_batch.softmax import fit_softmax
from fastcls._training.full_batch.stopping import GapRule
from fastcls._training.full_batch.svm.solver import SVMSolver
from fastcls._training.kernels.losses import Loss


class Solver:
    """One serves a whole path of regs, and keeps what it has learned about the features."""

    def __init__(self, view: View, loss: Loss, has_bias: bool, start: ndarray) -> None:
        """`start` is on the raw features."""
        self.view = view
        objective = LinearObjective(view.shards, view.features, loss, has_bias)
        self.objective = objective
        self.descent = NewtonCG(objective) if len(objective.wild_columns) else LBFGS(objective)
        self.svm = SVMSolver(objective, self.descent)
        self.weights = raw_weights.from_raw(objective, view.basis, start)
        self.last_fits: deque[tuple[float, ndarray]] = deque(maxlen=2)  # reg and weights

    def start(self, reg: float) -> ndarray:
        """Weights from other data may be so far out that the loss is flat around them."""
        if not self.last_fits and self.weights.any():
            zeros = np.zeros_like(self.weights)
            if not self.objective.value(self.weights, reg) < self.objective.value(zeros, reg):
                self.weights = zeros
        return self.weights

    def run(self, rule: GapRule) -> bool:
        """Returns whether it is within tol: by proof or, without a penalty, by estimate."""
        if self.objective.loss.is_hinge:
            is_solved = self.svm.fit(self.weights, rule)
        else:
            is_solved = fit_softmax(self.descent, self._starts(rule.reg), rule)
        self.weights = rule.weights
        self.last_fits.append((rule.reg, rule.weights))
        return is_solved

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
